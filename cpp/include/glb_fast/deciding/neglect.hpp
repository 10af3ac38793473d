// With a small fixed radius, an arm that had bad luck at first is never tried again. So a contextual bandit
// adds to β² for an arm that is neglected, either overall or at this context. The logarithms keep that slow.
#pragma once

#include "glb_fast/learning/model.hpp"

namespace glb_fast::detail {

class Neglect {
 public:
  // The leader is the arm of highest mean.
  Neglect(const Model& model, double leader_logit, double leader_variance) noexcept
      : model_(model), leader_logit_(leader_logit), settled_variance_(kVarianceRatio * leader_variance) {
    double rounds = 0;
    for (const Ellipsoid& ellipsoid : model.ellipsoids) rounds += ellipsoid.updates;
    plays_due_ = std::min(rounds / double(model.layout.models), kPlaysPerRoot * std::sqrt(rounds));
  }

  // For an arm with this variance at the context. It never falls as that grows, so a bound on it still
  // prunes.
  double radius(double base, Index arm, double variance) noexcept {
    const double plays = 1 + model_.ellipsoids[arm].updates, doubt = std::min(variance, kUnknownVariance);
    double shortfall = plays < plays_due_ ? plays_due_ / plays : 1;
    if (doubt > settled_variance_ && settled_variance_ > 0) shortfall *= doubt / settled_variance_;
    if (shortfall == 1) return base;
    if (!gain_) gain_ = gain();
    return std::sqrt(square(base) + *gain_ * std::log(shortfall));
  }

 private:
  // An arm is due an equal share of the rounds, but no more than grows as their root: a rarely right arm
  // should be rarely played.
  static constexpr double kPlaysPerRoot = 2;
  // Its variance counts once the leader is known five times as closely, and only up to that of a logit not
  // known at all.
  static constexpr double kVarianceRatio = 25, kUnknownVariance = 1;
  static constexpr double kGain = 0.5;  // a quarter of UCB1's, as the base radius explores too

  // A try costs a click only where the leader would have had one, so it is made less where that is likely.
  double gain() const noexcept {
    const bool clicks = model_.recipe.family == Family::logistic;
    const double room = clicks && leader_logit_ > 0 ? 2 * mean(Family::logistic, -leader_logit_) : 1;
    return kGain * square(room * model_.options.confidence_scale) * model_.noise.variance();
  }

  const Model& model_;
  double leader_logit_, settled_variance_, plays_due_;
  std::optional<double> gain_;  // found when first needed
};

}  // namespace glb_fast::detail
