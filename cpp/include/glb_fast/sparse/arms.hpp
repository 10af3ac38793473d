// A request's actions, as the arms of a decision: see common/call.hpp. Their logits are summed once, as the
// call opens, so a slate costs little more than one choice.
#pragma once

#include "glb_fast/sparse/scoring.hpp"

namespace glb_fast::detail {

struct SparseCall : CallOn<SparseModel, SparseScratch, Request> {
  static constexpr bool kDraws = false;
};

struct RecordArms : SparseCall {
  Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    const Estimate* const actions = scratch.work.actions.data();
    const double radius2 = square(model.radius(bonus));
    const auto by_mean = [](const Estimate& a, const Estimate& b) { return a.mean < b.mean; };
    const double settled = kVarianceRatio * std::max_element(actions, actions + count(), by_mean)->variance;
    scratch.contenders.start(contest);
    for (Index arm = 0; arm < count(); ++arm) {
      if (!allowed(mask, arm)) continue;
      const auto [mean, own] = actions[arm];
      // What the actions share is no reason to try one of them. Before any data, neither are their fields.
      const double variance = bonus == Bonus::confidence ? own + scratch.work.sums[0].variance
                              : model.rounds == 0        ? 1
                                                         : own * neglect(own, settled);
      if (scratch.contenders.could_win_by_square(mean, radius2 * variance))
        scratch.contenders.add(arm, mean, std::sqrt(radius2 * variance));
    }
    return {};
  }

 private:
  // The small radius relies on requests to differ. Where they do not, the action of highest mean soon is
  // known far better than the others. Past this ratio their β² grows as its root, so that a worse action's
  // plays grow as the cube root of the rounds, and none is given up for good.
  static constexpr double kVarianceRatio = 3;

  static double neglect(double variance, double settled) noexcept {
    return variance > settled && settled > kNegligibleVariance ? std::sqrt(variance / settled) : 1;
  }
};

template <class Decide>
Status with_arms(const SparseCall& call, Decide&& decide) noexcept {
  GLB_FAST_TRY(check_count("the number of actions", call.count(), 1, limits::kActions));
  GLB_FAST_TRY(call.check_arms());
  GLB_FAST_TRY(RecordScoring(call.model, call.scratch.work).score(call.input));
  return decide(RecordArms{call});
}

}  // namespace glb_fast::detail
