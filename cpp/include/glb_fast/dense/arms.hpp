// The arms of one call, as a dense model scores them: see common/call.hpp.
#pragma once

#include "glb_fast/dense/ellipsoid_arms.hpp"
#include "glb_fast/dense/row_arms.hpp"
#include "glb_fast/dense/softmax_arms.hpp"

namespace glb_fast::detail {

// Opens the call, and returns decide(its arms).
template <class Decide>
EIGEN_ALWAYS_INLINE Status with_arms(const DenseCall& call, Decide&& decide) noexcept {
  GLB_FAST_TRY(call.check_arms());
  switch (call.model.recipe.scoring) {
    case Scoring::per_arm:
      return decide(EllipsoidArms{call});
    case Scoring::softmax:
      return decide(SoftmaxArms{call});
    default:
      return decide(RowArms{call});
  }
}

}  // namespace glb_fast::detail
