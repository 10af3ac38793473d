// A deciding call on any model. The model's with_arms(call, decide) opens it, and hands `decide` its arms: a
// class derived from the call that answers the policy's questions.
//
//   shortlist(bonus, contest)   fill the contenders with at least the allowed arms that may win
//
// If its kDares is set, one decision in sixteen asks for Bonus::bold.
//
// And if its kDraws says that it serves Thompson sampling:
//
//   draw(places, random)        the same, by the arms' means under one draw of θ
//   draw_many(random)           draw θ for every lane, and then
//   prefetch(arm)               ask for the memory that the next will read
//   drawn_scores(arm, random)   give one contender's means under those draws
#pragma once

#include "glb_fast/common/chances.hpp"
#include "glb_fast/common/contenders.hpp"
#include "glb_fast/common/engine.hpp"
#include "glb_fast/common/exploration.hpp"

namespace glb_fast::detail {

// The buffers that the policy works in.
class PolicyScratch : public AnyScratch {
 public:
  using AnyScratch::AnyScratch;

  Contenders contenders;
  Contenders bold_contenders;  // with room only if the model dares
  Chances chances;
  std::vector<std::uint8_t> placed;  // a mask of the arms in a slate, which is all 0 between calls
  // Of each candidate among the candidates. The entries of other rows are left over from earlier calls.
  std::vector<std::uint32_t> places;

 protected:
  void grow(Index arms) override {
    contenders.reserve(arms);
    chances.reserve(arms);
    placed.resize(arms);
    places.resize(arms);
  }
};

template <class SomeModel, class SomeScratch, class SomeInput>
struct CallOn {
  using Model = SomeModel;
  using Scratch = SomeScratch;
  using Input = SomeInput;

  const Model& model;
  Scratch& scratch;
  const Input& input;
  Mask mask;
  bool chooses = true;  // and so needs an arm that is allowed

  Index count() const noexcept { return model.count_arms(input); }
  Allowed allowed() const noexcept { return {count(), mask, input.present, input.candidates}; }

  // An output has a number for each arm, or for each candidate.
  Index outputs() const noexcept { return input.candidates ? input.candidates.count : count(); }
  Index output_of(Index arm) const noexcept { return input.candidates ? scratch.places[arm] : arm; }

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
    return allowed().is_every_arm() ? Status{} : check_allowed();
  }

 private:
  [[gnu::noinline]] Status check_allowed() const noexcept {
    const Candidates& candidates = input.candidates;
    if (candidates) GLB_FAST_TRY(check(candidates.count > 0, "rows", "hold at least one row"));
    const Index arms = count();
    for (Index n = 0; candidates && n < candidates.count; ++n) {
      const Index row = candidates.rows[n];
      GLB_FAST_TRY(check_position("each of rows", row, arms, Code::unknown_arm));
      const Index earlier = scratch.places[row];
      if (earlier < n && candidates.rows[earlier] == row)
        return {Code::invalid_value, "rows", "not hold a row twice", double(row)};
      scratch.places[row] = std::uint32_t(n);
    }
    if (!chooses || allowed().any()) return {};
    if (!input.present) return {Code::invalid_value, "mask", "allow at least one arm"};
    return {Code::invalid_value, "the call", "allow at least one arm that has not been removed"};
  }
};

}  // namespace glb_fast::detail
