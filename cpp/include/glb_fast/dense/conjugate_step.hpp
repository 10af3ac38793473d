// The linear Bayes step of West, Harrison and Migon (1985). The mean at x gets the conjugate prior, Beta or
// Gamma, whose logit has mode p = xᵀθ and inverse curvature V = xᵀH⁻¹x. That is updated exactly, and carried
// back:
//
//   θ += g·H⁻¹x      H⁻¹ −= h·H⁻¹x·xᵀH⁻¹
//
// A step that takes the loss's curvature at the current estimate keeps for ever what it added while that was
// still ½, and so is soon sure of a rare click's rate, and wrong. This one gains precision as events come.
#pragma once

#include "glb_fast/dense/omd_step.hpp"

namespace glb_fast::detail {

// A reward of clicks or counts, at a logit that moves with θ as xᵀθ does. Returns its Pearson statistic.
inline double conjugate_step(const Recipe& recipe, const Vector& x, double logit, double reward,
                             double weight, Ellipsoid& ellipsoid, Workspace& work) noexcept {
  const double variance = ellipsoid.metric.measure(x, work.probe);
  const double trials = weight / recipe.dispersion;
  if (variance * trials < kNegligibleVariance) return 0;

  // The data multiply the prior's count of events by 1 + a, and of misses or exposure by 1 + b.
  double a;
  double b;
  double curvature;  // H gains curvature·xxᵀ, which is h/(1 − hV)
  double pearson = 0;
  if (recipe.family == Family::poisson) {
    const double expected = mean(Family::poisson, logit);
    a = variance * trials * reward;
    b = variance * trials * expected;
    curvature = trials * reward;
    // The product of the residuals before and after, over the mean after: it allows for V.
    pearson = weight * square(reward - expected) / std::max(expected * (1 + a), 1 / limits::kMagnitude);
  } else {
    const double odds = std::exp(-std::abs(logit));
    const double larger = 1 / (1 + odds);
    const double hit = logit > 0 ? larger : odds * larger;
    const double miss = logit > 0 ? odds * larger : larger;
    const double hits = trials * miss * reward;
    const double misses = trials * hit * (1 - reward);
    a = variance * hits;
    b = variance * misses;
    // 1 − hV is miss/(1 + a) + hit/(1 + b), in which nothing cancels.
    curvature = (miss * hits * (1 + b) + hit * misses * (1 + a)) / (miss * (1 + b) + hit * (1 + a));
  }
  const double shift = a >= b ? std::log1p((a - b) / (1 + b)) : -std::log1p((b - a) / (1 + a));
  if (!std::isfinite(shift * curvature)) return 0;  // magnitudes near the limits can overflow

  ellipsoid.metric.add(work.probe, curvature);
  add_multiple(ellipsoid.centre, shift / variance, work.probe.solved);
  if (recipe.norm_bound) work.projector->project(ellipsoid.metric, *recipe.norm_bound, ellipsoid.centre);
  return pearson;
}

}  // namespace glb_fast::detail
