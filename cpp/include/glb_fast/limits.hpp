// The sizes and magnitudes past which input is refused.
#pragma once

#include <cstddef>
#include <cstdint>

namespace glb_fast {

using Index = std::ptrdiff_t;

// What is not for users, and may change in any release.
namespace detail {}

namespace limits {

inline constexpr Index kDim = 4096;
inline constexpr Index kLandmarks = 1024;
inline constexpr Index kArmsPerCall = 100'000'000;
inline constexpr Index kArmsPerQuery = 10'000;  // a dueling query weighs every pair
inline constexpr Index kContextualArms = 100'000;
inline constexpr Index kOutcomes = 256;     // payoffs of a multinomial arm, or slots of an assortment
inline constexpr Index kSlots = 4096;       // of a slate
inline constexpr Index kThreads = 256;      // of a batch of decisions
inline constexpr Index kLabelBytes = 4096;  // also of a field's name, with its path
inline constexpr Index kMetadataBytes = 64 << 20;
inline constexpr std::int64_t kRounds = std::int64_t{1} << 62;
inline constexpr std::int64_t kStateBytes = std::int64_t{4} << 30;  // in memory, and as a snapshot

// Records
inline constexpr Index kActions = 1'000'000;  // of a decision
inline constexpr Index kNesting = 32;
inline constexpr Index kRecordValues = 100'000;      // each entry of a list counts
inline constexpr Index kListValues = 2'000'000'000;  // so that positions fit in 32 bits
inline constexpr Index kTextBytes = 1 << 20;
// About a second each
inline constexpr Index kPairsPerDecision = 100'000'000;
inline constexpr Index kPairsPerUpdate = 10'000'000;
inline constexpr std::int64_t kLeastMemory = 1 << 16;

// Features, rewards and weights stay below this, so that products of several of them stay finite.
inline constexpr double kMagnitude = 1e50;
// A Poisson mean exp(z) saturates at this logit, for the same reason.
inline constexpr double kPoissonLogit = 200;

}  // namespace limits
}  // namespace glb_fast
