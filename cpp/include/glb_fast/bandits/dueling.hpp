// Preferences between pairs (Li, Qian, Zhao, Zhou 2025). Under Bradley–Terry P(a beats b) = μ((a − b)ᵀθ),
// so this is the logistic learner on differences.
#pragma once

#include "glb_fast/bandits/ranker.hpp"

namespace glb_fast {

class DuelingBandit final : public Ranker {
 public:
  explicit DuelingBandit(Index dim, const Options& options = {}) : Ranker({Kind::dueling, dim}, options) {}
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<DuelingBandit>(*this); }

  // The arm of highest estimated reward.
  Status best(Scratch& scratch, Rows arms, Index& arm, Mask mask = nullptr) const noexcept {
    GLB_FAST_TRY(list_means(scratch, arms, mask));
    arm = scratch.contenders.best(0).arm;
    return {};
  }
  Status best(Rows arms, Index& arm, Mask mask = nullptr) noexcept {
    return best(scratch(), arms, arm, mask);
  }

  // The best arm, and the one likeliest to beat it. They are the same once nothing is left to ask.
  Status select(Scratch& scratch, Rows arms, Index& leader, Index& challenger,
                Mask mask = nullptr) const noexcept {
    GLB_FAST_TRY(list_means(scratch, arms, mask));
    Random random = scratch.stream;
    leader = scratch.contenders.best(0, random.word()).arm;
    arms.copy_to(scratch.differences.data());
    scratch.differences.leftCols(arms.count()).colwise() -=
        model().encode(arms[leader], scratch.work).head(dim());

    const detail::RowArms differences{
        {model(), scratch, Rows(scratch.differences.data(), arms.count(), dim()), mask}};
    double multiplier;
    GLB_FAST_TRY(detail::decisions::explore(differences, 1, random, multiplier));
    challenger = scratch.contenders.best(multiplier, random.word()).arm;
    scratch.stream = random;
    return {};
  }
  Status select(Rows arms, Index& leader, Index& challenger, Mask mask = nullptr) noexcept {
    return select(scratch(), arms, leader, challenger, mask);
  }

  // The two arms whose duel would teach the most: the largest √μ′(xᵀθ)·‖x‖² in the H⁻¹ norm, for x = a − b.
  // The first factor is ours. It favours close calls, though not so much that θ's length goes unlearned.
  // Costs O(Kd² + K²d).
  Status query(Scratch& scratch, Rows arms, Index& first, Index& second, Mask mask = nullptr) const noexcept {
    GLB_FAST_TRY(check_count("the number of arms in a query", arms.count(), 0, limits::kArmsPerQuery));
    GLB_FAST_TRY(list_means(scratch, arms, mask));
    const detail::Contenders& contenders = scratch.contenders;
    GLB_FAST_TRY(check_count("the number of allowed arms", contenders.size(), 2, limits::kArmsPerQuery));

    const Metric& metric = model().ellipsoids[0].metric;
    Matrix& whitened = scratch.differences;
    for (const detail::Contender& a : contenders) {
      metric.measure(model().encode(arms[a.arm], scratch.work), scratch.work.probe);
      whitened.col(a.arm) =
          metric.diagonal().cwiseSqrt().cwiseProduct(scratch.work.probe.whitened).head(dim());
    }
    double most = -1;
    first = contenders.begin()[0].arm;
    second = contenders.begin()[1].arm;
    for (const detail::Contender* a = contenders.begin(); a != contenders.end(); ++a) {
      for (const detail::Contender* b = a + 1; b != contenders.end(); ++b) {
        const double variance = (whitened.col(a->arm) - whitened.col(b->arm)).squaredNorm();
        if (variance / 2 <= most) continue;  // μ′ is at most 1/4
        const double gain = variance * std::sqrt(detail::slope(Family::logistic, a->mean - b->mean));
        if (gain > most) {
          most = gain;
          first = a->arm;
          second = b->arm;
        }
      }
    }
    return {};
  }
  Status query(Rows arms, Index& first, Index& second, Mask mask = nullptr) noexcept {
    return query(scratch(), arms, first, second, mask);
  }

  // Writes P(a beats b) for each pair of rows.
  Status predict(Scratch& scratch, Rows a, Rows b, double* probabilities) const noexcept {
    GLB_FAST_TRY(scratch.open(model()));
    GLB_FAST_TRY(check_pairing(a, b));
    GLB_FAST_TRY(a.check("a", dim()));
    GLB_FAST_TRY(b.check("b", dim()));
    for (Index n = 0; n < a.count(); ++n) {
      const Vector& x = model().encode(difference(scratch, a[n], b[n]), scratch.work);
      probabilities[n] = detail::mean(Family::logistic, x.dot(model().ellipsoids[0].centre));
    }
    return {};
  }
  Status predict(Rows a, Rows b, double* probabilities) noexcept {
    return predict(scratch(), a, b, probabilities);
  }

  // The outcome is 1 if a won, 0 if b won, and 0.5 for a draw.
  Status update(Rows a, Rows b, double outcome = 1, double weight = 1) noexcept {
    GLB_FAST_TRY(check_update(a, b, outcome, weight));
    apply(a, b, outcome, weight);
    return {};
  }

  // Null weights are all 1.
  Status update_many(Rows a, Rows b, const double* outcomes, const double* weights = nullptr,
                     const Interrupt& interrupt = {}) noexcept {
    GLB_FAST_TRY(check_pairing(a, b));
    return detail::learn_batch(
        a.count(), weights, interrupt,
        [&](Index n, double weight) { return check_update(a[n], b[n], outcomes[n], weight); },
        [&](Index n, double weight) { apply(a[n], b[n], outcomes[n], weight); });
  }

 private:
  Status list_means(Scratch& scratch, Rows arms, Mask mask) const noexcept {
    const detail::RowArms call{{model(), scratch, arms, mask}};
    GLB_FAST_TRY(call.open());
    return call.shortlist(detail::Bonus::none, {detail::Contest::kEveryArm});
  }

  static Status check_pairing(Rows a, Rows b) noexcept {
    if (a.count() == b.count()) return {};
    return {Code::wrong_shape, "b", "have the row count of a,", double(b.count()), double(a.count())};
  }

  Status check_update(Rows a, Rows b, double outcome, double weight) const noexcept {
    GLB_FAST_TRY(a.check_one("a", dim()));
    GLB_FAST_TRY(b.check_one("b", dim()));
    return detail::check_feedback(model(), "outcome", outcome, weight);
  }

  static Rows difference(Scratch& scratch, Rows a, Rows b) noexcept {
    auto first = scratch.differences.col(0);
    auto second = scratch.differences.col(1);
    a.copy_to(first.data());
    b.copy_to(second.data());
    return first -= second;
  }

  void apply(Rows a, Rows b, double outcome, double weight) noexcept {
    learn({difference(scratch(), a, b), 0, outcome, weight});
  }
};

}  // namespace glb_fast
