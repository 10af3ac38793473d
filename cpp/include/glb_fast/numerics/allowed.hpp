// Which arms a call may choose.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "glb_fast/limits.hpp"

namespace glb_fast {

// One byte for each arm, non-zero where the arm is allowed. Null allows them all.
using Mask = const std::uint8_t*;

// Distinct row numbers, in any order. A call reads those rows alone. Null stands for every row.
struct Candidates {
  // An empty vector's data may be null, and must not pass for "every row".
  static Candidates listed(const Index* rows, Index count) noexcept {
    static constexpr Index kNoRow = 0;
    return rows ? Candidates{rows, count} : Candidates{&kNoRow, 0};
  }

  const Index* rows = nullptr;
  Index count = 0;

  explicit operator bool() const noexcept { return rows; }
  const Index* begin() const noexcept { return rows; }
  const Index* end() const noexcept { return rows + count; }
};

namespace detail {

inline bool allowed(Mask mask, Index arm) noexcept { return !mask || mask[arm]; }

// The candidates that the caller's mask allows, and that have not been removed from their catalogue.
struct Allowed {
  bool is_every_arm() const noexcept { return !mask && !present && !candidates; }
  // For an arm that is a candidate.
  bool passes(Index arm) const noexcept { return allowed(mask, arm) && allowed(present, arm); }

  // Calls found(arm) for each in turn until it returns true, and returns whether it did.
  template <class Found>
  bool find(Found&& found) const noexcept {
    if (candidates) {
      return std::any_of(candidates.begin(), candidates.end(),
                         [&](Index arm) { return passes(arm) && found(arm); });
    }
    Index first = 0;
    // A word at a time, and straight to its bytes that are set, since a mask may allow few.
    for (std::uint64_t word; mask && first + 8 <= arms; first += 8) {
      std::memcpy(&word, mask + first, sizeof word);
      while (word != 0) {
        const int byte = __builtin_ctzll(word) / 8;
        if (allowed(present, first + byte) && found(first + byte)) return true;
        word &= ~(std::uint64_t{0xff} << 8 * byte);
      }
    }
    for (Index arm = first; arm < arms; ++arm) {
      if (passes(arm) && found(arm)) return true;
    }
    return false;
  }

  template <class Visit>
  void for_each(Visit&& visit) const noexcept {
    find([&](Index arm) {
      visit(arm);
      return false;
    });
  }

  bool any() const noexcept {
    return find([](Index) { return true; });
  }

  Index count() const noexcept {
    if (is_every_arm()) return arms;
    Index count = 0;
    for_each([&](Index) { ++count; });
    return count;
  }

  // In the order of for_each().
  Index at(Index place) const noexcept {
    if (is_every_arm()) return place;
    Index chosen = 0;
    find([&](Index arm) {
      chosen = arm;
      return place-- == 0;
    });
    return chosen;
  }

  Index arms;
  Mask mask;
  Mask present;
  Candidates candidates;
};

}  // namespace detail
}  // namespace glb_fast
