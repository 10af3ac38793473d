// How steadily recent clicks and misses have pushed each coefficient one way, which decides how to take the
// next.
//
// The conjugate step supposes that what is known along x was learned at x's own chance. That is so for a
// one-hot arm or a total of many trials, and nearly so through long runs of one outcome: rare clicks, or a
// sorted log. Where rows vary and outcomes alternate it is noisier than the implicit step, whose curvature
// there does not go stale.
#pragma once

#include <algorithm>
#include <utility>

#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

struct Pushes {
  explicit Pushes(Index dim) : last(padded_zeros(dim)), steadiness(last) {}

  // Counts this observation, and returns whether it calls for the conjugate step. Its own reward has no say.
  bool observe(const Vector& x, double reward, double weight) noexcept {
    const double direction = reward > 0.5 ? 1 : -1;
    Block present = Block::Zero();
    Block steadiest = Block::Zero();  // plus 1, so that an absent feature's is below all
    for (Index j = 0; j < x.size(); j += kBlock) {
      const Block sign = signs(block_at(&x[j]));
      const Block is_in = sign.abs();
      const Block push = direction * sign;
      const Block before = block_at(&last[j]);
      const Block steady = block_at(&steadiness[j]);
      present += is_in;
      steadiest = steadiest.max(is_in * (steady + 1));
      block_at(&steadiness[j]) =
          steady + is_in * (1 - kFading * steady) + kReversal * (push * before).min(0.0);
      block_at(&last[j]) = push + (1 - is_in) * before;
    }
    const double features = present.sum();
    if (features <= 1) return true;
    // The more features a row has, the longer a run takes to stand out from what they could explain. A heavy
    // weight on one trial would throw the step far off, except in a long one.
    return steadiest.maxCoeff() - 1 >= std::clamp(kRunPerFeature * (features - kFewFeatures),
                                                  weight > 1 ? kLongestRun : 0.0, kLongestRun);
  }

  // For a weight above 1: whether the last such was on the same rows, as when totals come as hits and then
  // misses.
  bool repeats(Rows rows) noexcept {
    const std::uint64_t print = rows.fingerprint();
    return std::exchange(last_heavy, print) == print;
  }

  void clear() noexcept {
    last.setZero();
    steadiness.setZero();
    last_heavy = 0;
  }

  template <class Archive>
  void transfer(Archive& archive, Index dim) {
    archive.numbers(last.data(), dim);
    archive.numbers(steadiness.data(), dim);
    archive.word(last_heavy);
  }

  Vector last;        // 1 for upward, and −1 for downward
  Vector steadiness;  // a fading count of pushes, less kReversal for each that went against the one before
  std::uint64_t last_heavy = 0;  // a fingerprint

 private:
  // So it rises to 128 in a run, and stays high where fewer than about one outcome in fifty is the rare one.
  static constexpr double kFading = 1.0 / 128;
  static constexpr double kReversal = 20;
  static constexpr double kRunPerFeature = 2;
  static constexpr double kFewFeatures = 3;
  static constexpr double kLongestRun = 40;
};

}  // namespace glb_fast::detail
