// A wild value that gets in, as a column's first or in a long run of them, pins its coefficient near 0. It
// shows later, when all the column's values fall far short of its scale. Then the coefficient is set free.
#pragma once

#include "glb_fast/dense/model.hpp"

namespace glb_fast::detail {

// The waits grow with the rounds, to between a sixteenth and an eighth of them. So a column that is large
// now and then is soon left alone.
inline bool is_time_to_review(std::int64_t rounds) noexcept {
  std::int64_t wait = 32;
  while (wait <= rounds / 16) wait *= 2;
  return rounds % wait == 0;
}

// After its scale has shrunk. θⱼ moves against a constant column, if need be, so that the usual row's logit
// stays as well known as it was.
[[gnu::noinline]] inline void revive(DenseModel& model, Index j, Workspace& work) noexcept {
  Prior& target = model.adaptation.target;
  Prior& chosen = model.adaptation.chosen;
  model.choose_prior_into(chosen, model.events(), model.fitted_variance());
  const Index width = target.width();
  Index constant = 0;
  while (constant < width && !(model.scales.squares[constant] == 0 && chosen.anchors(constant, 0) != 0))
    ++constant;
  const bool offsets = !model.recipe.centres && constant < width;
  target.precisions[j] = chosen.precisions[j];
  target.anchors(j, 0) = offsets ? chosen.anchors(j, 0) : 0;
  for (Ellipsoid& ellipsoid : model.ellipsoids) {
    Prior& prior = ellipsoid.prior;
    for (Index first = 0; first < prior.size(); first += width) {
      prior.precisions[first + j] = target.precisions[j];
      prior.anchors(j, first / width) = target.anchors(j, 0);
      work.direction.setUnit(first + j);
      if (offsets) {
        work.direction[first + constant] = -chosen.anchors(j, 0) / chosen.anchors(constant, 0);
        prior.precisions[first + constant] =
            std::min(prior.precisions[first + constant], chosen.precisions[constant]);
      }
      // Half, so that H holds at least the prior that it is said to, however a softmax's blocks are tied.
      ellipsoid.metric.widen(work.direction, 0.5 / model.forgetting.held(prior, first + j));
    }
    ellipsoid.lags = true;
  }
  model.identity = {};  // widths have grown
}

}  // namespace glb_fast::detail
