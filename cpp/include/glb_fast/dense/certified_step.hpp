// The certified ellipsoid: this project's own construction, whose coverage docs/maths.md proves.
//
// Each step adds to ‖θ − c‖²_A − β² a quadratic lower bound on the loss, less the loss of a mixture that
// was fixed before the reward was seen, and completes the square.
#pragma once

#include <array>
#include <limits>

#include "glb_fast/dense/omd_step.hpp"

namespace glb_fast::detail {
namespace certified {

struct Loss {
  Family family;
  double reward;
  double precision;  // weight/g

  double operator()(double z) const noexcept { return precision * (cumulant(family, z) - reward * z); }
};

// Where the set puts the logit: around `logit` with this variance, and surely within [low, high].
struct Forecast {
  double logit, variance, low, high;
};

// ln Σ exp(term), one term at a time.
class LogSum {
 public:
  void add(double term) noexcept {
    if (term > largest_) {
      sum_ = sum_ * std::exp(largest_ - term) + 1;
      largest_ = term;
    } else {
      sum_ += std::exp(term - largest_);
    }
  }
  double value() const noexcept { return largest_ + std::log(sum_); }

 private:
  double largest_ = std::numeric_limits<double>::lowest();
  double sum_ = 0;
};

// M = −ln Σ ω·exp(−ℓ(z)). The nodes z and weights ω must not depend on the reward.
inline double mixture_loss(const Loss& loss, const Forecast& forecast) noexcept {
  const auto [logit, variance, low, high] = forecast;
  if (loss.family == Family::logistic && loss.precision == 1) {
    // The 9-node Gauss–Hermite rule. A single Bernoulli likelihood is too smooth to need more.
    constexpr std::array nodes{0.0, 1.023255663789, 2.076847978678, 3.205429002856, 4.512745863400};
    constexpr std::array weights{0.406349206349, 0.244097502895, 0.049916406765, 0.002789141321,
                                 0.000022345844};
    LogSum likelihood;
    for (int k = -4; k <= 4; ++k) {
      const double node = logit + std::copysign(nodes[std::abs(k)], k) * std::sqrt(variance);
      likelihood.add(std::log(weights[std::abs(k)]) - loss(std::clamp(node, low, high)));
    }
    return -likelihood.value();
  }
  // A grid as fine as the sharper of the forecast and the likelihood. A coarse one costs width, never
  // coverage.
  constexpr double kFewestCells = 9;
  constexpr double kMostCells = 4096;
  const double sharpness = 1 / variance + loss.precision * largest_slope(loss.family, low, high);
  const double cells =
      std::max(kFewestCells, std::min(kMostCells, std::ceil((high - low) * std::sqrt(sharpness))));
  LogSum likelihood, total;
  for (double cell = 0.5; cell < cells; ++cell) {
    const double node = low + (high - low) * cell / cells;
    const double log_weight = -square(node - logit) / (2 * variance);
    total.add(log_weight);
    likelihood.add(log_weight - loss(node));
  }
  return total.value() - likelihood.value();
}

// φ = 2[m(z + Δ) − m(z) − μ(z)Δ]/Δ², in forms that do not cancel.
inline double secant_curvature(Family family, double z, double delta) noexcept {
  constexpr double kTiny = 1e-6;  // below this, the difference has lost too many digits
  constexpr double kLarge = 30;   // above this, it loses none, and expm1 might overflow
  if (family == Family::gaussian) return 1;
  if (std::abs(delta) < kTiny) return slope(family, z) * std::exp(-std::abs(delta) / 3);  // a lower bound
  if (family == Family::logistic && z > 0) {
    z = -z;
    delta = -delta;
  }
  const double mu = mean(family, z);
  const double rise = delta > kLarge              ? cumulant(family, z + delta) - cumulant(family, z)
                      : family == Family::poisson ? mu * std::expm1(delta)
                                                  : std::log1p(mu * std::expm1(delta));
  return std::max(0.0, 2 * (rise - mu * delta) / square(delta));
}

// After an alarm: keep what was learned, but with a radius that is no longer certified.
inline void recover(const Recipe& recipe, Ellipsoid& ellipsoid, Workspace& work) noexcept {
  work.projector->project(ellipsoid.metric, *recipe.norm_bound, ellipsoid.centre);
  ellipsoid.radius2 = recipe.dim + 2 * recipe.log_level;
}

}  // namespace certified

// Returns the number of alarms: times that the set turned out empty,
// which rejects "this family, this norm bound, no drift" at level δ.
[[gnu::noinline]] inline int certified_step(const Recipe& recipe, const Vector& x, double reward,
                                            double weight, Ellipsoid& ellipsoid, Workspace& work) noexcept {
  const certified::Loss loss{recipe.family, reward, weight / recipe.dispersion};
  const double variance = ellipsoid.metric.measure(x, work.probe);
  if (variance * loss.precision < kNegligibleVariance) return 0;

  int alarms = 0;
  const double reach = *recipe.norm_bound * x.norm();
  double logit = x.dot(ellipsoid.centre);
  if (std::abs(logit) - std::sqrt(ellipsoid.radius2 * variance) > reach) {
    ++alarms;
    certified::recover(recipe, ellipsoid, work);
    logit = x.dot(ellipsoid.centre);
  }
  const double half_width = std::sqrt(ellipsoid.radius2 * variance);
  const double low = std::max(logit - half_width, -reach);
  const double high = std::max(low, std::min(logit + half_width, reach));

  // The quadratic that touches the loss at z and stays below it on [low, high].
  const double z =
      std::clamp(implicit_logit(loss.family, logit, loss.precision * variance, reward), low, high);
  const double gradient = loss.precision * residual(loss.family, z, reward);
  const double curvature = loss.precision * std::min(certified::secant_curvature(loss.family, z, low - z),
                                                     certified::secant_curvature(loss.family, z, high - z));
  const double offset = logit - z;
  const double pull = gradient + curvature * offset;
  const double gain = 1 + curvature * variance;

  ellipsoid.metric.add(work.probe, curvature);
  ellipsoid.centre -= (pull / gain) * work.probe.solved;
  if (loss.family == Family::gaussian) {
    ellipsoid.radius2 += std::log1p(curvature * variance);  // the line below, for the exact normal mixture
  } else {
    const double mixture = certified::mixture_loss(loss, {logit, variance, low, high});
    ellipsoid.radius2 += pull * (pull * variance / gain) - (curvature * offset + 2 * gradient) * offset +
                         2 * (mixture - loss(z));
  }
  if (!(ellipsoid.radius2 >= 0 && std::isfinite(ellipsoid.radius2))) {
    ++alarms;
    certified::recover(recipe, ellipsoid, work);
  }
  return alarms;
}

}  // namespace glb_fast::detail
