// The random radius of the practical tuning (Vaswani et al. 2020): each decision draws β² = a + b·Exp(1).
// It spreads decisions while rewards are outstanding, and leaves their probabilities exact.
#pragma once

#include "glb_fast/numerics/dense.hpp"
#include "glb_fast/numerics/random.hpp"

namespace glb_fast::detail {

class Exploration {
 public:
  // β = 1 in every decision.
  Exploration() = default;

  Exploration(double a, double b, double enough_features = 0) noexcept : enough_features_(enough_features) {
    const double median2 = a + b * std::log(2.0);
    median_ = std::sqrt(median2), base_ = a / median2, spread_ = b / median2;
  }

  // The median β, at unit noise, for rows with this many non-zero features.
  double median(double density) const noexcept {
    return median_ * std::sqrt(std::max(1.0, enough_features_ / density));
  }

  // A multiplier is β over its median.
  double least_multiplier() const noexcept { return multiplier(0); }
  double most_multiplier() const noexcept { return multiplier(kLargestDraw); }
  double draw_multiplier(Random& random) const noexcept {
    return spread_ == 0 ? 1 : multiplier(std::min(random.exponential(), kLargestDraw));
  }

  double chance_of_exceeding(double value) const noexcept {
    if (spread_ == 0 || !(value < most_multiplier())) return 0;
    return std::exp((base_ - square(std::max(value, 0.0))) / spread_);
  }

 private:
  static constexpr double kLargestDraw = 8;  // a bounded radius lets probabilities prune too

  double multiplier(double draw) const noexcept { return std::sqrt(base_ + spread_ * draw); }

  double enough_features_ = 0;  // a context with fewer explores less by itself, so β² grows in proportion
  double median_ = 1, base_ = 1, spread_ = 0;
};

}  // namespace glb_fast::detail
