// With a small fixed radius, an arm that had bad luck at first is never tried again. So a contextual bandit
// adds to β² for an arm that is neglected, either overall or at this context. The logarithms keep that slow.
#pragma once

#include "glb_fast/dense/model.hpp"
#include "glb_fast/dense/omd_step.hpp"

namespace glb_fast::detail {

class Neglect {
 public:
  // The leader is the arm of highest mean.
  Neglect(const DenseModel& model, double leader_logit, double leader_variance) noexcept
      : model_(model),
        leader_logit_(leader_logit),
        settled_precision_(leader_variance > kNegligibleVariance ? 1 / (ratio_due() * leader_variance) : 0) {
    double rounds = 0;
    for (const Ellipsoid& ellipsoid : model.ellipsoids) rounds += ellipsoid.updates;
    plays_due_ = std::min(rounds / double(model.layout.models), kPlaysPerRoot * std::sqrt(rounds));
  }

  // What it adds to β² for an arm with this variance at the context.
  double operator()(Index arm, double variance) noexcept {
    const double ratio = shortfall(arm, variance);
    return ratio > 1 ? gain() * std::log(ratio) : 0;
  }

  // At least that, for any variance up to this one. A double's bits are its log₂ in fixed point, less up to
  // 0.087.
  double bound(Index arm, double variance) noexcept {
    const double ratio = shortfall(arm, variance);
    return ratio > 1 ? gain() * M_LN2 * (double(std::int64_t(bits_of(ratio) - bits_of(1))) * 0x1p-52 + 0.087)
                     : 0;
  }

 private:
  // An arm is due an equal share of the rounds, but no more than grows as their root: a rarely right arm
  // should be rarely played.
  static constexpr double kPlaysPerRoot = 2;
  // Its variance counts once the leader is known about three times as closely, and only up to that of a logit
  // not known at all.
  static constexpr double kVarianceRatio = 10;
  static constexpr double kUnknownVariance = 1;
  static constexpr double kGain = 0.5;  // a quarter of UCB1's, as the base radius explores too

  // Where events are rare, a variance is one over a count of them, and each costs 1/rate rounds. So an arm is
  // let fall further behind.
  double ratio_due() const noexcept {
    constexpr double kLargestRatio = 100;
    constexpr double kRareLogit = -2.302585092994046;  // −ln kVarianceRatio
    if (leader_logit_ >= kRareLogit || model_.recipe.family == Family::gaussian) return kVarianceRatio;
    return std::min(std::exp(-leader_logit_), kLargestRatio);
  }

  double shortfall(Index arm, double variance) const noexcept {
    const double plays = 1 + model_.ellipsoids[arm].updates;
    return (plays < plays_due_ ? plays_due_ / plays : 1) *
           std::max(1.0, std::min(variance, kUnknownVariance) * settled_precision_);
  }

  // A try costs a click only where the leader would have had one, so it is made less where that is likely.
  // But the fewer features a context has, the less anything else makes up for that.
  double gain() noexcept {
    if (gain_) return *gain_;
    const bool clicks = model_.recipe.family == Family::logistic;
    const double room = clicks && leader_logit_ > 0
                            ? std::max(2 * mean(Family::logistic, -leader_logit_), 1 / model_.density())
                            : 1;
    return gain_.emplace(kGain * square(room * model_.options.confidence_scale) * model_.noise.variance());
  }

  const DenseModel& model_;
  double leader_logit_, settled_precision_, plays_due_;
  std::optional<double> gain_;  // found when first needed
};

}  // namespace glb_fast::detail
