// Deciding by known values and costs. An arm is worth value × mean − cost, at the end of its mean's range
// that favours it: the upper one, or the lower where its value is negative.
#pragma once

#include "glb_fast/common/call.hpp"

namespace glb_fast::detail {

// The scale of worth. It rises with the multiplier, whatever the value's sign.
struct Worth {
  Stakes stakes;
  Family link;

  double at(Index arm, double score) const noexcept {
    return stakes.value(arm) * mean(link, score) - stakes.cost(arm);
  }
  double operator()(const Contender& a, double multiplier) const noexcept {
    return at(a.arm, a.score(stakes.value(a.arm) < 0 ? -multiplier : multiplier));
  }
};

// Any model's arms, on that scale. Pruning compares logits, so every width is computed here.
template <class Arms>
struct StakedArms : Arms {
  StakedArms(const Arms& arms, Stakes stakes) noexcept : Arms(arms), scale{stakes, arms.link()} {}

  Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    GLB_FAST_TRY(Arms::shortlist(bonus, {Contest::kEveryArm, contest.least, contest.most}));
    level_the_valueless();
    if (contest.least == contest.most) return {};
    // These will be compared at many multipliers.
    Contenders& contenders = this->scratch.contenders;
    const double sure = just_under(scale(contenders.best(contest.least, 0, scale), contest.least));
    contenders.drop_if([&](const Contender& a) { return scale(a, contest.most) < sure; });
    return {};
  }

  Status draw(Random& random) const noexcept {
    GLB_FAST_TRY(Arms::draw(random));
    level_the_valueless();
    return {};
  }

  DrawnScores drawn_scores(const Contender& arm, Random& random) const noexcept {
    return Arms::drawn_scores(arm, random).unaryExpr([&](double score) { return scale.at(arm.arm, score); });
  }

  Worth scale;

 private:
  // Their means do not matter, and so must not break their ties.
  void level_the_valueless() const noexcept {
    for (Contender& a : this->scratch.contenders) {
      if (scale.stakes.value(a.arm) == 0) a.mean = a.bonus = 0;
    }
  }
};

template <class Call, class Decide>
[[gnu::noinline]] Status with_staked_arms(const Call& call, Stakes stakes, Decide&& decide) noexcept {
  return with_arms(call, [&](const auto& arms) {
    GLB_FAST_TRY(stakes.check(arms.count()));
    return decide(StakedArms(arms, stakes));
  });
}

}  // namespace glb_fast::detail
