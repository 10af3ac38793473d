// Preferences between pairs (Li, Qian, Zhao, Zhou 2025). Under Bradley–Terry P(a beats b) = μ((a − b)ᵀθ),
// so this is the logistic learner on differences.
#pragma once

#include "glb_fast/bandits/dense_ranker.hpp"

namespace glb_fast {

class DuelingBandit final : public DenseRanker {
 public:
  explicit DuelingBandit(Index dim, const Options& options = {})
      : DenseRanker({Kind::dueling, dim}, options) {}
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<DuelingBandit>(*this); }

  // The arm of highest estimated reward.
  Status best(Scratch& scratch, const Offer& arms, Index& arm, Mask mask = nullptr) const noexcept {
    return engine().best_arm(scratch.parts(), arms, arm, mask);
  }
  Status best(const Offer& arms, Index& arm, Mask mask = nullptr) noexcept {
    return best(scratch(), arms, arm, mask);
  }

  // The best arm, and the one likeliest to beat it. They are the same once nothing is left to ask.
  Status select(Scratch& scratch, const Offer& arms, Index& leader, Index& challenger,
                Mask mask = nullptr) const noexcept {
    return engine().select_duel(scratch.parts(), arms, leader, challenger, mask);
  }
  Status select(const Offer& arms, Index& leader, Index& challenger, Mask mask = nullptr) noexcept {
    return select(scratch(), arms, leader, challenger, mask);
  }

  // The two arms whose duel would teach the most: the largest √μ′(xᵀθ)·‖x‖² in the H⁻¹ norm, for x = a − b.
  // The first factor is ours. It favours close calls, though not so much that θ's length goes unlearned.
  // Costs O(Kd² + K²d).
  Status query(Scratch& scratch, const Offer& arms, Index& first, Index& second,
               Mask mask = nullptr) const noexcept {
    return engine().query_duel(scratch.parts(), arms, first, second, mask);
  }
  Status query(const Offer& arms, Index& first, Index& second, Mask mask = nullptr) noexcept {
    return query(scratch(), arms, first, second, mask);
  }

  // Writes P(a beats b) for each pair of rows.
  Status predict(Scratch& scratch, Rows a, Rows b, double* probabilities) const noexcept {
    GLB_FAST_TRY(check_pairing(a, b));
    GLB_FAST_TRY(a.check("a", dim()));
    GLB_FAST_TRY(b.check("b", dim()));
    return engine().predict_duels(scratch.parts(), a, b, probabilities);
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
        options(), a.count(), outcomes, weights, interrupt,
        [&](Index n, double weight) { return check_update(a[n], b[n], outcomes[n], weight); },
        [&](Index n, double weight) { apply(a[n], b[n], outcomes[n], weight); });
  }

 private:
  static Status check_pairing(Rows a, Rows b) noexcept {
    if (a.count() == b.count()) return {};
    return {Code::wrong_shape, "b", "have the row count of a,", double(b.count()), double(a.count())};
  }

  Status check_update(Rows a, Rows b, double outcome, double weight) const noexcept {
    GLB_FAST_TRY(a.check_one("a", dim()));
    GLB_FAST_TRY(b.check_one("b", dim()));
    return check_feedback("outcome", outcome, weight);
  }

  void apply(Rows a, Rows b, double outcome, double weight) noexcept {
    engine().learn_duel(scratch().parts(), a, b, outcome, weight);
  }
};

}  // namespace glb_fast
