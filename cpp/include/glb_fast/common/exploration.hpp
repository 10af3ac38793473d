// The random radius of the practical tuning (after Vaswani et al. 2020): each decision draws β² = a + b·E,
// where E is one of a few equally likely quantiles of Exp(1). That spreads decisions while rewards are
// outstanding, and their probabilities are exact in one pass over the arms for each quantile.
#pragma once

#include <array>

#include "glb_fast/numerics/random.hpp"
#include "glb_fast/numerics/vectors.hpp"
#include "glb_fast/practical.hpp"

namespace glb_fast::detail {

// What a decision multiplies an arm's width by. A bold one also has a wide prior.
enum class Bonus { none, exploring, bold, confidence };

class Exploration {
 public:
  // β = 1 in every decision.
  Exploration() = default;

  Exploration(double a, double b) noexcept : median_(std::sqrt(a + b * std::log(2.0))), levels_(kLevels) {
    for (int level = 0; level < kLevels; ++level) {
      multipliers_[level] = std::sqrt(a - b * std::log1p(-(level + 0.5) / kLevels)) / median_;
    }
  }

  double median() const noexcept { return median_; }

  // A multiplier is β over its median. They rise with the level.
  int levels() const noexcept { return levels_; }
  double multiplier(int level) const noexcept { return multipliers_[level]; }
  double draw_multiplier(Random& random) const noexcept {
    return levels_ == 1 ? 1 : multipliers_[random.word() % kLevels];
  }

 private:
  static constexpr int kLevels = practical::kRadii;

  double median_ = 1;
  int levels_ = 1;
  std::array<double, kLevels> multipliers_{1};
};

}  // namespace glb_fast::detail
