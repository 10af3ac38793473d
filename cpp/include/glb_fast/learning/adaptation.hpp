// Keeps the prior at what the features call for, and the estimates with it.
#pragma once

#include <vector>

#include "glb_fast/learning/feature_scales.hpp"
#include "glb_fast/learning/forgetting.hpp"

namespace glb_fast::detail {

class Adaptation {
 public:
  explicit Adaptation(const Prior& prior) : wanted_(prior.precisions), coupled_(prior.anchor.size()) {}

  // Moves each precision that has drifted from what the features now call for.
  void follow(const FeatureScales& scales, double weight, const Forgetting& forgetting, Prior& prior,
              std::vector<Ellipsoid>& ellipsoids, Workspace& work) noexcept {
    const Index dim = prior.anchor.size();
    Vector& precisions = prior.precisions;
    const auto held = [&](Index j) { return precisions[j] * forgetting.surplus(j); };
    const auto move = [&](Index j) {
      const double before = held(j);
      precisions[j] = std::max(wanted_[j], kSteepestFall * precisions[j]);
      for (Ellipsoid& ellipsoid : ellipsoids) {
        ellipsoid.pull(prior.direction(j, work.direction), held(j) - before, work.probe);
      }
    };
    suggest(scales, weight, prior);
    for (Index j = 0; j < precisions.size(); ++j) {
      if ((prior.centred && j == dim) || coupled_[j % dim]) {
        if (wanted_[j] > kDrift * precisions[j] || wanted_[j] * kDrift < precisions[j]) move(j);
      } else if (precisions[j] != wanted_[j]) {
        precisions[j] = wanted_[j];
        for (Ellipsoid& ellipsoid : ellipsoids) ellipsoid.metric.set_lone_precision(j, held(j));
      }
    }
    for (Index feature = 0; feature < dim; ++feature) coupled_[feature] = scales.met(feature);
    if (!prior.centred) return;

    // The prior variance of the logit's change from the anchor to the mean, against the intercept's own.
    const double lag = ((scales.mean() - prior.anchor).array().square() / precisions.head(dim).array()).sum();
    if (!(lag * precisions[dim] > kLag)) return;
    for (Ellipsoid& ellipsoid : ellipsoids) {
      prior.direction(dim, work.direction);
      work.direction.head(dim) = scales.mean();
      ellipsoid.pull(work.direction, held(dim), work.probe);
      ellipsoid.pull(prior.direction(dim, work.direction), -held(dim), work.probe);
    }
    prior.anchor = scales.mean();
  }

  // For a prior that no ellipsoid holds yet.
  void reset(const FeatureScales& scales, double weight, Prior& prior) noexcept {
    suggest(scales, weight, prior);
    prior.precisions = wanted_;
    if (prior.centred) prior.anchor = scales.mean();
    for (Index feature = 0; feature < prior.anchor.size(); ++feature) coupled_[feature] = scales.met(feature);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    for (auto& coupled : coupled_) archive.choice(coupled, std::uint8_t{1});
  }

 private:
  // Not round numbers, which the statistics of one-hot features would hit exactly.
  static constexpr double kDrift = 2.7183, kLag = 0.0503;
  // Taking away more at once would cancel too many digits; the rest follows in later updates.
  static constexpr double kSteepestFall = 1e-3;

  void suggest(const FeatureScales& scales, double weight, const Prior& prior) noexcept {
    const Index dim = prior.anchor.size();
    scales.suggest(wanted_.data());
    for (Index j = dim; j < wanted_.size(); ++j)
      wanted_[j] = prior.centred ? Prior::kIntercept : wanted_[j - dim];
    wanted_ *= weight;
  }

  Vector wanted_;
  std::vector<std::uint8_t> coupled_;  // whether data has tied a feature's coefficient to the others
};

}  // namespace glb_fast::detail
