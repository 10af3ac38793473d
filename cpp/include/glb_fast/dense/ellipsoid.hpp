// What every dense learner is: the set of θ with ‖θ − centre‖²_H ≤ β².
#pragma once

#include <optional>

#include "glb_fast/dense/layout.hpp"
#include "glb_fast/dense/prior.hpp"
#include "glb_fast/dense/watch.hpp"
#include "glb_fast/features/landmarks/feature_map.hpp"
#include "glb_fast/numerics/projection.hpp"

namespace glb_fast::detail {

// Totals of clicks and misses, of counts and exposure, or of other outcomes and outcome 0. Merging reads
// them.
struct Events {
  void add(const Events& other, double times = 1) noexcept {
    hits = std::max(0.0, hits + times * other.hits);
    misses = std::max(0.0, misses + times * other.misses);
  }

  double hits = 0;
  double misses = 0;
};

// Of the landmarks' coefficients: their squared length, and how many of them the data have determined. The
// ratio of the two estimates their variance (MacKay 1992).
struct Fit {
  void add(const Fit& other) noexcept {
    length2 += other.length2;
    determined += other.determined;
  }

  double length2 = 0;
  double determined = 0;
};

struct Ellipsoid {
  explicit Ellipsoid(const Layout& layout)
      : centre(padded_zeros(layout.coefficients())),
        metric(layout.coefficients()),
        prior(layout.blocks(), layout.width(), 1),
        watch(layout.coefficients()),
        totals(Eigen::Matrix2Xd::Zero(2, layout.landmarks)) {}

  Vector centre;
  Metric metric;
  Prior prior;  // its share of the metric
  Watch watch;
  double radius2 = 0;  // β² of the certified tuning; the others derive theirs
  double updates = 0;  // fades with forgetting

  Events events;
  std::int64_t count = 0;    // of its updates, which does not fade
  std::int64_t changes = 0;  // that it has followed
  std::int64_t born = 0;     // the round in which it was added, by which merging knows its descendants

  Fit fit;
  Eigen::Matrix2Xd totals;  // of weight and of weighted reward at each landmark, while those are collected

  // Adds weight·(uᵀθ − target)² to ‖θ − centre‖²_H, and returns the least value that the sum then takes.
  // A negative weight takes such a term away, but never so much that rounding leaves H singular.
  double pull(const Vector& u, double weight, Probe& probe, double target = 0) noexcept {
    constexpr double kLeastKept = 1e-4;  // of the precision along u
    const double variance = metric.measure(u, probe);
    const double error = target - u.dot(centre);
    if (weight == 0 || !(variance > 0)) return 0;
    weight = std::max(weight, (kLeastKept - 1) / variance);
    const double step = weight / (1 + weight * variance) * error;
    metric.add(probe, weight);
    centre += step * probe.solved;
    return step * error;
  }

  // Drops all that is known of vᵀθ, for a unit vector v, and gives it this precision about 0. What is known
  // of the rest stays: H loses Hv·vᵀH/vᵀHv. `buffer` is padded.
  void reset_along(const Vector& v, double precision, Vector& buffer, Probe& probe) noexcept {
    metric.apply(v, buffer);
    const double held = v.dot(buffer);
    const double at = buffer.dot(centre);
    pull(v, precision, probe);
    pull(buffer, -1 / held, probe, at);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.numbers(centre.data(), metric.dim());
    metric.transfer(archive);
    archive.non_negative(radius2);
    archive.non_negative(updates);
  }
};

// Buffers for work on one ellipsoid, sized once so that a round never allocates. No result depends on
// what they held before.
struct Workspace {
  Workspace(const Layout& layout, bool learns, bool projects)
      : x(padded_zeros(layout.coefficients())),
        direction(x),
        previous(x),
        probe(layout.coefficients()),
        trial(learns ? layout.coefficients() : 0),
        sighting(layout.dim, layout.landmarks),
        chosen(1, layout.width(), 1) {
    if (projects) projector.emplace(layout.coefficients());
  }

  Vector x;                    // the features being learned or scored
  Vector direction, previous;  // any other vectors
  Probe probe;
  Metric trial;  // a copy to try things on, such as the H̃ of one step
  std::optional<Projector> projector;
  Sighting sighting;
  Prior chosen;
};

}  // namespace glb_fast::detail
