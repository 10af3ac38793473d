// One step of online mirror descent (Zhang, Xu, Zhao, Sugiyama 2025, Algorithm 1):
//
//   H̃ = H + η·ℓ″·xxᵀ      θ′ = Proj_H̃(θ − η·ℓ′·H̃⁻¹x)      H′ = H + ℓ″(xᵀθ′)·xxᵀ
//
// The paper takes ℓ′ and ℓ″ at the old logit. The practical tuning takes the implicit step instead, which
// minimises the loss itself and not its quadratic model, and so cannot overshoot on large counts.
#pragma once

#include "glb_fast/dense/ellipsoid.hpp"
#include "glb_fast/dense/recipe.hpp"

namespace glb_fast::detail {

// The implicit step of a click where a = ηV/g is small, as it soon is. Series about the old logit then give
// its shift and the new μ′ to 1e-11, from one exponential.
inline constexpr double kShortStep = 1.0 / 256;
inline std::pair<double, double> short_click_step(double logit, double a, double reward) noexcept {
  const Moments lower = moments(Family::logistic, -std::abs(logit));
  const double error = logit > 0 ? (1 - reward) - lower.mean : lower.mean - reward;
  // μ′, μ″, …
  const double first = lower.slope;
  const double second = std::copysign(first * (1 - 2 * lower.mean), -logit);
  const double third = first * (1 - 6 * first);
  const double fourth = second * (1 - 12 * first);
  const double damped = a / (1 + a * first);
  const double newton = -damped * error;
  const double shift = newton - damped * square(newton) * (second / 2 + third * newton * (1.0 / 6));
  return {shift, first + shift * (second + shift * (third / 2 + shift * fourth * (1.0 / 6)))};
}

// Returns the Pearson statistic of the reward, which allows for the
// estimate's own uncertainty: its mean is near the dispersion.
inline double omd_step(const Recipe& recipe, const Vector& x, double reward, double weight,
                       Ellipsoid& ellipsoid, Workspace& work) noexcept {
  const Family family = recipe.family;
  Metric& metric = ellipsoid.metric;
  Vector& theta = ellipsoid.centre;
  Probe& probe = work.probe;

  const double precision = weight / recipe.dispersion;
  const double rate = recipe.step_size * precision;
  const double logit = dot(x, theta);
  const double variance = metric.measure(x, probe);
  if (variance * rate < kNegligibleVariance) return weight * square(residual(family, logit, reward));

  const bool implicit = recipe.step != Step::paper;
  if (implicit && family == Family::logistic && !recipe.norm_bound && rate * variance < kShortStep) {
    const auto [shift, new_slope] = short_click_step(logit, rate * variance, reward);
    metric.add(probe, precision * new_slope);
    add_multiple(theta, shift / variance, probe.solved);
    return 0;  // clicks have no noise to estimate
  }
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
  // For Gaussian rewards this is (r − xᵀθ)²/(1 + v), at the old θ.
  return weight * square(at.mean - reward) / std::max(at.slope, 1 / limits::kMagnitude) + move * (z - logit);
}

}  // namespace glb_fast::detail
