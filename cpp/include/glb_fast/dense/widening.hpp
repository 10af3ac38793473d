// Gives a model more features, as if they had been 0 in every row so far.
#pragma once

#include "glb_fast/dense/model.hpp"

namespace glb_fast::detail {

// `wide` is new, and differs from `narrow` in its dim alone. Neither forgets, or has landmarks. `places`
// rise, and say where each of narrow's coefficients goes.
inline void widen(const DenseModel& narrow, const std::vector<Index>& places, DenseModel& wide) {
  static_cast<Summary&>(wide) = narrow;
  wide.intact = false;
  wide.noise = narrow.noise;
  wide.played = narrow.played;
  wide.opening.close();
  wide.raw.take_in(narrow.raw, places);
  wide.origin(places) = narrow.origin.head(Index(places.size()));
  wide.follow_columns();
  if (!wide.recipe.regularization) wide.choose_prior_into(wide.prior);

  for (std::size_t arm = 0; arm < wide.ellipsoids.size(); ++arm) {
    const Ellipsoid& from = narrow.ellipsoids[arm];
    Ellipsoid to(wide.layout);
    to.prior.repeat(wide.prior);
    to.prior.precisions(places) = from.prior.precisions.head(from.prior.size());
    to.prior.precisions.tail(1) = from.prior.precisions.tail(1);
    to.prior.anchors(places, 0) = from.prior.anchors.col(0);
    to.centre(places) = from.centre.head(from.prior.size());
    to.metric.take_in(from.metric, places, to.prior.precisions);
    to.watch.take_in(from.watch, places);
    to.radius2 = from.radius2;
    to.updates = from.updates;
    to.events = from.events;
    to.count = from.count;
    to.changes = from.changes;
    to.born = from.born;
    wide.ellipsoids[arm] = std::move(to);
  }
  wide.identity = {};
}

}  // namespace glb_fast::detail
