// A request's actions, as the arms of a decision: see common/call.hpp. Their logits are summed once, as the
// call opens, so a slate costs little more than one choice.
#pragma once

#include "glb_fast/sparse/scoring.hpp"

namespace glb_fast::detail {

struct SparseCall : CallOn<SparseModel, SparseScratch, Request> {
  static constexpr bool kDraws = false;
  static constexpr bool kDares = true;
};

struct RecordArms : SparseCall {
  Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    RecordWork& work = scratch.work;
    if (bonus == Bonus::bold) RecordScoring(model, work).score_boldly(input.actions);
    const Estimate* const actions = (bonus == Bonus::bold ? work.bold_actions : work.actions).data();
    const double radius2 = square(model.radius(bonus));
    const bool explores = bonus == Bonus::exploring || bonus == Bonus::bold;
    // What is added to β², in units of it
    const double median2 = square(model.recipe.exploration.median());
    const double few = 1 / work.pairs_each;
    const Neglect neglect = explores ? model.played.rule(practical::kRecordGain + few, median2) : Neglect();
    const double least = explores ? 1 + practical::kFewPairs * few / median2 : 1;
    scratch.contenders.start(contest);
    for (Index arm = 0; arm < count(); ++arm) {
      if (!allowed(mask, arm)) continue;
      // What the actions share is no reason to try one of them. Before any data, neither are their fields.
      const auto [mean, own] = actions[arm];
      const double variance = !explores ? own + work.sums[0].variance : model.rounds == 0 ? 1 : own;
      if (scratch.contenders.could_win_by_square(mean,
                                                 radius2 * variance * (least + neglect.bound(variance))))
        scratch.contenders.add(arm, mean, std::sqrt(radius2 * variance * (least + neglect(variance))));
    }
    if (bonus != Bonus::confidence || !model.noise.is_estimated) return {};
    for (Contender& arm : scratch.contenders)
      arm.bonus *= std::sqrt(RecordScoring(model, work).relative_noise(input.actions, arm.arm));
    return {};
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
