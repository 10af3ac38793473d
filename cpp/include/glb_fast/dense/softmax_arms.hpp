// Rows of features that each yield one of several outcomes, as the arms of a call. A score is a mean payoff.
#pragma once

#include "glb_fast/dense/call.hpp"

namespace glb_fast::detail {

struct SoftmaxArms : DenseCall {
  static Family link() noexcept { return Family::gaussian; }

  [[gnu::noinline]] Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    // The bound's second-order term dominates for a very long time, so the practical tuning drops it, except
    // where draws are pruned by it.
    const bool for_draws = contest.most == kThompsonReach;
    const bool curved = for_draws || model.recipe.confidence_set == ConfidenceSet::theorem;
    const double radius = model.radius(bonus);
    const double reach = for_draws ? kThompsonReach * radius : radius;
    const bool bent = !for_draws && model.recipe.draws_radius;
    const Neglect neglect = model.neglect(bonus);
    return list(contest, [&](Index arm) {
      const Outlook outlook =
          scratch.choice.outlook(model.ellipsoids[0], model.payoffs.data(), curved, scratch.work);
      const double linear = radius * (outlook.slope + reach * outlook.curvature);
      scratch.contenders.add(arm, outlook.mean, bent ? along_the_odds(outlook, radius, neglect) : linear);
    });
  }

  [[gnu::noinline]] Status draw(Index, Random& random) const noexcept {
    const Vector& theta = draw_theta(model, random, scratch.work.direction);
    return list({Contest::kEveryArm}, [&](Index arm) {
      scratch.contenders.add(arm, scratch.choice.mean_payoff(theta, model.payoffs.data()), 0);
    });
  }

  void draw_many(Random& random) const noexcept { draw_thetas(model, random, scratch); }
  DrawnScores drawn_scores(const Contender& arm, Random&) const noexcept {
    // A running softmax, whose odds are taken against the largest logit so far.
    DrawnScores largest = DrawnScores::Zero();
    DrawnScores odds = DrawnScores::Ones();
    DrawnScores payoff = model.payoffs[0] * odds;
    for (Index block = 0; block < model.layout.outcomes; ++block) {
      const DrawnScores logits = drawn_logits(*this, arm.arm, block * input.dim());
      const DrawnScores top = largest.max(logits);
      const DrawnScores fade = (largest - top).exp();
      const DrawnScores added = (logits - top).exp();
      odds = odds * fade + added;
      payoff = payoff * fade + model.payoffs[block + 1] * added;
      largest = top;
    }
    return payoff / odds;
  }

 private:
  // The same first-order gain, taken in the log-odds of the payoff's place in its range. With two outcomes
  // that is the logistic bound. A straight line would undersell a poor arm, whose slope is small.
  double along_the_odds(const Outlook& outlook, double radius, const Neglect& neglect) const noexcept {
    const auto [least, most] = std::minmax_element(model.payoffs.begin(), model.payoffs.end());
    const double below = outlook.mean - *least;
    const double above = *most - outlook.mean;
    const double span = *most - *least;
    if (!(below > 0 && above > 0)) return radius * outlook.slope;
    const double width = outlook.slope / below * span / above;
    const double log_odds = std::log(below / above) + radius * width * neglect.stretch(width);
    return span * mean(Family::logistic, log_odds) - below;
  }

  template <class Add>
  Status list(const Contest& contest, Add&& add) const noexcept {
    GLB_FAST_TRY(input.check_offered("arms", model.layout.dim));
    scratch.contenders.start(contest);
    allowed().for_each([&](Index arm) {
      scratch.choice.describe(input[arm], model.layout.outcomes, model.raw);
      add(arm);
    });
    return {};
  }
};

}  // namespace glb_fast::detail
