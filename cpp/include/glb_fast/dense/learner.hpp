// How an observation, or a change of options, moves a model.
#pragma once

#include "glb_fast/dense/certified_step.hpp"
#include "glb_fast/dense/omd_step.hpp"
#include "glb_fast/dense/reopening.hpp"
#include "glb_fast/dense/softmax.hpp"

namespace glb_fast::detail {

inline void reschedule(DenseModel& model, Workspace& work, const Forgetting& forgetting) noexcept {
  for (Ellipsoid& ellipsoid : model.ellipsoids) forgetting.take_over(model.forgetting, ellipsoid, work);
  model.forgetting = forgetting;
}

class Learning {
 public:
  Learning(DenseModel& model, Workspace& work, Softmax& choice) noexcept
      : model_(model), recipe_(model.recipe), work_(work), choice_(choice) {}

  // One checked observation. Its feedback is a reward, or a softmax's outcome.
  GLB_FAST_ROUND void learn(const Observation& observation) noexcept {
    if (observation.weight == 0) return;
    model_.history.observe(observation.rows, observation.arm, observation.feedback);
    model_.noise.observe_reward(observation.feedback, recipe_.discount);
    played_variance_ = 0;
    ++model_.rounds;
    ++model_.ellipsoids[observation.arm].count;
    if (model_.opening.is_open()) {
      learn_in_opening(observation);
    } else {
      const bool looks = model_.rounds % practical::kRoundsBetweenLooks == 0 ||
                         !model_.raw.are_within_reach(observation.rows);
      if (looks) measure(observation.rows, true);
      apply(observation, looks);
    }
    model_.played.observe(played_variance_, model_.rounds, model_.noise);
  }

  // Learns each arm's totals at the landmarks afresh, after their features have changed.
  void relearn_totals() noexcept {
    for (Ellipsoid& ellipsoid : model_.ellipsoids) {
      const double updates = ellipsoid.updates;
      model_.clear(ellipsoid);
      ellipsoid.updates = updates;
    }
    for (Index landmark = 0; landmark < model_.landmarks.size(); ++landmark) {
      const Vector& x = model_.encode(model_.landmarks.context(landmark), work_);
      for (Ellipsoid& ellipsoid : model_.ellipsoids) {
        const double weight = ellipsoid.totals(0, landmark);
        if (weight > 0) step_on_reward(x, ellipsoid.totals(1, landmark) / weight, weight, ellipsoid);
      }
    }
    model_.identity = {};
  }

 private:
  // Unless it `follows`, the prior is about to be chosen afresh.
  [[gnu::noinline]] void measure(Rows rows, bool follows) noexcept {
    for (Index row = 0; row < rows.count(); ++row) {
      model_.raw.measure(rows[row], [&](Index j, double centre, double spread) {
        if (follows) Reopening(model_, work_).follow_column(j, centre, spread);
      });
    }
  }

  [[gnu::noinline]] void learn_in_opening(const Observation& latest) noexcept {
    Opening& opening = model_.opening;
    opening.keep(latest);
    const bool replays = is_milestone(opening.size()) || opening.is_full();
    measure(latest.rows, !replays);
    // Landmarks are known by their very numbers.
    if (model_.layout.landmarks == 0) opening.blur(model_.raw, replays ? 0 : opening.size() - 1);
    if (!replays) return apply(latest, true);

    model_.restart();
    model_.noise.forget_steps();
    model_.raw.forget_far_values();
    model_.changes = 0;
    for (Ellipsoid& ellipsoid : model_.ellipsoids) ellipsoid.totals.setZero();
    for (Index n = 0; n < opening.size(); ++n)
      apply(opening[n], !model_.raw.are_within_reach(opening[n].rows));
    if (opening.is_full()) opening.close();
  }

  GLB_FAST_ROUND void apply(const Observation& observation, bool may_be_far) noexcept {
    if (model_.forgetting.active()) age();
    Ellipsoid& ellipsoid = model_.ellipsoids[observation.arm];
    ellipsoid.updates += 1;
    if (may_be_far && !model_.raw.judge(observation.rows)) return;
    if (!model_.landmarks.is_full()) add_to_totals(observation, ellipsoid);
    // A choice between one outcome and none is a click.
    const bool is_click =
        recipe_.step == Step::conjugate && observation.rows.count() * model_.layout.blocks() == 1;
    const LogitStep step =
        model_.layout.outcomes > 0 && !is_click
            ? step_on_choice(observation, ellipsoid)
            : step_on_reward(encode(observation.rows), observation.feedback, observation.weight, ellipsoid);
    if (model_.noise.is_estimated) model_.noise.observe_step(step, recipe_.discount);
    if (!recipe_.regularization && step.shift != 0) watch(step, ellipsoid);
  }

  // Of the step along work.x.
  void watch(const LogitStep& step, Ellipsoid& ellipsoid) noexcept {
    model_.units.standardise(work_.x, model_.layout.blocks(), work_.direction);
    const bool surprised = ellipsoid.watch.observe(work_.direction, step, model_.noise, recipe_.discount);
    if (surprised && model_.options.follows_change()) Reopening(model_, work_).follow_surprise(ellipsoid);
  }

  // A duel has two rows, and is learned as their difference.
  const Vector& encode(Rows rows) noexcept {
    return recipe_.scores_differences ? model_.encode_difference(rows[0], rows[1], work_)
                                      : model_.encode(rows, work_);
  }

  [[gnu::noinline]] void add_to_totals(const Observation& observation, Ellipsoid& ellipsoid) noexcept {
    const Index landmark = model_.landmarks.find(observation.rows);
    if (landmark < model_.landmarks.size())
      ellipsoid.totals.col(landmark) += observation.weight * Eigen::Vector2d(1, observation.feedback);
  }

  [[gnu::noinline]] void age() noexcept {
    Forgetting& forgetting = model_.forgetting;
    if (!forgetting.count_update()) return;
    const double discount = forgetting.discount();
    for (Ellipsoid& ellipsoid : model_.ellipsoids) {
      forgetting.age(ellipsoid, work_);
      ellipsoid.updates *= discount;
      if (!model_.landmarks.is_full()) ellipsoid.totals *= discount;
      ellipsoid.radius2 += (1 - discount) * (recipe_.first_radius2() - ellipsoid.radius2);
    }
    forgetting.next_turn();
    const Index stride = Forgetting::stride_for(recipe_, model_.layout.models);
    if (stride != forgetting.stride()) reschedule(model_, work_, Forgetting(recipe_, stride));
  }

  LogitStep step_on_reward(const Vector& x, double reward, double weight, Ellipsoid& ellipsoid) noexcept {
    // The theorem assumes |x| ≤ 1, which float32 rows miss by rounding.
    constexpr double kUnitLength2 = 1 + 1e-6;
    if (recipe_.family != Family::gaussian)
      ellipsoid.events.add({reward, recipe_.family == Family::logistic ? 1 - reward : 1}, weight);
    if (recipe_.step == Step::conjugate)
      return step_along(x, dot(x, ellipsoid.centre), reward, weight, ellipsoid);

    // More than one trial's worth is valid only if the reward is a mean of that many, which we cannot know.
    if (weight > (recipe_.family == Family::gaussian ? 1 : recipe_.dispersion)) model_.intact = false;
    if (recipe_.step == Step::certified) {
      model_.alarms += certified_step(recipe_, x, reward, weight, ellipsoid, work_);
      return {};
    }
    model_.intact = model_.intact && x.squaredNorm() <= kUnitLength2;
    const LogitStep step = omd_step(recipe_, x, reward, weight, ellipsoid, work_);
    played_variance_ = work_.probe.variance;
    return step;
  }

  [[gnu::noinline]] LogitStep step_on_choice(const Observation& observation, Ellipsoid& ellipsoid) noexcept {
    const auto outcome = Index(observation.feedback);
    if (observation.rows.count() == 0) return {};  // nothing else could have happened
    choice_.describe(observation.rows, model_.layout.blocks(), model_.raw);
    ellipsoid.events.add({double(outcome > 0), double(outcome == 0)}, observation.weight);
    const double logit = choice_.against_the_rest(ellipsoid.centre, outcome, work_.x);
    if (recipe_.step == Step::conjugate) return step_along(work_.x, logit, 1, observation.weight, ellipsoid);
    if (recipe_.draws_radius) played_variance_ = ellipsoid.metric.measure(work_.x, work_.probe);
    choice_.step(recipe_, outcome, observation.weight, ellipsoid, work_);
    return {};
  }

  // The conjugate step of a logit that moves with θ as xᵀθ does:
  //
  //   θ += shift·H⁻¹x/V      H += curvature·xxᵀ
  LogitStep step_along(const Vector& x, double logit, double reward, double weight,
                       Ellipsoid& ellipsoid) noexcept {
    const double variance = played_variance_ = ellipsoid.metric.measure(x, work_.probe);
    const LogitStep step =
        conjugate_step(recipe_.family, logit, variance, reward, weight / recipe_.dispersion,
                       recipe_.least_precision, recipe_.regularization.has_value());
    // Magnitudes near the limits can overflow.
    if (!std::isfinite(step.shift * step.curvature * step.error)) return {};
    if (variance * weight < kNegligibleVariance) return step;
    ellipsoid.metric.add(work_.probe, step.curvature);
    add_multiple(ellipsoid.centre, step.shift / variance, work_.probe.solved);
    if (recipe_.norm_bound) work_.projector->project(ellipsoid.metric, *recipe_.norm_bound, ellipsoid.centre);
    return step;
  }

  DenseModel& model_;
  const Recipe& recipe_;
  Workspace& work_;
  Softmax& choice_;
  double played_variance_ = 0;  // of the last step's logit
};

// Takes options that differ from the model's in epsilon, confidence_scale or half_life. Throws Refusal.
inline void retune(DenseModel& model, Workspace& work, const Options& options) {
  Recipe recipe(options, model.layout);
  recipe.log_level = model.recipe.log_level;
  if (recipe.discount != model.recipe.discount) {
    reschedule(model, work, Forgetting(recipe));
    // Or what came before would be learned again, under the new half-life.
    if (model.rounds > 0) model.opening.close();
  }
  model.options = options;
  model.recipe = recipe;
  model.intact = model.intact && recipe.proved;
}

}  // namespace glb_fast::detail
