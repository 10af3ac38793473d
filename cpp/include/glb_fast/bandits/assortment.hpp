// Offering a few items, of which a customer takes one or none (Lee, Oh 2024). An item is taken with
// probability exp(xᵀθ)/(1 + Σ exp(xᵀθ)), the sum running over the offer.
#pragma once

#include "glb_fast/bandits/ranker.hpp"

namespace glb_fast {

class AssortmentBandit final : public Ranker {
 public:
  static constexpr Index kNoPurchase = -1;

  AssortmentBandit(Index dim, Index size, const Options& options = {})
      : Ranker({Kind::assortment, dim, 1, size}, options) {}
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<AssortmentBandit>(*this); }

  Index size() const noexcept { return layout().outcomes; }

  // Writes the offer of highest optimistic revenue, at most size() items, and sets `count`. Null revenues
  // are all 1.
  Status select(Scratch& scratch, Rows items, const double* revenues, Index* offer, Index& count,
                Mask mask = nullptr) const noexcept {
    const detail::RowArms call{{model(), scratch, items, mask}};
    GLB_FAST_TRY(call.open());
    for (Index k = 0; revenues && k < items.count(); ++k) {
      GLB_FAST_TRY(check_non_negative("revenues", revenues[k]).in_row(k));
    }
    Random random = scratch.stream;
    double multiplier;
    const std::optional<double> bound = options().norm_bound;
    const bool by_score_alone = !revenues && !bound;
    GLB_FAST_TRY(detail::decisions::explore(call, by_score_alone ? size() : detail::Contest::kEveryArm,
                                            random, multiplier));
    for (detail::Contender& item : scratch.contenders) {
      item.mean = item.score(multiplier);
      // No θ in the ball gives a logit above S|x|.
      if (bound)
        item.mean = std::min(item.mean, *bound * model().encode(items[item.arm], scratch.work).norm());
    }
    count = best_offer(scratch.contenders, revenues, random.word(), offer);
    scratch.stream = random;
    return {};
  }
  Status select(Rows items, const double* revenues, Index* offer, Index& count,
                Mask mask = nullptr) noexcept {
    return select(scratch(), items, revenues, offer, count, mask);
  }

  // Writes each offered item's chance of being taken. What is left of 1 is the chance of no purchase.
  Status predict(Scratch& scratch, Rows offered, double* probabilities) const noexcept {
    GLB_FAST_TRY(describe_offer(scratch, offered));
    std::copy_n(scratch.choice.chances(model().ellipsoids[0].centre) + 1, offered.count(), probabilities);
    return {};
  }
  Status predict(Rows offered, double* probabilities) noexcept {
    return predict(scratch(), offered, probabilities);
  }

  // An upper bound on the offer's expected revenue, for every θ within radius() of the estimate. Revenues
  // may be negative here, and the bound is not capped at the largest of them.
  Status optimistic_revenue(Scratch& scratch, Rows offered, const double* revenues,
                            double& bound) const noexcept {
    GLB_FAST_TRY(describe_offer(scratch, offered));
    std::array<double, limits::kOutcomes + 1> payoffs;
    payoffs[0] = 0;  // of no purchase
    for (Index k = 0; k < offered.count(); ++k) {
      GLB_FAST_TRY(check_magnitude("revenues", payoffs[k + 1] = revenues[k]).in_row(k));
    }
    const detail::Outlook outlook =
        scratch.choice.outlook(model().ellipsoids[0], payoffs.data(), true, scratch.work);
    bound = outlook.mean + radius() * (outlook.slope + radius() * outlook.curvature);
    return {};
  }
  Status optimistic_revenue(Rows offered, const double* revenues, double& bound) noexcept {
    return optimistic_revenue(scratch(), offered, revenues, bound);
  }

  // `chosen` is a row of `offered`, or kNoPurchase.
  Status update(Rows offered, Index chosen, double weight = 1) noexcept {
    GLB_FAST_TRY(check_update(offered, chosen, weight));
    apply(offered, chosen, weight);
    return {};
  }

  // Null weights are all 1.
  Status update_many(const Rows* offers, Index count, const Index* chosen, const double* weights = nullptr,
                     const Interrupt& interrupt = {}) noexcept {
    return detail::learn_batch(
        count, weights, interrupt,
        [&](Index n, double weight) { return check_update(offers[n], chosen[n], weight); },
        [&](Index n, double weight) { apply(offers[n], chosen[n], weight); });
  }

 private:
  Status check_offer(Rows offered) const noexcept {
    GLB_FAST_TRY(check_count("the number of offered items", offered.count(), 0, size()));
    return offered.check("offered", dim());
  }

  Status check_update(Rows offered, Index chosen, double weight) const noexcept {
    GLB_FAST_TRY(check_offer(offered));
    if (chosen != kNoPurchase) GLB_FAST_TRY(check_position("chosen", chosen, offered.count()));
    return check_non_negative("weight", weight);
  }

  Status describe_offer(Scratch& scratch, Rows offered) const noexcept {
    GLB_FAST_TRY(scratch.open(model()));
    GLB_FAST_TRY(check_offer(offered));
    scratch.choice.describe(offered, 1);
    return {};
  }

  void apply(Rows offered, Index chosen, double weight) noexcept {
    learn({offered, 0, double(chosen + 1), weight});
  }

  // With each contender's mean as its logit and w = exp(logit), an offer earns more than τ exactly when
  // Σ w(ρ − τ) > τ. So take the largest positive terms, raise τ to what they earn, and repeat.
  Index best_offer(detail::Contenders& contenders, const double* revenues, std::uint64_t salt,
                   Index* offer) const noexcept {
    static constexpr double kLargestLogit = 300;  // so that odds times revenues stay finite
    constexpr double kHairAbove = 1 + 1e-12;  // or an item of huge odds would stay in on its rounding error
    const auto revenue = [&](const detail::Contender& item) { return revenues ? revenues[item.arm] : 1; };
    const auto odds = [](const detail::Contender& item) {
      return std::exp(std::clamp(item.mean, -kLargestLogit, kLargestLogit));
    };
    detail::Contender* const items = contenders.begin();
    Index count = 0;
    for (double earned = 0;;) {
      for (detail::Contender& item : contenders)
        item.bonus = odds(item) * (revenue(item) - earned * kHairAbove);
      Index taken = std::min(size(), contenders.size());
      std::partial_sort(items, items + taken, contenders.end(),
                        [&](const detail::Contender& a, const detail::Contender& b) {
                          return std::tuple(a.bonus, a.mean, detail::scramble(salt + a.arm)) >
                                 std::tuple(b.bonus, b.mean, detail::scramble(salt + b.arm));
                        });
      while (taken > 0 && !(items[taken - 1].bonus > 0)) --taken;

      double total_revenue = 0;
      double total_odds = 1;
      for (Index k = 0; k < taken; ++k) {
        total_revenue += odds(items[k]) * revenue(items[k]);
        total_odds += odds(items[k]);
      }
      if (!(total_revenue / total_odds > earned)) return count;
      earned = total_revenue / total_odds;
      for (count = 0; count < taken; ++count) offer[count] = items[count].arm;
    }
  }
};

}  // namespace glb_fast
