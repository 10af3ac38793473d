// The prior that the features and the rewards so far call for: one under which logits are of order 1.
#pragma once

#include "glb_fast/common/noise.hpp"
#include "glb_fast/dense/ellipsoid.hpp"
#include "glb_fast/features/feature_scales.hpp"

namespace glb_fast::detail {

// A context's terms get a `wide` variance, for contexts that decide which arm is right, and then all arms
// together have about one hit in a round. With far fewer it narrows to 1, and further while one outcome has
// hardly been seen, whose first occurrences tell of the level alone.
inline double narrowed(double wide, const Recipe& recipe, const Layout& layout,
                       const Events& events) noexcept {
  constexpr double kSlack = 10;  // for the luck of the first rounds
  constexpr double kFewEvents = 20;
  constexpr double kFewMisses = 8;
  const bool all_hits =
      recipe.family == Family::logistic && events.misses < std::min(kFewMisses, events.hits);
  const double rare = 1 + (all_hits ? events.misses : events.hits);
  const double rate = rare / (1 + events.hits + events.misses);
  return std::min(
      wide, std::max(wide * square(kSlack * double(layout.models) * rate), std::min(1.0, rare / kFewEvents)));
}

// The total variance of a context's own terms.
inline double context_variance(const Recipe& recipe, const Layout& layout, const FeatureScales& scales,
                               const Events& events) noexcept {
  constexpr double kUsualEmbedding = 384;  // a dense row of length 1 is an embedding however short
  const double excess =
      Recipe::excess_width(std::max(scales.density(), scales.unit_rows ? kUsualEmbedding : 0));
  return std::min(recipe.total_variance / (excess * std::sqrt(excess)),
                  narrowed(recipe.total_variance, recipe, layout, events));
}

// The variance of the curve that the landmarks add to a logit. It starts wide enough for contexts that decide
// the outcome, and follows the arms' `fit`, which is in the same units.
inline double curve_variance(const Recipe& recipe, const Layout& layout, const Events& events,
                             const Fit& fit) noexcept {
  constexpr double kFirst = 36;
  constexpr double kWorth = 8;  // the start counts for this many coefficients
  constexpr double kLeast = 0.1;
  constexpr double kMost = 64;
  const double first = narrowed(kFirst, recipe, layout, events);
  return std::clamp((kWorth * first + fit.length2) / (kWorth + fit.determined), kLeast, kMost);
}

// A prior that the fitted slopes have outgrown would shrink them, and so bias every interval. But a wider one
// makes the steps on counts overshoot, and rare clicks are counts.
inline double widening_for(double fitted_share, const Events& events) noexcept {
  constexpr double kRoom = 3;
  constexpr double kMost = 8;  // on data that a line separates, they grow without end
  constexpr double kRareOdds = 0.02;
  const auto [fewer, more] = std::minmax(events.hits, events.misses);
  return fewer < kRareOdds * more ? 1 : std::clamp(kRoom * fitted_share, 1.0, kMost);
}

// Writes a prior of one block, for features as the ellipsoids see them. A dormant feature keeps what it had
// `before`.
inline void choose_prior(const Recipe& recipe, const Layout& layout, const FeatureScales& scales,
                         const Noise& noise, const Events& events, Fit fit, double fitted_variance,
                         const Prior& before, Prior& prior) noexcept {
  constexpr double kLeast = 1 / square(limits::kMagnitude);
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  constexpr double kConstantRoom = 1000;  // times the variance that a constant column may have to offset
  const Index width = scales.width();
  auto precisions = prior.precisions.head(width);
  auto anchor = prior.anchors.col(0);
  for (Index j = 0; j < width; ++j)
    anchor[j] = recipe.centres && j < width - 1 ? scales.shift(j) : scales.mean(j);
  if (recipe.centres) anchor[width - 1] = 1;
  const auto is_constant = [&](Index j) { return scales.squares[j] == 0 && anchor[j] != 0; };
  bool has_constant = false;
  for (Index j = 0; j < width; ++j) has_constant = has_constant || is_constant(j);

  // Without a constant column, the other coefficients must carry the rewards' level too.
  const double weight = has_constant ? noise.slope_weight() : noise.level_weight();
  const double anchor_precision = recipe.anchors ? noise.level_weight() / recipe.level_variance : 0;
  prior.precisions[width] = anchor.isZero(0) ? 0 : anchor_precision;

  const double total_variance = recipe.scoring == Scoring::per_arm
                                    ? context_variance(recipe, layout, scales, events)
                                    : recipe.total_variance;
  const double widening = widening_for(fitted_variance / total_variance, events);
  const double crowding = scales.density() / std::max(scales.rows, 1.0) / total_variance;
  double least = kUnknown;
  double variance_at_anchor = 0;
  for (Index j = 0; j < width; ++j) {
    // Features that are always there share the logit's variance between them, and a rare one has its own.
    const double share = std::max(1 / recipe.term_variance, crowding * scales.presences(j)) /
                         (scales.is_nearly_always_present(j) ? widening : 1);
    const double scale2 = scales.scale2(j);
    precisions[j] = scale2 > 0             ? std::max(weight * share * scale2, kLeast)
                    : scales.is_dormant(j) ? before.precisions[j]
                                           : kUnknown;
    variance_at_anchor += square(anchor[j]) / precisions[j];
    least = std::min(least, precisions[j]);
    if (is_constant(j) && !recipe.centres)
      least = std::min(least, std::max(noise.level_weight() * share * square(anchor[j]), kLeast));
  }
  for (Index j = 0; j < width; ++j) {
    if (precisions[j] != kUnknown) continue;
    if (is_constant(j)) {  // an intercept, or so it seems: the anchor holds it
      const double variance = kConstantRoom * (1 / anchor_precision + variance_at_anchor);
      precisions[j] = recipe.centres && j == width - 1 ? 0 : std::max(square(anchor[j]) / variance, kLeast);
    } else {  // a feature not yet met is as worth exploring as any
      precisions[j] = least == kUnknown ? weight : least;
    }
  }
  if (layout.landmarks == 0) return;
  fit.length2 *= weight / noise.variance();
  precisions.segment(layout.linear(), layout.landmarks)
      .setConstant(weight / curve_variance(recipe, layout, events, fit));
}

}  // namespace glb_fast::detail
