// Tells a lone wild count or real reward, such as a sentinel, from the start of something true: the first
// that lies far outside all before it is left out, and any like it are believed from then on.
#pragma once

#include <algorithm>

#include "glb_fast/numerics/family.hpp"

namespace glb_fast::detail {

struct RewardRange {
  // It is `familiar` if its arm and features have had rewards. A weight above 1 marks a total, which is no
  // slip.
  bool is_wild(Family family, double reward, double weight, bool familiar) const noexcept {
    const double span = std::max(highest - lowest, family == Family::poisson ? 1.0 : 0.0);
    return count >= kFewest && span > 0 && weight <= 1 &&
           std::max(reward - highest, lowest - reward) > (familiar ? kSpans : kSpansOfANewArm) * span;
  }

  void observe(double reward) noexcept { pool({1, reward, reward}); }

  void pool(const RewardRange& other) noexcept {
    if (other.count == 0) return;
    if (count == 0) lowest = highest = other.lowest;
    count += other.count;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.non_negative(count);
    archive.number(lowest);
    archive.number(highest);
  }

  // A normal value lies this many spans outside so few others about once in a thousand.
  static constexpr double kSpans = 10;
  static constexpr double kFewest = 4;
  static constexpr double kSpansOfANewArm = 1000;  // which may simply be better

  double count = 0;
  double lowest = 0;
  double highest = 0;
};

}  // namespace glb_fast::detail
