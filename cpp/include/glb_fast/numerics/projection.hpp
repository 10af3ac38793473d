// Projection onto the ball |θ| ≤ S in the norm of a metric H, from products with P = H⁻¹ alone.
//
// The answer is θ(ν) = (I + νP)⁻¹u for the one ν > 0 that gives |θ| = S. Lanczos steps on P reduce that
// to a tridiagonal problem in a growing basis, at O(d²) a step; a handful usually suffice.
#pragma once

#include "glb_fast/numerics/metric.hpp"

namespace glb_fast::detail {

class Projector {
 public:
  explicit Projector(Index dim)
      : basis_(padded(dim), dim),
        next_(padded_zeros(dim)),
        diagonal_(dim),
        off_diagonal_(dim),
        inverse_pivots_(dim),
        solution_(dim),
        scratch_(dim),
        probe_(dim) {}

  [[gnu::noinline]] void project(const Metric& metric, double radius, Vector& point) noexcept {
    const double length = point.norm();
    if (length <= radius) return;

    next_ = point / length;
    double multiplier = 0;  // ν, which only rises as the basis grows
    Index size = 0;
    while (size < metric.dim()) {
      const double remainder = extend(metric, size++);
      multiplier = solve_secular(size, radius / length, multiplier);
      const double error = multiplier * remainder * std::abs(solution_[size - 1]);
      if (!(error > kTolerance * radius / length)) break;
    }
    point.setZero();
    for (Index k = 0; k < size; ++k) point += solution_[k] * basis_.col(k);
    point *= radius / point.norm();
  }

 private:
  static constexpr double kTolerance = 10 * kRounding;
  static constexpr int kMostIterations = 100;  // a guard: a handful suffice

  // Makes next_ column k of the basis, and returns the length of what P·next_ has outside the basis.
  double extend(const Metric& metric, Index k) noexcept {
    basis_.col(k) = next_;
    diagonal_[k] = metric.measure(next_, probe_);
    metric.solve(probe_);
    next_ = probe_.solved;
    for (int sweep = 0; sweep < 2; ++sweep) {  // one sweep leaves rounding errors inside the basis
      for (Index i = k; i >= 0; --i) next_ -= basis_.col(i).dot(next_) * basis_.col(i);
    }
    off_diagonal_[k] = next_.norm();
    if (off_diagonal_[k] > 0) next_ /= off_diagonal_[k];
    return off_diagonal_[k];
  }

  // The ν at which v = (I + νT)⁻¹e₁ has length `target`. Newton's method on the concave, increasing
  // 1/|v| rises to it from the left without overshooting.
  double solve_secular(Index size, double target, double nu) noexcept {
    auto v = solution_.head(size);
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      for (Index k = 0; k < size; ++k) {  // I + νT = LDLᵀ, whose pivots are at least 1 but for rounding
        const double above = k ? square(nu * off_diagonal_[k - 1]) * inverse_pivots_[k - 1] : 0;
        inverse_pivots_[k] = 1 / std::max(1 + nu * diagonal_[k] - above, 1.0);
      }
      v.setUnit(0);
      solve_shifted(size, nu, solution_);
      const double length = v.norm();
      if (length <= target * (1 + kTolerance)) break;

      for (Index k = 0; k < size; ++k) {  // T·v
        scratch_[k] = diagonal_[k] * v[k] + (k ? off_diagonal_[k - 1] * v[k - 1] : 0) +
                      (k + 1 < size ? off_diagonal_[k] * v[k + 1] : 0);
      }
      solve_shifted(size, nu, scratch_);
      const double next = nu + (length / target - 1) * square(length) / v.dot(scratch_.head(size));
      if (!(next > nu && std::isfinite(next))) break;
      nu = next;
    }
    return nu;
  }

  // b = (I + νT)⁻¹b
  void solve_shifted(Index size, double nu, Vector& b) const noexcept {
    for (Index k = 1; k < size; ++k) b[k] -= nu * off_diagonal_[k - 1] * inverse_pivots_[k - 1] * b[k - 1];
    for (Index k = size - 1; k >= 0; --k) {
      b[k] = (b[k] - (k + 1 < size ? nu * off_diagonal_[k] * b[k + 1] : 0)) * inverse_pivots_[k];
    }
  }

  Matrix basis_;
  Vector next_;
  Vector diagonal_, off_diagonal_;  // of T, which is P in the basis
  Vector inverse_pivots_, solution_, scratch_;
  Probe probe_;
};

}  // namespace glb_fast::detail
