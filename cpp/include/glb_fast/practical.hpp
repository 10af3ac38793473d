// The constants of the practical tuning. glb_fast.reference states its rules. Those of records alone are in
// sparse/constants.hpp.
#pragma once

namespace glb_fast::detail::practical {

// Measuring a column
inline constexpr int kSample = 64;  // distinct values, which give a spread to about a tenth
inline constexpr int kYouth = 256;  // values; enough to meet most flags, and few enough to learn again
// What an ordinary value takes off the count of strays. So it takes over a quarter of them to measure anew.
inline constexpr double kForgiveness = 1.0 / 3;
inline constexpr double kPrecisionKept = 0x1p-8;  // too coarse to know a user by, and too fine to bias a fit
inline constexpr int kSentinels = 2;              // a column seldom has more codes, such as −999 and 9999
inline constexpr int kEstablished = 16;  // repeats. A segment's real values would have shown three by then
inline constexpr double kReach = 4;      // times the believed range: 7 deviations of a normal column
inline constexpr int kRoundsBetweenLooks = 7;  // at rows with no far value, as a column moves seldom
inline constexpr double kGrossChange = 8;      // in a column's unit or level, which no sampling gives

// The prior's variances, in logits
inline constexpr double kLevelVariance = 4;  // at the usual row: Jeffreys' prior of a rate
inline constexpr double kArmVariance = 2;  // the same for a contextual arm's clicks: every rate is as likely
inline constexpr double kTermVariance = 2.5;       // of one feature's term, or of all of an arm's together
inline constexpr double kContextVariance = 20;     // of a whole context, which often decides the right arm
inline constexpr double kWidestTable = 48;         // more features than this are no separate evidence
inline constexpr double kEmbeddingVariance = 1.5;  // of a whole embedding, whose coordinates move together
inline constexpr double kNarrowestEmbedding = 16;  // fewer features may have a length of 1 by chance
inline constexpr double kUnitLength = 0.25;        // how far from 1 the samples may put a squared length of 1

// The step
inline constexpr double kLeap = 100;  // a logit's variance that no prior gives, or a count over its mean

// Surprise
inline constexpr double kWindow = 50;  // in clicks: errors over that many show a change of half a logit
inline constexpr double kSurprise =
    14;                             // squared deviations, which chance gives a few times in a million rounds
inline constexpr double kLean = 4;  // squared deviations that make a coefficient a suspect
inline constexpr double kSorted = 8;  // times fewer turns than chance gives, which no drift comes near

// The radius, as β²
inline constexpr double kRowRadius2 = 3.2;      // one-sided, about 96%
inline constexpr double kContextRadius2 = 0.1;  // contexts explore by themselves
inline constexpr double kRadiusSpread = 0.1;  // enough to part near-ties while their rewards are outstanding
inline constexpr int kRadii = 16;             // more would add only chances too small to learn from

// Neglect
inline constexpr double kUsualRatio = 10;  // of variances, which differ that much between ordinary rows
inline constexpr double kRowGain = 0.5;    // the radius of rows does most of their exploring already
inline constexpr double kContextGain = 1;  // half of UCB1's
inline constexpr double kPlaysDue = 2;   // times the root of the rounds: a rarely right arm is rarely played
inline constexpr double kSpikeGain = 3;  // enough to find an offer that sells ten times as dear

}  // namespace glb_fast::detail::practical
