// The random radius of the practical tuning (after Vaswani et al. 2020): each decision draws β² = a + b·E,
// where E is one of a few equally likely quantiles of Exp(1). That spreads decisions while rewards are
// outstanding, and their probabilities are exact in one pass over the arms for each quantile.
#pragma once

#include <array>

#include "glb_fast/numerics/dense.hpp"
#include "glb_fast/numerics/random.hpp"

namespace glb_fast::detail {

class Exploration {
 public:
  // β = 1 in every decision.
  Exploration() = default;

  Exploration(double a, double b, double enough_features = 0) noexcept
      : enough_features_(enough_features), median_(std::sqrt(a + b * std::log(2.0))), levels_(kLevels) {
    for (int level = 0; level < kLevels; ++level) {
      multipliers_[level] = std::sqrt(a - b * std::log1p(-(level + 0.5) / kLevels)) / median_;
    }
  }

  // The median β, at unit noise, for rows with this many non-zero features.
  double median(double density) const noexcept {
    return median_ * std::sqrt(std::max(1.0, enough_features_ / density));
  }

  // A multiplier is β over its median. They rise with the level.
  int levels() const noexcept { return levels_; }
  double multiplier(int level) const noexcept { return multipliers_[level]; }
  double draw_multiplier(Random& random) const noexcept {
    return levels_ == 1 ? 1 : multipliers_[random.word() % kLevels];
  }

 private:
  static constexpr int kLevels = 16;  // more would cost time, and add only chances too small to learn from

  double enough_features_ = 0;  // a context with fewer explores less by itself, so β² grows in proportion
  double median_ = 1;
  int levels_ = 1;
  std::array<double, kLevels> multipliers_{1};
};

}  // namespace glb_fast::detail
