// Reward families. At logit z a reward r has density ∝ exp((rz − m(z))/g), mean μ = m′ and variance gμ′.
#pragma once

#include <algorithm>
#include <cmath>

#include "glb_fast/numerics/vectors.hpp"
#include "glb_fast/status.hpp"

namespace glb_fast {

enum class Family { logistic, poisson, gaussian };

namespace detail {

struct Moments {
  double mean;   // μ(z)
  double slope;  // μ′(z)
};

inline Moments moments(Family family, double z) noexcept {
  if (family == Family::gaussian) return {z, 1};
  if (family == Family::poisson) {
    const double mean = std::exp(std::min(z, limits::kPoissonLogit));
    return {mean, mean};
  }
  // μ(1 − μ) would be exactly 0 from z ≈ 37.
  const double odds = std::exp(-std::abs(z));
  const double larger = 1 / (1 + odds);
  return {z >= 0 ? larger : odds * larger, odds * larger * larger};
}

inline double mean(Family family, double z) noexcept { return moments(family, z).mean; }
inline double slope(Family family, double z) noexcept { return moments(family, z).slope; }

// m(z)
inline double cumulant(Family family, double z) noexcept {
  if (family == Family::logistic) return std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z)));
  return family == Family::poisson ? mean(family, z) : z * z / 2;
}

// μ(z) − r, without rounding μ to 1.
inline double residual(Family family, double z, double reward) noexcept {
  if (family == Family::logistic && z > 0) return (1 - reward) - mean(family, -z);
  return mean(family, z) - reward;
}

// The largest μ′ on [low, high].
inline double largest_slope(Family family, double low, double high) noexcept {
  return slope(family, family == Family::logistic ? std::clamp(0.0, low, high) : high);
}

inline Status check_reward(Family family, const char* argument, double reward) noexcept {
  if (family == Family::logistic) return check(reward >= 0 && reward <= 1, argument, "lie in [0, 1]", reward);
  return family == Family::poisson ? check_non_negative(argument, reward) : check_magnitude(argument, reward);
}

// The root of F(z) = z − p + a(μ(z) − r): where the implicit step takes the logit p.
//
// F increases, and is convex for Poisson, and below zero for logistic rewards. There Newton's method
// lands right of the root after one step and then falls to it without overshooting.
inline double implicit_logit(Family family, double p, double a, double reward) noexcept {
  constexpr int kMostIterations = 1000;  // a guard: a handful suffice
  constexpr double kLastStep = 1e-7;     // |F″| ≤ F′, so the error left is at most step²/2
  if (family == Family::gaussian) return p + (reward - p) * (a / (1 + a));
  const bool logistic = family == Family::logistic;
  const bool mirrored = logistic && p + a * (reward - 0.5) > 0;  // F(0) < 0: the root is positive
  if (mirrored) {
    p = -p;
    reward = 1 - reward;
  }

  double ceiling = logistic ? 0 : limits::kPoissonLogit;
  if (!logistic || a > 4) {
    // Down the exponential a step gains only 1, so start close: μ(root) = r + (p − root)/a, and
    // F(min(p − 1, −ln a)) ≤ 0 bounds p − root. A logistic mean below 1/2 is at least exp(z)/2.
    const double largest_mean = reward + std::max(1.0, p + std::log(a)) / a;
    ceiling = std::min(ceiling, std::log(logistic ? 2 * largest_mean : largest_mean));
  }
  double z = std::min(p, ceiling);
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    const Moments at = moments(family, z);
    const double next = std::min(z - (z - p + a * (at.mean - reward)) / (1 + a * at.slope), ceiling);
    const double step = std::abs(next - z);
    z = next;
    if (!(step > kLastStep + kRounding * std::abs(z))) break;
  }
  return mirrored ? -z : z;
}

}  // namespace detail
}  // namespace glb_fast
