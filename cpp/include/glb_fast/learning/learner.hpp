// How an observation, or a change of options, moves a model.
#pragma once

#include <functional>

#include "glb_fast/learning/certified_step.hpp"
#include "glb_fast/learning/model.hpp"
#include "glb_fast/learning/softmax.hpp"

namespace glb_fast {

// Asked before each row of a batch is learned. If it says true, the batch ends there, with the rows so far
// learned and Code::interrupted.
using Interrupt = std::function<bool()>;

namespace detail {

inline Status check_feedback(const Model& model, const char* argument, double reward,
                             double weight) noexcept {
  GLB_FAST_TRY(check_reward(model.recipe.family, argument, reward));
  return check_non_negative("weight", weight);
}

// Brings the prior up to date with these rows, ages every ellipsoid, and counts the round.
inline Ellipsoid& begin_update(Model& model, Workspace& work, Rows rows, Index arm) noexcept {
  // Statistics of many rows move slowly, so later rounds look only now and then.
  constexpr std::int64_t kEarlyRounds = 256, kRoundsBetweenLooks = 16;
  const Recipe& recipe = model.recipe;
  if (!recipe.regularization) {
    bool due = model.rounds < kEarlyRounds || model.rounds % kRoundsBetweenLooks == 0;
    for (Index row = 0; row < rows.count(); ++row) {
      rows[row].copy_to(work.x.data());
      if (model.layout.intercept) work.x[model.layout.dim] = 1;
      due |= model.scales.observe(work.x.data());
    }
    if (due) {
      model.adaptation.follow(model.scales, model.noise.prior_weight(), model.forgetting, model.prior,
                              model.ellipsoids, work);
    }
  }
  if (model.forgetting.active()) {
    for (Ellipsoid& ellipsoid : model.ellipsoids) {
      model.forgetting.age(ellipsoid.metric, model.prior, work);
      ellipsoid.updates *= recipe.discount;
      ellipsoid.radius2 += (1 - recipe.discount) * (recipe.first_radius2() - ellipsoid.radius2);
    }
    model.forgetting.next_round();
  }
  ++model.rounds;
  model.ellipsoids[arm].updates += 1;
  return model.ellipsoids[arm];
}

// One checked reward of the ellipsoid `arm`.
inline void learn_reward(Model& model, Workspace& work, Rows row, Index arm, double reward,
                         double weight) noexcept {
  constexpr double kUnitLength2 =
      1 + 1e-6;  // the theorem assumes |x| ≤ 1, which float32 rows miss by rounding
  if (weight == 0) return;
  const Recipe& recipe = model.recipe;
  model.history.observe(row, arm, reward);
  Ellipsoid& ellipsoid = begin_update(model, work, row, arm);
  const Vector& x = model.encode(row, work.x);
  if (recipe.step == Step::certified) {
    model.alarms += certified_step(recipe, x, reward, weight, ellipsoid, work);
  } else {
    model.noise.observe(reward, omd_step(recipe, x, reward, weight, ellipsoid, work), recipe.discount);
    model.intact = model.intact && x.squaredNorm() <= kUnitLength2;
  }
  // More than one trial's worth is valid only if the reward is a mean of that many, which we cannot know.
  if (weight > (recipe.family == Family::gaussian ? 1 : recipe.dispersion)) model.intact = false;
}

// One checked outcome of the choice that these rows offer.
inline void learn_choice(Model& model, Workspace& work, Softmax& choice, Rows rows, Index outcome,
                         double weight) noexcept {
  if (weight == 0) return;
  model.history.observe(rows, 0, double(outcome));
  Ellipsoid& ellipsoid = begin_update(model, work, rows, 0);
  choice.describe(rows, model.layout.blocks());
  choice.step(model.recipe, outcome, weight, ellipsoid, work);
}

// A batch is all or nothing: check(row, weight) for every row, and only then apply(row, weight).
template <class Check, class Apply>
Status learn_batch(Index rows, const double* weights, const Interrupt& interrupt, Check&& check,
                   Apply&& apply) noexcept {
  for (Index row = 0; row < rows; ++row) {
    if (const Status status = check(row, weights ? weights[row] : 1); !status.ok()) return status.in_row(row);
  }
  for (Index row = 0; row < rows; ++row) {
    if (interrupt && interrupt())
      return Status{Code::interrupted, "the batch", "not be interrupted"}.in_row(row);
    apply(row, weights ? weights[row] : 1);
  }
  return {};
}

// Takes options that differ from the model's in epsilon, confidence_scale or half_life. Throws Refusal.
inline void retune(Model& model, Workspace& work, const Options& options) {
  Recipe recipe(options, model.layout);
  recipe.log_level = model.recipe.log_level;
  if (recipe.discount != model.recipe.discount) {
    const Forgetting forgetting(recipe);
    for (Ellipsoid& ellipsoid : model.ellipsoids)
      forgetting.take_over(model.forgetting, ellipsoid, model.prior, work);
    model.forgetting = forgetting;
  }
  model.options = options, model.recipe = recipe;
  model.intact = model.intact && recipe.proved;
}

}  // namespace detail
}  // namespace glb_fast
