// One step of online mirror descent (Zhang, Xu, Zhao, Sugiyama 2025, Algorithm 1):
//
//   H̃ = H + η·ℓ″·xxᵀ      θ′ = Proj_H̃(θ − η·ℓ′·H̃⁻¹x)      H′ = H + ℓ″(xᵀθ′)·xxᵀ
//
// The paper takes ℓ′ and ℓ″ at the old logit. Under a `step_size` the practical tuning takes the implicit
// step, which minimises the loss itself and not its quadratic model, and so cannot overshoot on large counts.
#pragma once

#include "glb_fast/common/step.hpp"
#include "glb_fast/dense/ellipsoid.hpp"
#include "glb_fast/dense/recipe.hpp"

namespace glb_fast::detail {

inline LogitStep omd_step(const Recipe& recipe, const Vector& x, double reward, double weight,
                          Ellipsoid& ellipsoid, Workspace& work) noexcept {
  const Family family = recipe.family;
  Metric& metric = ellipsoid.metric;
  Vector& theta = ellipsoid.centre;
  Probe& probe = work.probe;

  const double precision = weight / recipe.dispersion;
  const double rate = recipe.step_size * precision;
  const double logit = dot(x, theta);
  const double variance = metric.measure(x, probe);
  if (variance * rate < kNegligibleVariance) return {};

  const bool implicit = recipe.step != Step::paper;
  const double z = implicit ? implicit_logit(family, logit, rate * variance, reward) : logit;
  const Moments at = moments(family, z);
  const double move = implicit ? (z - logit) / variance  // θ moves by this multiple of H⁻¹x
                               : -rate * residual(family, z, reward) / (1 + rate * at.slope * variance);

  if (!recipe.norm_bound) {
    metric.add(probe, precision * at.slope);
    add_multiple(theta, move, probe.solved);
  } else {
    metric.solve(probe);
    theta += move * probe.solved;
    if (theta.norm() > *recipe.norm_bound) {
      work.trial = metric;
      work.trial.add(probe, rate * at.slope);
      work.projector->project(work.trial, *recipe.norm_bound, theta);
    }
    metric.add(probe, precision * slope(family, x.dot(theta)));
  }
  return describe_step(family, variance, reward, precision, moments(family, logit), at.mean, z - logit,
                       precision * at.slope);
}

}  // namespace glb_fast::detail
