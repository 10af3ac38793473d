// A deciding call on any model. The model's with_arms(call, decide) opens it, and hands `decide` its arms: a
// class derived from the call that answers the policy's questions.
//
//   shortlist(bonus, contest)   fill the contenders with at least the allowed arms that may win
//
// If its kDares is set, one decision in sixteen asks for Bonus::bold.
//
// And if its kDraws says that it serves Thompson sampling:
//
//   draw(random)                fill them with the allowed arms' means under one draw of θ
//   draw_many(random)           draw θ for every lane, and then
//   drawn_scores(arm, random)   give one contender's means under those draws
#pragma once

#include "glb_fast/common/contenders.hpp"
#include "glb_fast/common/engine.hpp"
#include "glb_fast/common/exploration.hpp"

namespace glb_fast::detail {

// The buffers that the policy works in.
class PolicyScratch : public AnyScratch {
 public:
  using AnyScratch::AnyScratch;

  Contenders contenders;
  Vector per_arm;                      // a number for each
  std::vector<std::uint8_t> unplaced;  // a mask of those not yet in a slate

 protected:
  void grow(Index arms) override {
    contenders.reserve(arms);
    per_arm = Vector(arms);
    unplaced.resize(arms);
  }
};

template <class SomeModel, class SomeScratch, class SomeInput>
struct CallOn {
  using Model = SomeModel;
  using Scratch = SomeScratch;
  using Input = SomeInput;

  const Model& model;
  Scratch& scratch;
  Input input;
  Mask mask;

  static constexpr PlainScale scale{};

  Index count() const noexcept { return model.count_arms(input); }
  // What turns a score into a mean reward.
  Family link() const noexcept { return model.options.family; }

  // Comes before any scoring, which checks the features as it reads them.
  EIGEN_ALWAYS_INLINE Status check_arms() const noexcept {
    const Index arms = count();
    GLB_FAST_TRY(check(arms > 0, "arms", "hold at least one arm"));
    if (arms > scratch.capacity()) {
      return {Code::over_limit, "the number of arms", "be within the reserved", double(arms),
              double(scratch.capacity())};
    }
    return check(count_allowed(mask, arms) > 0, "mask", "allow at least one arm");
  }
};

}  // namespace glb_fast::detail
