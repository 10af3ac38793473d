// One model from n that were trained apart, from a common ancestor 0:
//
//   H = ΣHᵢ − (n − 1)H₀      Hθ = ΣHᵢθᵢ − (n − 1)H₀θ₀
//
// That is sequential training for Gaussian rewards under a fixed prior, and a heuristic otherwise.
#pragma once

#include <list>

#include "glb_fast/common/merging.hpp"
#include "glb_fast/dense/learner.hpp"
#include "glb_fast/dense/rare_merge.hpp"

namespace glb_fast::detail {

// A model to merge, and where it keeps each of the merged model's ellipsoids: −1 for one that it lacks.
struct Branch {
  const DenseModel* model;
  std::vector<Index> positions;
};

class Merger {
 public:
  // `merged` is newly made. Without a base, the branches started from nothing.
  Merger(DenseModel& merged, Workspace& work, std::vector<Branch> branches, std::optional<Branch> base)
      : merged_(merged), work_(work), branches_(std::move(branches)), base_(std::move(base)) {}

  void run() {
    if (merged_.layout.landmarks > 0) check_landmarks();
    std::vector<const DenseModel*> models;
    for (const Branch& branch : branches_) models.push_back(branch.model);
    merge_models(merged_, models, base_ ? base_->model : nullptr, [&] {
      pool_columns();
      combine_ellipsoids();
    });
  }

 private:
  // Each set of landmarks gives features of its own. A few that a branch has replaced since can be
  // translated.
  void check_landmarks() const {
    require(check(base_ || branches_.size() == 1, "base",
                  "be given for learners with landmarks, as each would choose its own: train one on more "
                  "distinct contexts than landmarks, and copy it"));
    for (const Branch& branch : branches_) {
      require(check(!base_ || branch.model->landmarks.lineage() == base_->model->landmarks.lineage(), "base",
                    "have chosen the learners' landmarks: train it on more distinct contexts than landmarks "
                    "before it is copied"));
    }
  }

  void pool_columns() {
    for (Index j = 0; j < merged_.raw.size(); ++j) {
      std::vector<const ColumnScale*> scales;
      for (const Branch& branch : branches_) scales.push_back(&branch.model->raw[j].scale);
      Column& column = merged_.raw[j];
      column.scale = ColumnScale::pooled(scales);
      column.forget_far_values();
      for (const Branch& branch : branches_) merged_.raw.take_far_values(j, branch.model->raw[j]);
    }
  }

  void combine_ellipsoids() {
    if (merged_.rounds > 0) merged_.opening.close();
    merged_.landmarks = branches_.front().model->landmarks;
    merged_.coverage = branches_.front().model->coverage;
    for (Index arm = 0; arm < merged_.layout.models; ++arm)
      merged_.ellipsoids[arm].fit = branches_of(arm).front().ellipsoid.fit;
    if (!merged_.recipe.regularization) merged_.restart();
    for (Index arm = 0; arm < merged_.layout.models; ++arm) merge_ellipsoids(arm);
  }

  std::vector<Part> branches_of(Index arm) const {
    std::vector<Part> parts;
    for (const Branch& branch : branches_) {
      const Index position = branch.positions[arm];
      if (position >= 0) parts.push_back({*branch.model, branch.model->ellipsoids[position], 1});
    }
    return parts;
  }

  // Those, and the base's ellipsoid counted so that what it knew counts once.
  std::vector<Part> parts_of(Index arm) {
    std::vector<Part> parts = branches_of(arm);
    if (!base_ || base_->positions[arm] < 0) return parts;
    const DenseModel& base = *base_->model;
    const Ellipsoid& ancestor = base.ellipsoids[base_->positions[arm]];
    Index heirs = 0;
    Index whole_copies = 0;
    remnants_.clear();
    for (const Part& part : branches_of(arm)) {
      // An arm that was removed and added again does not descend from the base's.
      if (part.ellipsoid.born != ancestor.born || ++heirs == 1) continue;
      if (part.model.landmarks.has_landmarks_of(base.landmarks)) {
        ++whole_copies;
        continue;
      }
      // What this heir dropped along with its landmarks must not be taken away again.
      Ellipsoid& remnant = remnants_.emplace_back(ancestor);
      const Matrix freed = base.landmarks.freed_by(part.model.landmarks);
      for (const auto direction : freed.colwise()) base.free_along(direction, remnant, work_);
      parts.push_back({base, remnant, -1});
    }
    if (whole_copies > 0) parts.push_back({base, ancestor, -double(whole_copies)});
    return parts;
  }

  // A branch that has followed a change no longer holds what the base knew, so that cannot be taken from it.
  // Then each counts for less, by the share of its updates that the others have too. Otherwise this is empty.
  std::vector<Part> parts_after_a_change(Index arm) const {
    if (!base_ || base_->positions[arm] < 0) return {};
    const Ellipsoid& ancestor = base_->model->ellipsoids[base_->positions[arm]];
    std::vector<Part> parts = branches_of(arm);
    const auto has_changed = [&](const Part& part) { return part.ellipsoid.changes > ancestor.changes; };
    if (ancestor.updates == 0 || std::none_of(parts.begin(), parts.end(), has_changed)) return {};
    for (Part& part : parts) {
      const double inherited = ancestor.updates / std::max(part.ellipsoid.updates, ancestor.updates);
      part.times = 1 - inherited * (1 - 1 / double(parts.size()));
    }
    return parts;
  }

  // By rank-one updates, which keep the digits that forming H would lose.
  void merge_ellipsoids(Index arm) {
    const std::vector<Part> parts = parts_of(arm);
    const std::vector<Part> changed = parts_after_a_change(arm);
    Ellipsoid& result = merged_.ellipsoids[arm];
    const Index size = merged_.layout.coefficients();
    const double first_radius2 = result.radius2;

    // Adds weight·|root·(θ − centre)|², given in the coordinates of `model`. Taking the least value of each
    // sum from β² completes the certified square.
    const auto add = [&](const DenseModel& model, Matrix root, const Vector& centre, double weight) {
      const Vector targets = root * centre.head(size);
      recentre(root, model, merged_);
      for (Index row = 0; row < root.rows(); ++row) {
        work_.x.head(size) = root.row(row);
        result.radius2 -= result.pull(work_.x, weight, work_.probe, targets[row]);
      }
    };
    // Each part without its own prior. All that is added comes before all that is taken away.
    for (const bool adding : {true, false}) {
      for (const auto& [model, ellipsoid, times] : changed.empty() ? parts : changed) {
        if (ellipsoid.updates == 0) continue;
        if (adding != (times > 0)) {
          add(model, ellipsoid.prior.root(), Vector::Zero(size), -times);
        } else {
          add(model, ellipsoid.metric.root(), ellipsoid.centre, times);
        }
      }
    }
    for (const auto& [model, ellipsoid, times] : parts) {
      result.radius2 += times * (ellipsoid.radius2 - first_radius2);
      result.updates += times * ellipsoid.updates;
      result.count += std::int64_t(times) * ellipsoid.count;
      result.changes = std::max(result.changes, ellipsoid.changes);
      result.totals += times * ellipsoid.totals;
      result.events.add(ellipsoid.events, times);
      if (times > 0) result.watch.pool_noise(ellipsoid.watch);
    }
    require(check(result.updates >= 0 && result.count >= 0, "base", "be an ancestor of every learner"));
    require(check(result.centre.allFinite(), "learners", "be alike enough for their sum to be finite"));
    result.born = parts.front().ellipsoid.born;

    if (merged_.recipe.step == Step::certified) {
      if (result.radius2 < 0) {
        ++merged_.alarms;
        certified::recover(merged_.recipe, result, work_);
      }
      return;
    }
    result.radius2 = first_radius2;
    if (merged_.recipe.step == Step::conjugate && merged_.recipe.family != Family::gaussian &&
        changed.empty())
      RareMerge(merged_, result, work_).correct(parts);
    if (const auto bound = merged_.recipe.norm_bound)
      work_.projector->project(result.metric, *bound, result.centre);
  }

  DenseModel& merged_;
  Workspace& work_;
  std::vector<Branch> branches_;
  std::optional<Branch> base_;
  std::list<Ellipsoid> remnants_;  // of the base's, for the arm in hand
};

}  // namespace glb_fast::detail
