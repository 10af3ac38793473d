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
  GLB_FAST_ROUND Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    RecordWork& work = scratch.work;
    if (bonus == Bonus::bold) RecordScoring(model, input, work).score_boldly();
    const Estimate* const actions = (bonus == Bonus::bold ? work.bold_actions : work.actions).data();
    const double radius2 = square(model.radius(bonus));
    const bool explores = bonus == Bonus::exploring || bonus == Bonus::bold;
    // What is added to β², in units of it
    const double median2 = square(model.recipe.exploration.median());
    const double few = 1 / work.pairs_each;
    const Neglect neglect = explores ? model.played.rule(practical::kRecordGain + few, median2) : Neglect();
    const double least = explores ? 1 + practical::kFewPairs * few / median2 : 1;
    // What the actions share is no reason to try one of them. Before any data, neither are their fields.
    const double own_share = explores && model.rounds == 0 ? 0 : 1;
    const double added = !explores ? work.sums[0].variance : 1 - own_share;
    const double most2 = radius2 * (least + neglect.bound(1));
    Contenders& contenders = scratch.contenders;
    contenders.start(contest);
    allowed().for_each([&](Index arm) {
      const double mean = actions[arm].mean;
      const double variance = own_share * actions[arm].variance + added;
      if (!contenders.could_win_by_square(arm, mean, most2 * variance)) return;
      if (contenders.could_win_by_square(arm, mean, radius2 * variance * (least + neglect.bound(variance))))
        contenders.add(arm, mean, std::sqrt(radius2 * variance * (least + neglect(variance))));
    });
    if (bonus != Bonus::confidence || !model.noise.is_estimated) return {};
    for (Contender& arm : scratch.contenders)
      arm.bonus *= std::sqrt(RecordScoring(model, input, work).relative_noise(arm.arm));
    return {};
  }
};

template <class Decide>
Status with_arms(const SparseCall& call, Decide&& decide) noexcept {
  GLB_FAST_TRY(check_count("the number of actions", call.count(), 1, limits::kActions));
  GLB_FAST_TRY(call.check_arms());
  GLB_FAST_TRY(RecordScoring(call.model, call.input, call.scratch.work).score(call.scratch));
  return decide(RecordArms{call});
}

}  // namespace glb_fast::detail
