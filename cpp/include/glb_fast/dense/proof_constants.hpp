// The constants that the two proofs call for. docs/maths.md has the symbols.
#pragma once

#include "glb_fast/numerics/family.hpp"

namespace glb_fast::detail {

struct ProofConstants {
  Family family;
  double dim;         // d
  double norm_bound;  // S
  double dispersion;  // g

  // R, the bound on |μ″|/μ′.
  double concordance() const noexcept { return family == Family::gaussian ? 0 : 1; }
  // L/g, with L the largest μ′ on [−S, S].
  double largest_curvature() const noexcept {
    return largest_slope(family, -norm_bound, norm_bound) / dispersion;
  }

  // η = 1 + RS
  double theorem_step_size() const noexcept { return 1 + concordance() * norm_bound; }

  // λ = max(14dηR², 6ηRS·L/g), and at least 1, since Gaussian rewards would give 0.
  double theorem_regularization(double eta) const noexcept {
    const double scale = eta * concordance();
    return std::max({14 * dim * scale, 6 * scale * norm_bound * largest_curvature(), 1.0});
  }

  // β² = 4λS² + 2η·ln(1/δ) + d(6η² + η)·ln(1 + Lt/(λg))
  double theorem_radius2(double eta, double lambda, double log_level, double updates) const noexcept {
    return 4 * lambda * square(norm_bound) + 2 * eta * log_level +
           dim * (6 * square(eta) + eta) * std::log1p(largest_curvature() * updates / lambda);
  }

  // The certified β² before any data: λS² + 2ln(1/δ).
  double certified_radius2(double lambda, double log_level) const noexcept {
    return lambda * square(norm_bound) + 2 * log_level;
  }
};

}  // namespace glb_fast::detail
