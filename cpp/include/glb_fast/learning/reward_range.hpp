// Tells a lone wild count or real reward, such as a sentinel, from the start of something true: the first
// that lies far outside all before it is left out, and any like it are believed from then on.
#pragma once

#include <algorithm>

#include "glb_fast/numerics/family.hpp"

namespace glb_fast::detail {

struct RewardRange {
  bool is_wild(Family family, double reward, double weight) const noexcept {
    const double span = std::max(highest - lowest, family == Family::poisson ? 1.0 : 0.0);
    // A row that outweighs all before it is a total, and no slip.
    return count >= kFewest && span > 0 && weight < total_weight &&
           std::max(reward - highest, lowest - reward) > kSpans * span;
  }

  void observe(double reward, double weight) noexcept {
    lowest = count > 0 ? std::min(lowest, reward) : reward,
    highest = count > 0 ? std::max(highest, reward) : reward;
    count += 1, total_weight += weight;
  }

  void pool(const RewardRange& other) noexcept {
    if (other.count == 0) return;
    observe(other.lowest, 0), observe(other.highest, other.total_weight);
    count += other.count - 2;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.non_negative(count), archive.non_negative(total_weight);
    archive.number(lowest), archive.number(highest);
  }

  // A normal value lies this many spans outside so few others about once in a thousand.
  static constexpr double kSpans = 10, kFewest = 4;

  double count = 0, total_weight = 0, lowest = 0, highest = 0;
};

}  // namespace glb_fast::detail
