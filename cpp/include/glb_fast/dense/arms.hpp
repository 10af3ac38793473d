// The arms of one call, as a dense model scores them: see common/call.hpp.
#pragma once

#include "glb_fast/common/neglect.hpp"
#include "glb_fast/dense/scratch.hpp"

namespace glb_fast::detail {

struct DenseCall : CallOn<DenseModel, DenseScratch, Rows> {
  static constexpr bool kDraws = true;
  static constexpr bool kDares = false;
};

// A draw from N(θ, β²H⁻¹), for a model with one ellipsoid.
inline const Vector& draw_theta(const DenseModel& model, Random& random, Vector& out) noexcept {
  model.ellipsoids[0].metric.draw(random, out);
  return out = model.ellipsoids[0].centre + model.radius(Bonus::exploring) * out;
}

inline void draw_thetas(const DenseModel& model, Random& random, DenseScratch& scratch) noexcept {
  for (auto lane : scratch.draws.rowwise()) {
    lane = draw_theta(model, random, scratch.work.direction).head(lane.size()).transpose();
  }
}

// xᵀθ for each draw, over the coefficients from `first` on.
[[gnu::flatten]] inline DrawnScores drawn_logits(Rows x, const Draws& draws, Index first = 0) noexcept {
  return x.visit([&](const auto* data) {
    DrawnScores logits = DrawnScores::Zero();
    for (Index j = 0; j < x.dim(); ++j) logits += double(data[j]) * draws.col(first + j);
    return logits;
  });
}

// The same for a row that may hold sentinels.
inline DrawnScores drawn_logits(const DenseCall& call, Index arm, Index first = 0) noexcept {
  if (!call.model.raw.may_have_sentinels()) return drawn_logits(call.input[arm], call.scratch.draws, first);
  const Vector& x = call.model.encode(call.input[arm], call.scratch.work);
  return drawn_logits(Rows(x.data(), 1, call.input.dim()), call.scratch.draws, first);
}

// Gives an interval at the row in work.x the noise of the rows like it.
inline void apply_own_noise(const DenseCall& call, Index ellipsoid, Contender& arm) noexcept {
  arm.bonus *= std::sqrt(call.model.relative_noise(ellipsoid, call.scratch.work));
}

// Rows of features, under one ellipsoid.
struct RowArms : DenseCall {
  GLB_FAST_ROUND Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    const Ellipsoid& ellipsoid = model.ellipsoids[0];
    const double radius = model.radius(bonus);
    const Neglect neglect = model.neglect(bonus);
    scratch.contenders.start(contest);
    Mask others = mask;
    if (has_sentinels()) GLB_FAST_TRY(list_those_with_sentinels(ellipsoid.centre, radius, neglect, others));
    GLB_FAST_TRY(scratch.scorer->shortlist(ellipsoid, input, others, radius, neglect, scratch.work,
                                           scratch.contenders));
    if (bonus == Bonus::confidence && model.has_own_noises()) apply_own_noises();
    return {};
  }

  [[gnu::noinline]] Status draw(Random& random) const noexcept {
    const Vector& theta = draw_theta(model, random, scratch.work.direction);
    scratch.contenders.start({Contest::kEveryArm});
    Mask others = mask;
    if (has_sentinels()) GLB_FAST_TRY(list_those_with_sentinels(theta, 0, {}, others));
    return scratch.scorer->list_means(theta, input, others, scratch.contenders);
  }

  void draw_many(Random& random) const noexcept { draw_thetas(model, random, scratch); }
  DrawnScores drawn_scores(const Contender& arm, Random&) const noexcept {
    return drawn_logits(*this, arm.arm);
  }

  bool is_raw = true;  // and not differences of rows

 private:
  bool has_sentinels() const noexcept { return is_raw && model.raw.may_have_sentinels(); }

  // The scorer reads rows as they are. So these are scored one by one, and left out of its mask.
  [[gnu::noinline]] Status list_those_with_sentinels(const Vector& theta, double radius,
                                                     const Neglect& neglect, Mask& others) const noexcept {
    GLB_FAST_TRY(input.check_dim("arms", model.layout.dim));
    std::uint8_t* const left = scratch.without_sentinels.data();
    model.raw.find_sentinels(input, [&](Index arm) {
      for (Index other = 0; others != left && other < count(); ++other) left[other] = allowed(mask, other);
      others = left;
      if (!std::exchange(left[arm], false)) return;
      const Vector& x = model.encode(input[arm], scratch.work);
      const double width =
          radius > 0 ? std::sqrt(model.ellipsoids[0].metric.measure(x, scratch.work.probe)) : 0;
      scratch.contenders.add(arm, dot(x, theta), radius * width * neglect.stretch(width));
    });
    return {};
  }

  [[gnu::noinline]] void apply_own_noises() const noexcept {
    for (Contender& arm : scratch.contenders) {
      model.encode(input[arm.arm], scratch.work);
      apply_own_noise(*this, 0, arm);
    }
  }
};

// An ellipsoid for each arm, under one context.
struct EllipsoidArms : DenseCall {
  GLB_FAST_ROUND Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    GLB_FAST_TRY(input.check_one("context", model.layout.dim));
    const Vector& x = model.encode(input, scratch.work);
    Contenders& contenders = scratch.contenders;
    Vector& means = scratch.per_arm;
    const Index arms = model.layout.models;
    Index leader = -1;
    for (Index arm = 0; arm < arms; ++arm) {
      if (!allowed(mask, arm)) continue;
      means[arm] = dot(x, model.ellipsoids[arm].centre);
      if (leader < 0 || means[arm] > means[leader]) leader = arm;
    }

    const double first_radius = model.radius(bonus);
    const bool one_radius = model.recipe.confidence_set == ConfidenceSet::normal;
    const auto radius_of = [&](Index arm) { return one_radius ? first_radius : model.radius(bonus, arm); };
    const Neglect neglect = model.neglect(bonus);
    const double due = neglect.gain > 0 ? plays_due() : 0;
    const auto shortfall = [&](Index arm) {
      const double plays = 1 + model.ellipsoids[arm].updates;
      return plays < due ? neglect.gain * std::log(due / plays) : 0;
    };
    const auto add = [&](Index arm, double for_plays) {
      const double variance =
          first_radius > 0 ? model.ellipsoids[arm].metric.measure(x, scratch.work.probe) : 0;
      contenders.add(arm, means[arm],
                     radius_of(arm) * std::sqrt(variance * (1 + neglect(variance) + for_plays)));
    };

    contenders.start(contest);
    const bool prunes = contest.places < arms && first_radius > 0;
    if (prunes) add(leader, shortfall(leader));  // the likeliest winner goes first, and sets the threshold
    for (Index arm = 0; arm < arms; ++arm) {
      if (!allowed(mask, arm) || (prunes && arm == leader)) continue;
      const double for_plays = shortfall(arm);
      if (prunes) {
        const Metric& metric = model.ellipsoids[arm].metric;
        WidthBound& bound = scratch.bounds[arm];
        bound.keep_fresh(metric, scratch.work);
        const double most = bound.variance(x, metric);
        const double radius2 = square(radius_of(arm)) * (1 + neglect.bound(most) + for_plays);
        if (!contenders.could_win_by_square(means[arm], radius2 * most)) continue;
        bound.note_misses(1);
      }
      add(arm, for_plays);
    }
    if (bonus != Bonus::confidence) return {};
    if (model.layout.landmarks > 0) widen_by_strangeness();
    for (Contender& arm : contenders) {
      if (model.has_own_noises()) apply_own_noise(*this, arm.arm, arm);
    }
    return {};
  }

  // An arm is also neglected if it has had less than an equal share of the rounds, up to a limit.
  double plays_due() const noexcept {
    double rounds = 0;
    for (const Ellipsoid& ellipsoid : model.ellipsoids) rounds += ellipsoid.updates;
    return std::min(rounds / double(model.layout.models), practical::kPlaysDue * std::sqrt(rounds));
  }

  // Far from the landmarks their features vanish, and so would the doubt about their curve.
  [[gnu::noinline]] void widen_by_strangeness() const noexcept {
    const double variance =
        model.coverage.strangeness(scratch.work.sighting) / model.prior.precisions[model.layout.linear()];
    for (Contender& a : scratch.contenders)
      a.bonus = std::sqrt(square(a.bonus) + square(model.radius(Bonus::confidence, a.arm)) * variance);
  }

  // The ellipsoids are independent, so one number for each stands in for its whole θ.
  [[gnu::noinline]] Status draw(Random& random) const noexcept {
    GLB_FAST_TRY(shortlist(Bonus::exploring, {Contest::kEveryArm}));
    for (Contender& arm : scratch.contenders) arm = {arm.arm, arm.score(random.normal()), 0};
    return {};
  }

  void draw_many(Random&) const noexcept {}
  DrawnScores drawn_scores(const Contender& arm, Random& random) const noexcept {
    DrawnScores scores;
    for (double& score : scores) score = arm.score(random.normal());
    return scores;
  }
};

// Rows of features that each yield one of several outcomes. A score is a mean payoff.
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

  [[gnu::noinline]] Status draw(Random& random) const noexcept {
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
    GLB_FAST_TRY(input.check("arms", model.layout.dim));
    scratch.contenders.start(contest);
    for (Index arm = 0; arm < input.count(); ++arm) {
      if (allowed(mask, arm)) {
        scratch.choice.describe(input[arm], model.layout.outcomes, model.raw);
        add(arm);
      }
    }
    return {};
  }
};

// Opens the call, and returns decide(its arms).
template <class Decide>
EIGEN_ALWAYS_INLINE Status with_arms(const DenseCall& call, Decide&& decide) noexcept {
  GLB_FAST_TRY(call.check_arms());
  switch (call.model.recipe.scoring) {
    case Scoring::per_arm:
      return decide(EllipsoidArms{call});
    case Scoring::softmax:
      return decide(SoftmaxArms{call});
    default:
      return decide(RowArms{call});
  }
}

}  // namespace glb_fast::detail
