// Reads the state in a snapshot of format 1: the fields below, in this order, with no sections.
//
// Its ellipsoids all held one prior. That had a term for each coefficient, and a centred intercept's was the
// anchor.
#pragma once

#include "glb_fast/snapshot/archive.hpp"
#include "glb_fast/snapshot/sections.hpp"

namespace glb_fast::detail {

inline void read_format_1(Archive<Input>& archive, DenseModel& model, Random& stream) {
  const Recipe& recipe = model.recipe;
  const Index width = model.layout.width();
  const Index features = width - recipe.centres;
  transfer_tallies(archive, model, model.recipe.log_level);
  stream.transfer(archive);
  model.noise.transfer(archive);
  model.forgetting.transfer(archive);

  Prior& prior = model.adaptation.target;
  Vector levels(model.layout.coefficients());
  archive.positives(levels.data(), levels.size());
  archive.numbers(prior.anchors.data(), features);
  prior.precisions << levels.head(width), 0;
  if (recipe.centres) std::swap(prior.precisions[features], prior.precisions[width]);

  FeatureScales& scales = model.scales;
  archive.non_negative(scales.rows);
  archive.word(scales.recent);
  for (auto* column : {&scales.origin, &scales.sums, &scales.squares})
    archive.numbers(column->data(), features);
  archive.non_negatives(scales.nonzeros.data(), features);
  if (!recipe.anchors) {  // now taken about 0
    scales.squares += scales.origin * (2 * scales.sums + scales.rows * scales.origin);
    scales.sums += scales.rows * scales.origin;
    scales.origin.setZero();
  }
  archive.expect(scales.squares.allFinite() && scales.sums.allFinite());
  scales.squares = scales.squares.max(0.0);
  scales.departures =
      (scales.squares > 0).cast<double>() * (scales.origin == 0).select(scales.nonzeros, scales.rows);
  scales.reviewed = scales.departures;
  if (recipe.centres) {
    scales.origin[features] = 1;
    scales.nonzeros[features] = scales.rows;
  }
  for (Index j = 0; j < features; ++j) archive.choice(model.adaptation.coupled[j], std::uint8_t{1});

  for (Ellipsoid& ellipsoid : model.ellipsoids) {
    ellipsoid.transfer(archive);
    if (ellipsoid.updates > 0)
      ellipsoid.events.hits = ellipsoid.events.misses = limits::kMagnitude;  // they were not counted
    model.adaptation.copy_target(ellipsoid.prior);
    ellipsoid.prior.exchangeable = false;
  }
  assume_counts(model);
  model.range = model.noise.likely_range();
  if (model.rounds > 0) {
    model.opening.close();
    model.history.assume(model.fingerprint());
  }
}

// `glb-fast fit` left a learner's columns in its metadata alone, and they stayed there if it was saved again.
inline void find_columns(Summary& summary) {
  const bool in_metadata = summary.metadata.rfind(R"({"format": "glb-fast columns 1")", 0) == 0;
  if (summary.columns.empty() && in_metadata) summary.columns = summary.metadata;
}

}  // namespace glb_fast::detail
