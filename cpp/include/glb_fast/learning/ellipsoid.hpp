// What every learner is: the set of θ with ‖θ − centre‖²_H ≤ β².
#pragma once

#include <optional>

#include "glb_fast/learning/prior.hpp"
#include "glb_fast/learning/pushes.hpp"
#include "glb_fast/numerics/projection.hpp"

namespace glb_fast::detail {

// Totals of clicks and misses, or of counts and exposure. They fade with forgetting.
struct Events {
  void add(const Events& other, double times = 1) noexcept {
    hits = std::max(0.0, hits + times * other.hits), misses = std::max(0.0, misses + times * other.misses);
  }

  double hits = 0, misses = 0;
};

struct Ellipsoid {
  Ellipsoid(Index blocks, Index width)
      : centre(padded_zeros(blocks * width)),
        metric(blocks * width),
        prior(blocks, width, 1),
        pushes(blocks * width) {}

  Vector centre;
  Metric metric;
  Prior prior;       // its share of the metric
  bool lags = true;  // whether that may differ from the model's target
  Pushes pushes;
  double radius2 = 0;  // β² of the certified tuning; the others derive theirs
  double updates = 0;  // fades with forgetting

  Events events;
  std::int64_t born = 0;  // the round in which it was added, by which merging knows its descendants

  // Adds weight·(uᵀθ − target)² to ‖θ − centre‖²_H, and returns the least value that the sum then takes.
  // A negative weight takes such a term away, but never so much that rounding leaves H singular.
  double pull(const Vector& u, double weight, Probe& probe, double target = 0) noexcept {
    constexpr double kLeastKept = 1e-4;  // of the precision along u
    const double variance = metric.measure(u, probe), error = target - u.dot(centre);
    if (weight == 0 || !(variance > 0)) return 0;
    weight = std::max(weight, (kLeastKept - 1) / variance);
    const double step = weight / (1 + weight * variance) * error;
    metric.add(probe, weight);
    centre += step * probe.solved;
    return step * error;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.numbers(centre.data(), metric.dim());
    metric.transfer(archive);
    archive.non_negative(radius2);
    archive.non_negative(updates);
  }
};

// Buffers for work on one ellipsoid, sized once so that a round never allocates. They carry nothing from
// one call to the next.
struct Workspace {
  Workspace(Index dim, bool projects)
      : x(padded_zeros(dim)), direction(x), previous(x), probe(dim), trial(dim) {
    if (projects) projector.emplace(dim);
  }

  Vector x;                    // the features being learned or scored
  Vector direction, previous;  // any other vectors
  Probe probe;
  Metric trial;  // a copy to try things on, such as the H̃ of one step
  std::optional<Projector> projector;
};

}  // namespace glb_fast::detail
