// The constants that records have beside those of practical.hpp, and the first priors of groups.hpp.
#pragma once

namespace glb_fast::detail::practical {

// A sum of many weights' variances is wide already, so β² is small, and so is its gain with neglect. Those
// variances are rough, so it varies more from one decision to the next.
inline constexpr double kRecordRadius2 = 0.35;
inline constexpr double kRecordSpread = 0.45;
inline constexpr double kRecordGain = 0.5;
// β² grows by this over a request's number of pairs, and the gain by 1 over it. Few explore little by
// themselves.
inline constexpr double kFewPairs = 2;

inline constexpr double kBoldVariance = 4;  // of an action's own categories, so that a hit is within reach

// Squared deviations. A weight that all actions share should take up a season before their own do.
inline constexpr double kSeason = 10;

// An item that is nearly always shown in one slot is hard to tell from that slot, and weights without
// covariances would settle on a wrong split of the two. So a slot's weight stays loose enough to follow, and
// the others gain less confidence there.
inline constexpr double kFirmestSlot = 15;
inline constexpr double kConfidenceInLaterSlots = 1.0 / 3;

inline constexpr double kOverlap = 4;  // about the fields that tell of one thing: see merger.hpp

}  // namespace glb_fast::detail::practical
