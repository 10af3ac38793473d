// The prior that the columns and the rewards so far call for: one under which logits are of order 1.
#pragma once

#include "glb_fast/common/noise.hpp"
#include "glb_fast/dense/columns.hpp"
#include "glb_fast/dense/prior.hpp"
#include "glb_fast/dense/recipe.hpp"

namespace glb_fast::detail {

// The mean number of columns that vary and are present in a row, or 1 if that is more.
inline double density_of(const Columns& columns) noexcept {
  double present = 0;
  for (Index j = 0; j < columns.size(); ++j)
    present += columns[j].scale.is_constant() ? 0 : columns[j].scale.presence;
  return std::max(1.0, present);
}

// Of the terms of all the features that are always there. A context that is wider than a table gets less, and
// so does an embedding of length 1.
inline double total_variance(const Recipe& recipe, const Columns& columns, double density) noexcept {
  if (!recipe.has_wide_prior) return practical::kTermVariance;
  double length2 = 0;
  for (Index j = 0; j < columns.size(); ++j)
    length2 += square(columns[j].scale.centre) + square(columns[j].scale.spread);
  if (density >= practical::kNarrowestEmbedding && std::abs(length2 - 1) < practical::kUnitLength)
    return practical::kEmbeddingVariance;
  const double excess = std::max(1.0, density / practical::kWidestTable);
  return std::max(practical::kEmbeddingVariance, practical::kContextVariance / (excess * std::sqrt(excess)));
}

// Writes a prior of one block, for features that have had `origin` taken from them. The landmarks' features
// get the variance given.
inline void choose_prior(const Recipe& recipe, const Layout& layout, const Columns& columns,
                         const Vector& origin, const Noise& noise, double curve_variance,
                         Prior& prior) noexcept {
  constexpr double kLeast = 1 / square(limits::kMagnitude);
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  constexpr double kFree = 1000;  // times the variance that a constant column may have to offset
  const Index width = layout.width();
  auto precisions = prior.precisions.head(width);
  auto anchor = prior.anchors.col(0);
  anchor.setZero();
  for (Index j = 0; recipe.has_level && j < columns.size(); ++j)
    anchor[j] = columns[j].scale.centre - origin[j];
  if (layout.intercept) anchor[width - 1] = 1;
  const auto varies = [&](Index j) { return j < columns.size() && !columns[j].scale.is_constant(); };
  const auto is_intercept = [&](Index j) { return !varies(j) && anchor[j] != 0; };
  bool has_intercept = false;
  for (Index j = 0; j < width; ++j) has_intercept = has_intercept || is_intercept(j);

  // Without an intercept, the other coefficients must carry the rewards' level too.
  const double weight = has_intercept ? noise.slope_weight() : noise.level_weight();
  const double level_precision = noise.level_weight() / recipe.level_variance;
  prior.precisions[width] = anchor.isZero(0) ? 0 : level_precision;

  const double density = density_of(columns);
  const double crowding = density / total_variance(recipe, columns, density);
  double least = kUnknown;
  double variance_at_anchor = 0;
  for (Index j = 0; j < width; ++j) {
    if (is_intercept(j) && !recipe.centres) least = std::min(least, level_precision * square(anchor[j]));
    if (!varies(j)) continue;
    // Features that are always there share the logit's variance between them, and a rare one has its own.
    const ColumnScale& scale = columns[j].scale;
    const double share = std::max(1 / practical::kTermVariance, crowding * scale.presence);
    precisions[j] = std::max(weight * share * square(scale.spread), kLeast);
    variance_at_anchor += square(anchor[j]) / precisions[j];
    least = std::min(least, precisions[j]);
  }
  for (Index j = 0; j < width; ++j) {
    if (is_intercept(j)) {  // the anchor holds it
      const double variance = kFree * (1 / level_precision + variance_at_anchor);
      precisions[j] = recipe.centres && j == width - 1 ? 0 : std::max(square(anchor[j]) / variance, kLeast);
    } else if (!varies(j)) {  // a feature not yet met is as worth exploring as any
      precisions[j] = least == kUnknown ? weight : std::max(least, kLeast);
    }
  }
  precisions.segment(layout.linear(), layout.landmarks).setConstant(weight / curve_variance);
}

}  // namespace glb_fast::detail
