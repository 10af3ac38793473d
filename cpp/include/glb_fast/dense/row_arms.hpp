// Rows of features under one ellipsoid, as the arms of a call. It picks the quickest way to read them.
#pragma once

#include "glb_fast/dense/call.hpp"

namespace glb_fast::detail {

struct RowArms : DenseCall {
  GLB_FAST_ROUND Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    const Ellipsoid& ellipsoid = model.ellipsoids[0];
    const std::int64_t widths_before = scratch.scorer->tools.computed;
    GLB_FAST_TRY(
        list({ellipsoid.centre, ellipsoid.metric, model.radius(bonus), model.neglect(bonus)}, contest));
    scratch.tighten(0, scratch.scorer->tools.bound, ellipsoid.metric);
    scratch.go_on_tightening(model, scratch.scorer->tools.computed - widths_before);
    if (bonus == Bonus::confidence && model.has_own_noises()) apply_own_noises();
    return {};
  }

  [[gnu::noinline]] Status draw(Index places, Random& random) const noexcept {
    return list({draw_theta(model, random, scratch.work.previous), model.ellipsoids[0].metric, 0, {}},
                {places});
  }

  void draw_many(Random& random) const noexcept { draw_thetas(model, random, scratch); }
  DrawnScores drawn_scores(const Contender& arm, Random&) const noexcept {
    return drawn_logits(*this, arm.arm);
  }

  bool is_raw = true;  // and not differences of rows

 private:
  Status list(const ScoreRule& rule, const Contest& contest) const noexcept {
    GLB_FAST_TRY(input.check_dim("arms", model.layout.dim));
    scratch.contenders.start(contest);
    const bool has_sentinels = is_raw && model.raw.may_have_sentinels();
    const bool is_scattered = input.candidates || input.present || input.context;
    if (has_sentinels || is_scattered || CatalogueSearch::suits(input, contest))
      return list_in_batches({input, has_sentinels ? &model.raw : nullptr, rule}, is_scattered);
    return list_in_place(rule, mask);
  }

  Status list_in_place(const ScoreRule& rule, Mask allowed) const noexcept {
    return scratch.scorer->shortlist(rule, input, allowed, scratch.work, scratch.contenders);
  }

  [[gnu::noinline]] Status list_in_batches(const ArmReading& reading, bool is_scattered) const noexcept {
    const ScoreRule& rule = reading.rule;
    const Contest& contest = scratch.contenders.contest();
    WidthTools& tools = scratch.scorer->tools;
    SearchSpace& space = *scratch.search;
    const Allowed arms = allowed();
    const bool searches = CatalogueSearch::suits(input, contest);
    if (searches && rule.radius > 0)
      scratch.tighten_for(input.candidates ? input.candidates.count : count(), model);
    // A context changes the widths, and a draw of θ needs none.
    const bool is_estimate = &rule.theta == &model.ellipsoids[0].centre;
    const bool remembers = searches && !input.context && is_estimate;
    CatalogueMemory* const memory = remembers ? &space.memory_of(*input.catalogue(), rule.metric) : nullptr;
    BatchScorer batch(reading, tools, scratch.batch, memory, scratch.contenders);

    if (searches && space.screen.prepare(reading, contest.most * rule.radius, tools.bound, scratch.work)) {
      CatalogueSearch(rule, arms, space, memory, batch, scratch.contenders).run();
      return batch.status();
    }
    if (is_scattered) {
      GLB_FAST_TRY(input.check_offered("arms", input.dim()));
      arms.for_each([&](Index arm) { batch.add(arm); });
      batch.flush();
      return batch.status();
    }

    // Only the rows that hold sentinels need to be copied.
    std::uint8_t* const others = scratch.without_sentinels.data();
    for (Index arm = 0; arm < count(); ++arm) others[arm] = arms.passes(arm);
    const auto take = [&](Index arm) {
      if (std::exchange(others[arm], false)) batch.add(arm);
    };
    if (reading.columns) reading.columns->find_sentinels(input, take);
    batch.flush();
    GLB_FAST_TRY(batch.status());
    return list_in_place(rule, others);
  }

  [[gnu::noinline]] void apply_own_noises() const noexcept {
    for (Contender& arm : scratch.contenders) {
      encode(arm.arm);
      apply_own_noise(*this, 0, arm);
    }
  }
};

}  // namespace glb_fast::detail
