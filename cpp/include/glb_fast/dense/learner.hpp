// How an observation, or a change of options, moves a model.
#pragma once

#include "glb_fast/dense/certified_step.hpp"
#include "glb_fast/dense/conjugate_step.hpp"
#include "glb_fast/dense/revival.hpp"
#include "glb_fast/dense/softmax.hpp"

namespace glb_fast::detail {

class Learning {
 public:
  Learning(DenseModel& model, Workspace& work, Softmax& choice) noexcept
      : model_(model), recipe_(model.recipe), work_(work), choice_(choice) {}

  // One checked observation. Its feedback is a reward, or a softmax's outcome.
  GLB_FAST_ROUND void learn(const Observation& observation) noexcept {
    if (observation.weight == 0) return;
    model_.history.observe(observation.rows, observation.arm, observation.feedback);
    ++model_.rounds;
    ++model_.ellipsoids[observation.arm].count;
    if (model_.opening.is_open()) return replay_opening(observation);
    apply(observation, recipe_.regularization ? observation.weight : observation.weight * adapt(observation));
  }

  // Learns each arm's totals at the landmarks afresh, after their features have changed.
  void relearn_totals() noexcept {
    const Noise noise = model_.noise;  // of which totals say little
    for (Ellipsoid& ellipsoid : model_.ellipsoids) {
      const double updates = ellipsoid.updates;
      model_.clear(ellipsoid);
      ellipsoid.updates = updates;
    }
    for (Index landmark = 0; landmark < model_.landmarks.size(); ++landmark) {
      const Rows context = model_.landmarks.context(landmark);
      couple(context);
      for (Ellipsoid& ellipsoid : model_.ellipsoids) {
        const double weight = ellipsoid.totals(0, landmark);
        const double sum = ellipsoid.totals(1, landmark);
        if (weight > 0) step_on_reward({context, 0, sum / weight, weight}, weight, ellipsoid);
      }
    }
    model_.noise = noise;
    model_.identity = {};
  }

 private:
  // Brings the statistics and the prior up to date. Returns the trust that the observation deserves.
  double adapt(const Observation& observation) noexcept {
    // Statistics of many rows move slowly, so later rounds look at them only now and then.
    constexpr std::int64_t kEarlyRounds = 256;
    constexpr std::int64_t kRoundsBetweenLooks = 32;
    Adaptation& adaptation = model_.adaptation;
    const Rows& rows = observation.rows;
    double trust = 1;
    bool news = false;
    for (Index row = 0; row < rows.count(); ++row) {
      const std::uint64_t print = recipe_.skips_repeats ? rows[row].fingerprint() : 0;
      if (recipe_.skips_repeats && model_.scales.is_repeat(print)) continue;
      news = news || (adaptation.awaits_news() && adaptation.is_news(model_.encode(rows[row], work_)));
      trust = std::min(trust,
                       model_.scales.observe(model_.complete(rows[row], work_.x), print, recipe_.discount));
    }
    if (model_.noise.is_estimated()) {
      const bool familiar = !news && model_.ellipsoids[observation.arm].updates > 0;
      if (model_.range.is_wild(recipe_.family, observation.feedback, observation.weight, familiar)) trust = 0;
      model_.range.observe(observation.feedback);
    }
    if (news || model_.rounds < kEarlyRounds || model_.rounds % kRoundsBetweenLooks == 0) retarget(rows);
    adaptation.catch_up(model_.forgetting, model_.ellipsoids, observation.arm, model_.rounds, work_);
    return trust;
  }

  [[gnu::noinline]] void retarget(Rows rows) noexcept {
    Adaptation& adaptation = model_.adaptation;
    if (is_time_to_review(model_.rounds)) {
      for (Index j = 0; j < model_.layout.linear(); ++j) {
        if (model_.scales.review(j)) revive(model_, j, work_);
      }
    }
    model_.choose_prior_into(adaptation.chosen, model_.events(), model_.fitted_variance());
    adaptation.retarget(model_.scales, model_.forgetting, model_.ellipsoids);
    couple(rows);
  }

  void couple(Rows rows) noexcept {
    for (Index row = 0; row < rows.count(); ++row)
      model_.adaptation.couple(model_.encode(rows[row], work_).data());
  }

  [[gnu::noinline]] void replay_opening(const Observation& latest) noexcept {
    Opening& opening = model_.opening;
    opening.keep(latest);
    opening.survey(recipe_, model_.scales, work_.x);

    // Each reward is judged by all the others. Until they have been learned, their spread stands for the
    // noise.
    std::array<double, Opening::kLength> trusts;
    model_.noise = Noise(model_.options);
    model_.range = {};
    for (Index n = 0; n < opening.size(); ++n) {
      RewardRange others;
      for (Index m = 0; m < opening.size(); ++m) {
        if (m != n) others.observe(opening[m].feedback);
      }
      const Observation kept = opening[n];
      trusts[n] = model_.noise.is_estimated() &&
                          others.is_wild(recipe_.family, kept.feedback, kept.weight, opening.is_familiar(n))
                      ? 0
                      : 1;
      model_.range.observe(kept.feedback);
      if (trusts[n] > 0)
        model_.noise.observe(kept.feedback, std::numeric_limits<double>::infinity(), recipe_.discount);
    }
    model_.restart({}, 0, recipe_.centres);

    model_.noise = Noise(model_.options);
    for (Ellipsoid& ellipsoid : model_.ellipsoids) ellipsoid.totals.setZero();
    for (Index n = 0; n < opening.size(); ++n) {
      const Observation kept = opening[n];
      couple(kept.rows);
      apply(kept, kept.weight * opening.trust(n) * trusts[n]);
    }
    if (opening.size() == Opening::kLength) opening.close();
  }

  // With this weight in place of its own.
  void apply(const Observation& observation, double weight) noexcept {
    if (model_.forgetting.active()) age();
    Ellipsoid& ellipsoid = model_.ellipsoids[observation.arm];
    ellipsoid.updates += 1;
    if (weight == 0) return;
    if (!model_.landmarks.is_full()) add_to_totals(observation, weight, ellipsoid);
    // A choice between one outcome and none is a click.
    const bool is_click =
        recipe_.step == Step::conjugate && observation.rows.count() * model_.layout.blocks() == 1;
    if (model_.layout.outcomes > 0 && !is_click) {
      step_on_choice(observation, weight, ellipsoid);
    } else {
      step_on_reward(observation, weight, ellipsoid);
    }
  }

  [[gnu::noinline]] void add_to_totals(const Observation& observation, double weight,
                                       Ellipsoid& ellipsoid) noexcept {
    ellipsoid.totals.col(model_.landmarks.find(observation.rows)) +=
        weight * Eigen::Vector2d(1, observation.feedback);
  }

  [[gnu::noinline]] void age() noexcept {
    for (Ellipsoid& ellipsoid : model_.ellipsoids) {
      model_.forgetting.age(ellipsoid, work_);
      ellipsoid.updates *= recipe_.discount;
      if (!model_.landmarks.is_full()) ellipsoid.totals *= recipe_.discount;
      ellipsoid.events.add(ellipsoid.events, recipe_.discount - 1);
      ellipsoid.radius2 += (1 - recipe_.discount) * (recipe_.first_radius2() - ellipsoid.radius2);
    }
    model_.forgetting.next_round();
  }

  void step_on_reward(const Observation& observation, double weight, Ellipsoid& ellipsoid) noexcept {
    // The theorem assumes |x| ≤ 1, which float32 rows miss by rounding.
    constexpr double kUnitLength2 = 1 + 1e-6;
    const double reward = observation.feedback;
    const Vector& x = model_.encode(observation.rows, work_);
    if (recipe_.family != Family::gaussian) {
      ellipsoid.events.add({reward, recipe_.family == Family::logistic ? 1 - reward : 1}, weight);
    }
    if (recipe_.step == Step::certified) {
      model_.alarms += certified_step(recipe_, x, reward, weight, ellipsoid, work_);
    } else {
      const double pearson =
          calls_for_conjugate_step(observation, x, weight, ellipsoid)
              ? conjugate_step(recipe_, x, dot(x, ellipsoid.centre), reward, weight, ellipsoid, work_)
              : omd_step(recipe_, x, reward, weight, ellipsoid, work_);
      // A row that is not trusted has a wild logit, whose residual is no measure of the noise.
      if (weight == observation.weight) model_.noise.observe(reward, pearson, recipe_.discount);
      model_.intact = model_.intact && x.squaredNorm() <= kUnitLength2;
    }
    // More than one trial's worth is valid only if the reward is a mean of that many, which we cannot know.
    if (weight > (recipe_.family == Family::gaussian ? 1 : recipe_.dispersion)) model_.intact = false;
  }

  bool calls_for_conjugate_step(const Observation& observation, const Vector& x, double weight,
                                Ellipsoid& ellipsoid) noexcept {
    constexpr double kManyTimes = 100;
    constexpr double kFewEvents = 4;
    const double reward = observation.feedback;
    if (recipe_.step != Step::conjugate) return false;
    if (recipe_.family == Family::logistic) {
      const bool total =
          weight > 1 && (ellipsoid.pushes.repeats(observation.rows) || (reward > 0 && reward < 1));
      return ellipsoid.pushes.observe(x, reward, weight) || total;
    }
    // A Gamma's upper tail is thin. From a prior that knows little, it would halve a first count of
    // thousands.
    return reward < kManyTimes || weight > 1 ||
           reward < kManyTimes * mean(Family::poisson, dot(x, ellipsoid.centre)) ||
           ellipsoid.metric.measure(x, work_.probe) < 1 / kFewEvents;
  }

  [[gnu::noinline]] void step_on_choice(const Observation& observation, double weight,
                                        Ellipsoid& ellipsoid) noexcept {
    const auto outcome = Index(observation.feedback);
    if (observation.rows.count() == 0) return;  // nothing else could have happened
    choice_.describe(observation.rows, model_.layout.blocks());
    // A heavy weight on one trial, as in a survey, would throw the conjugate step far off.
    const bool heavy =
        weight > 1 && !ellipsoid.pushes.repeats(observation.rows) && observation.rows.nonzeros() > 1;
    if (recipe_.step != Step::conjugate || heavy)
      return choice_.step(recipe_, outcome, weight, ellipsoid, work_);
    const double logit = choice_.against_the_rest(ellipsoid.centre, outcome, work_.x);
    conjugate_step(recipe_, work_.x, logit, 1, weight, ellipsoid, work_);
  }

  DenseModel& model_;
  const Recipe& recipe_;
  Workspace& work_;
  Softmax& choice_;
};

// Takes options that differ from the model's in epsilon, confidence_scale or half_life. Throws Refusal.
inline void retune(DenseModel& model, Workspace& work, const Options& options) {
  Recipe recipe(options, model.layout);
  recipe.log_level = model.recipe.log_level;
  if (recipe.discount != model.recipe.discount) {
    const Forgetting forgetting(recipe);
    for (Ellipsoid& ellipsoid : model.ellipsoids) forgetting.take_over(model.forgetting, ellipsoid, work);
    model.forgetting = forgetting;
    // Or what came before would be learned again, under the new half-life.
    if (model.rounds > 0) model.opening.close();
  }
  model.options = options;
  model.recipe = recipe;
  model.intact = model.intact && recipe.proved;
}

}  // namespace glb_fast::detail
