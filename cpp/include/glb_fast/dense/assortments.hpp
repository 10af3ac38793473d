// Choosing an offer of several items, and what it may earn. AssortmentBandit describes each call.
#pragma once

#include "glb_fast/common/decisions.hpp"
#include "glb_fast/dense/row_arms.hpp"

namespace glb_fast::detail {

class Assortments {
 public:
  Assortments(const DenseModel& model, DenseScratch& scratch) noexcept : model_(model), scratch_(scratch) {}

  Status select(const Offer& items, const double* revenues, Index* offer, Index& count,
                Mask mask = nullptr) const noexcept {
    const RowArms call{{{model_, scratch_, items, mask}}};
    GLB_FAST_TRY(call.check_arms());
    for (Index n = 0; revenues && n < call.outputs(); ++n) {
      const Index k = items.candidates ? items.candidates.rows[n] : n;
      GLB_FAST_TRY(check_non_negative("revenues", revenues[k]).in_row(k));
    }
    Random random = scratch_.stream;
    double multiplier;
    const std::optional<double> bound = model_.options.norm_bound;
    const bool by_score_alone = !revenues && !bound;
    GLB_FAST_TRY(decisions::explore(call, by_score_alone ? model_.layout.outcomes : Contest::kEveryArm,
                                    random, multiplier));
    for (Contender& item : scratch_.contenders) {
      item.mean = item.score(multiplier);
      // No θ in the ball gives a logit above S|x|.
      if (bound)
        item.mean = std::min(item.mean, *bound * model_.encode(items[item.arm], scratch_.work).norm());
    }
    count = best_offer(scratch_.contenders, revenues, random.word(), offer);
    scratch_.stream = random;
    return {};
  }

  Status predict(Rows offered, double* probabilities) const noexcept {
    scratch_.choice.describe(offered, 1, model_.raw);
    std::copy_n(scratch_.choice.chances(model_.ellipsoids[0].centre) + 1, offered.count(), probabilities);
    return {};
  }

  Status bound_revenue(Rows offered, const double* revenues, double& bound) const noexcept {
    scratch_.choice.describe(offered, 1, model_.raw);
    std::array<double, limits::kOutcomes + 1> payoffs;
    payoffs[0] = 0;  // of no purchase
    for (Index k = 0; k < offered.count(); ++k) {
      GLB_FAST_TRY(check_magnitude("revenues", revenues[k]).in_row(k));
      payoffs[k + 1] = revenues[k];
    }
    const Outlook outlook =
        scratch_.choice.outlook(model_.ellipsoids[0], payoffs.data(), true, scratch_.work);
    const double radius = model_.radius(Bonus::exploring);
    bound = outlook.mean + radius * (outlook.slope + radius * outlook.curvature);
    return {};
  }

 private:
  // With each contender's mean as its logit and w = exp(logit), an offer earns more than τ exactly when
  // Σ w(ρ − τ) > τ. So take the largest positive terms, raise τ to what they earn, and repeat.
  Index best_offer(Contenders& contenders, const double* revenues, std::uint64_t salt,
                   Index* offer) const noexcept {
    static constexpr double kLargestLogit = 300;  // so that odds times revenues stay finite
    constexpr double kHairAbove = 1 + 1e-12;  // or an item of huge odds would stay in on its rounding error
    const auto revenue = [&](const Contender& item) { return revenues ? revenues[item.arm] : 1; };
    const auto odds = [](const Contender& item) {
      return std::exp(std::clamp(item.mean, -kLargestLogit, kLargestLogit));
    };
    Contender* const items = contenders.begin();
    Index count = 0;
    for (double earned = 0;;) {
      for (Contender& item : contenders) item.bonus = odds(item) * (revenue(item) - earned * kHairAbove);
      Index taken = std::min(model_.layout.outcomes, contenders.size());
      std::partial_sort(items, items + taken, contenders.end(), [&](const Contender& a, const Contender& b) {
        return std::tuple(a.bonus, a.mean, scramble(salt + a.arm)) >
               std::tuple(b.bonus, b.mean, scramble(salt + b.arm));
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

  const DenseModel& model_;
  DenseScratch& scratch_;
};

}  // namespace glb_fast::detail
