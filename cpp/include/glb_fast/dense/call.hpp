// A deciding call on a dense model, and what its kinds of arms have in common: see common/call.hpp.
#pragma once

#include "glb_fast/dense/scratch.hpp"

namespace glb_fast::detail {

struct DenseCall : CallOn<DenseModel, DenseScratch, Offer> {
  static constexpr bool kDraws = true;
  static constexpr bool kDares = false;

  EIGEN_ALWAYS_INLINE Status check_arms() const noexcept {
    GLB_FAST_TRY(CallOn::check_arms());
    return input.context ? check_context() : Status{};
  }

  [[gnu::noinline]] Status check_context() const noexcept {
    GLB_FAST_TRY(
        check(model.kind == Kind::shared, "a context that multiplies the arms", "be given to a GLBOMD"));
    return Rows(input.context, 1, model.layout.dim).check("context", model.layout.dim);
  }

  [[gnu::always_inline]] void prefetch(Index arm) const noexcept {
    if (model.recipe.scoring != Scoring::per_arm) input[arm].prefetch();
  }

  // Writes an arm to work.x, as the ellipsoid sees it.
  const Vector& encode(Index arm) const noexcept {
    if (!input.context) return model.encode(input[arm], scratch.work);
    auto product = scratch.batch.col(0);
    input[arm].copy_to(product.data());
    product.array() *= Eigen::ArrayXd::Map(input.context, input.dim());
    return model.encode({product.data(), 1, input.dim()}, scratch.work);
  }
};

// A draw from N(θ, β²H⁻¹), for a model with one ellipsoid.
inline const Vector& draw_theta(const DenseModel& model, Random& random, Vector& out) noexcept {
  model.ellipsoids[0].metric.draw(random, out);
  return out = model.ellipsoids[0].centre + model.radius(Bonus::exploring) * out;
}

inline void draw_thetas(const DenseModel& model, Random& random, DenseScratch& scratch) noexcept {
  for (auto lane : scratch.draws.rowwise()) {
    lane = draw_theta(model, random, scratch.work.direction).head(lane.size()).transpose();
  }
}

// xᵀθ for each draw, over the coefficients from `first` on.
[[gnu::flatten]] inline DrawnScores drawn_logits(Rows x, const Draws& draws, Index first = 0) noexcept {
  return x.visit([&](const auto* data) {
    DrawnScores logits = DrawnScores::Zero();
    for (Index j = 0; j < x.dim(); ++j) logits += double(data[j]) * draws.col(first + j);
    return logits;
  });
}

// The same for an arm of a call.
inline DrawnScores drawn_logits(const DenseCall& call, Index arm, Index first = 0) noexcept {
  if (!call.model.raw.may_have_sentinels() && !call.input.context)
    return drawn_logits(call.input[arm], call.scratch.draws, first);
  const Vector& x = call.encode(arm);
  return drawn_logits(Rows(x.data(), 1, call.input.dim()), call.scratch.draws, first);
}

// Gives an interval at the row in work.x the noise of the rows like it.
inline void apply_own_noise(const DenseCall& call, Index ellipsoid, Contender& arm) noexcept {
  arm.bonus *= std::sqrt(call.model.relative_noise(ellipsoid, call.scratch.work));
}

}  // namespace glb_fast::detail
