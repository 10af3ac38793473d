// Reads the state in a snapshot of format 1: the fields below, in this order, with no sections.
//
// Its ellipsoids all held one prior. That had a term for each coefficient, and a centred intercept's was the
// anchor.
#pragma once

#include "glb_fast/snapshot/format_2.hpp"

namespace glb_fast::detail {

inline void read_format_1(Archive<Input>& archive, DenseModel& model, Random& stream) {
  const Recipe& recipe = model.recipe;
  const Index width = model.layout.width();
  const Index features = width - recipe.centres;
  transfer_tallies(archive, model, model.recipe.log_level);
  stream.transfer(archive);
  read_running_noise(archive, model.noise);
  model.forgetting.transfer(archive);

  Prior& prior = model.prior;
  Vector levels(model.layout.coefficients());
  archive.positives(levels.data(), levels.size());
  archive.numbers(prior.anchors.data(), features);
  prior.precisions << levels.head(width), 0;
  if (recipe.centres) std::swap(prior.precisions[features], prior.precisions[width]);

  ColumnSums sums(width);
  archive.non_negative(sums.rows);
  archive.copy(nullptr, ColumnSums::kFingerprintBytes);
  for (auto* column : {&sums.origin, &sums.sums, &sums.squares}) archive.numbers(column->data(), features);
  archive.non_negatives(sums.nonzeros.data(), features);
  archive.copy(sums.coupled.data(), features);
  if (!recipe.has_level) {  // a duel's are taken about 0
    sums.squares += sums.origin * (2 * sums.sums + sums.rows * sums.origin);
    sums.origin.setZero();
  }
  sums.departures = (sums.origin == 0).select(sums.nonzeros, sums.rows);
  sums.give_to(model);

  for (Ellipsoid& ellipsoid : model.ellipsoids) {
    ellipsoid.transfer(archive);
    if (ellipsoid.updates > 0)
      ellipsoid.events.hits = ellipsoid.events.misses = limits::kMagnitude;  // they were not counted
    ellipsoid.prior.repeat(prior);
    ellipsoid.prior.exchangeable = false;
  }
  assume_counts(model);
  if (model.rounds == 0) return;
  model.opening.close();
  model.history.assume(model.fingerprint());
}

// `glb-fast fit` left a learner's columns in its metadata alone, and they stayed there if it was saved again.
inline void find_columns(Summary& summary) {
  const bool in_metadata = summary.metadata.rfind(R"({"format": "glb-fast columns 1")", 0) == 0;
  if (summary.columns.empty() && in_metadata) summary.columns = summary.metadata;
}

}  // namespace glb_fast::detail
