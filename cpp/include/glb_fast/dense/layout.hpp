// The shape of what a dense model estimates.
#pragma once

#include "glb_fast/common/options.hpp"

namespace glb_fast {

struct Layout {
  Kind kind = Kind::shared;
  Index dim = 0;           // features in a row
  Index models = 1;        // ellipsoids at the start: one, or one for each arm
  Index outcomes = 0;      // of a softmax, besides the one with logit 0
  bool intercept = false;  // a constant feature after the others
  Index landmarks = 0;     // of a contextual bandit, each of which gives a feature

  // An ellipsoid's features are a row's own, then the landmarks', then the intercept. Beside landmarks, a
  // very wide row's own would set the cost, and are left out.
  Index linear() const noexcept { return landmarks > 0 && dim > 2 * landmarks ? 0 : dim; }
  Index slopes() const noexcept { return linear() + landmarks; }

  // A multinomial θ has a block of dim coefficients for each outcome.
  Index blocks() const noexcept { return kind == Kind::multinomial ? outcomes : 1; }
  Index width() const noexcept { return slopes() + intercept; }
  Index coefficients() const noexcept { return width() * blocks(); }

  std::int64_t state_bytes() const noexcept {
    const Index size = detail::padded(coefficients());
    return std::int64_t(sizeof(double)) * (models * size * size + landmarks * (2 * dim + landmarks));
  }

  // Whether they differ at most in the number of models.
  bool is_like(const Layout& other) const noexcept {
    return kind == other.kind && dim == other.dim && outcomes == other.outcomes &&
           intercept == other.intercept && landmarks == other.landmarks;
  }

  Status validate() const noexcept {
    // With an intercept alone, a contextual bandit is a plain A/B test.
    GLB_FAST_TRY(check(dim != 0 || kind != Kind::contextual || (intercept && landmarks == 0), "dim",
                       "be at least 1 with landmarks, or without an intercept", 0));
    GLB_FAST_TRY(check_count("dim", dim, intercept ? 0 : 1, limits::kDim));
    GLB_FAST_TRY(check_count("landmarks", landmarks, 0, limits::kLandmarks));
    GLB_FAST_TRY(check(landmarks == 0 || kind == Kind::contextual, "landmarks",
                       "be left out but for a contextual bandit"));
    GLB_FAST_TRY(check_count("the number of arms", models, 1, limits::kContextualArms));
    if (kind == Kind::assortment) GLB_FAST_TRY(check_count("size", outcomes, 1, limits::kOutcomes));
    if (kind == Kind::multinomial) {
      GLB_FAST_TRY(check_count("the number of payoffs", outcomes + 1, 2, limits::kOutcomes));
      GLB_FAST_TRY(check_count("dim * (the number of payoffs - 1)", coefficients(), 1, limits::kDim));
    }
    return check_count("the state in bytes (8 * arms * dim^2)", state_bytes(), 0, limits::kStateBytes);
  }
};

}  // namespace glb_fast
