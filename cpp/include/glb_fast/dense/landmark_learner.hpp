// How an observation moves a model that has landmarks: first they follow its context, and then it is learned
// like any other.
//
// The first distinct contexts become the landmarks. Until there are enough, every round is at one of them. So
// each arm's totals there hold all that it has seen, and are learned afresh whenever the units are measured.
#pragma once

#include "glb_fast/dense/learner.hpp"

namespace glb_fast::detail {

class LandmarkLearning {
 public:
  LandmarkLearning(DenseModel& model, Workspace& work, Softmax& choice) noexcept
      : model_(model),
        map_(model.landmarks),
        work_(work),
        seen_(work.sighting),
        learning_(model, work, choice) {}

  [[gnu::noinline]] void learn(const Observation& observation) noexcept {
    if (observation.weight == 0) return;
    map_.meet(observation.rows, seen_);
    if (map_.is_full()) {
      follow(observation.rows);
    } else {
      collect(observation.rows);
    }
    learning_.learn(observation);
    Ellipsoid& ellipsoid = model_.ellipsoids[observation.arm];
    if (!model_.recipe.regularization && is_milestone(ellipsoid.count)) refit_curve(ellipsoid);
  }

 private:
  void collect(Rows context) noexcept {
    if (map_.find(context) < map_.size()) return;
    map_.add(context, seen_);
    const bool doubled = (map_.size() & (map_.size() - 1)) == 0;
    if (doubled || map_.is_full()) {
      map_.remeasure(seen_);
      learning_.relearn_totals();
    }
    if (map_.is_full()) model_.coverage.calibrate(map_, seen_.direction);
  }

  void follow(Rows context) noexcept {
    constexpr double kRoundsPerLandmark = 4;
    constexpr double kShareOfHistory = 1.0 / 8;
    const double memory = std::max(kRoundsPerLandmark * double(map_.size()),
                                   std::min(kShareOfHistory * double(model_.rounds),
                                            model_.options.half_life.value_or(limits::kMagnitude)));
    map_.sight(context, seen_);
    const Index idlest = model_.coverage.observe(seen_, memory);
    if (idlest < 0) return;
    replace(idlest, context);
    if (!model_.coverage.needs_calibrating() || model_.coverage.calibrate(map_, seen_.direction)) return;
    // The contexts have spread far beyond their units. Features that were all near 0 have taught nothing, so
    // they can change under the ellipsoids.
    map_.remeasure(seen_);
    model_.coverage.calibrate(map_, seen_.direction);
  }

  void replace(Index landmark, Rows context) noexcept {
    map_.replace(landmark, context, seen_);
    for (Ellipsoid& ellipsoid : model_.ellipsoids) model_.free_along(seen_.direction, ellipsoid, work_);
  }

  // Notes an arm's fit, and gives its curve the prior that the fits of all call for. That costs an update for
  // each landmark.
  void refit_curve(Ellipsoid& ellipsoid) noexcept {
    const auto of_landmarks = [&](const Vector& all) {
      return all.segment(model_.layout.linear(), map_.size());
    };
    ellipsoid.metric.variances(work_.direction);
    const double left_to_prior = of_landmarks(work_.direction).dot(of_landmarks(ellipsoid.prior.precisions));
    ellipsoid.fit = {of_landmarks(ellipsoid.centre).squaredNorm(),
                     std::max(0.0, double(map_.size()) - left_to_prior)};
    if (model_.opening.is_open()) return;
    const Index first = model_.layout.linear();
    model_.choose_prior_into(work_.chosen);
    const double precision = work_.chosen.precisions[first];
    model_.prior.precisions.segment(first, map_.capacity()).setConstant(precision);
    for (Index term = first; term < first + map_.capacity(); ++term)
      model_.forgetting.change_term(ellipsoid, term, precision, work_);
  }

  DenseModel& model_;
  FeatureMap& map_;
  Workspace& work_;
  Sighting& seen_;
  Learning learning_;
};

}  // namespace glb_fast::detail
