// The prior's share of the metric: H = Σ precisionⱼ·uⱼuⱼᵀ + data.
//
// Each uⱼ is a coordinate axis, except that a centred intercept's is (anchor, 1): the prior speaks of the
// logit at a typical context. One term changes by one rank-one update, in O(d²).
#pragma once

#include "glb_fast/learning/ellipsoid.hpp"
#include "glb_fast/learning/recipe.hpp"

namespace glb_fast::detail {

struct Prior {
  static constexpr double kIntercept = 0.3;

  Prior(const Recipe& recipe, const Layout& layout)
      : centred(recipe.centres),
        precisions(Vector::Constant(layout.coefficients(), recipe.regularization.value_or(1))),
        anchor(Vector::Zero(layout.dim + (layout.intercept && !centred))) {
    if (centred) precisions[anchor.size()] = kIntercept;
  }

  // Writes uⱼ.
  const Vector& direction(Index j, Vector& out) const noexcept {
    out.setZero();
    if (centred && j == anchor.size()) out.head(j) = anchor;
    out[j] = 1;
    return out;
  }

  // A matrix whose rows r give the prior's precision as Σrrᵀ.
  Matrix root() const {
    Matrix root = precisions.cwiseSqrt().asDiagonal();
    if (const Index last = anchor.size(); centred) root.row(last).head(last) = root(last, last) * anchor;
    return root;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.positives(precisions.data(), precisions.size());
    archive.numbers(anchor.data(), anchor.size());
  }

  bool centred;
  Vector precisions, anchor;
};

}  // namespace glb_fast::detail
