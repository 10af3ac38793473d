// The arms of one call, as a dense model scores them: see common/call.hpp.
#pragma once

#include "glb_fast/dense/neglect.hpp"
#include "glb_fast/dense/scratch.hpp"

namespace glb_fast::detail {

struct DenseCall : CallOn<DenseModel, DenseScratch, Rows> {
  static constexpr bool kDraws = true;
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

// Rows of features, under one ellipsoid.
struct RowArms : DenseCall {
  GLB_FAST_ROUND Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    scratch.contenders.start(contest);
    return scratch.scorer->shortlist(model.ellipsoids[0], input, mask, model.radius(bonus), scratch.work,
                                     scratch.contenders);
  }

  [[gnu::noinline]] Status draw(Random& random) const noexcept {
    scratch.contenders.start({Contest::kEveryArm});
    return scratch.scorer->list_means(draw_theta(model, random, scratch.work.direction), input, mask,
                                      scratch.contenders);
  }

  void draw_many(Random& random) const noexcept { draw_thetas(model, random, scratch); }
  DrawnScores drawn_scores(const Contender& arm, Random&) const noexcept {
    return drawn_logits(input[arm.arm], scratch.draws);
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
    const double first_radius = model.radius(bonus);
    const bool widens = bonus == Bonus::exploring && model.recipe.contexts_explore && first_radius > 0;
    Index leader = -1;  // where it sets the others' radii, of all arms: a mask must not change a score
    for (Index arm = 0; arm < arms; ++arm) {
      if (!widens && !allowed(mask, arm)) continue;
      means[arm] = dot(x, model.ellipsoids[arm].centre);
      if (leader < 0 || means[arm] > means[leader]) leader = arm;
    }

    const auto variance_of = [&](Index arm) {
      return first_radius > 0 ? model.ellipsoids[arm].metric.measure(x, scratch.work.probe) : 0;
    };
    const double leader_variance = variance_of(leader);
    std::optional<Neglect> neglect;
    if (widens) neglect.emplace(model, means[leader], leader_variance);
    const bool one_radius = model.recipe.confidence_set == ConfidenceSet::normal;
    const auto radius_of = [&](Index arm) { return one_radius ? first_radius : model.radius(bonus, arm); };
    const auto bonus_at = [&](Index arm, double variance) {
      const double added = neglect ? (*neglect)(arm, variance) : 0;
      const double radius = radius_of(arm);
      return (added > 0 ? std::sqrt(square(radius) + added) : radius) * std::sqrt(variance);
    };

    contenders.start(contest);
    const bool prunes = contest.places < arms && first_radius > 0;
    // The likeliest winner goes first, and sets the threshold.
    if (prunes && allowed(mask, leader))
      contenders.add(leader, means[leader], bonus_at(leader, leader_variance));
    for (Index arm = 0; arm < arms; ++arm) {
      if (!allowed(mask, arm) || (prunes && arm == leader)) continue;
      if (prunes) {
        const Metric& metric = model.ellipsoids[arm].metric;
        WidthBound& bound = scratch.bounds[arm];
        bound.keep_fresh(metric, scratch.work);
        const double most = bound.variance(x, metric);
        const double radius2 = square(radius_of(arm)) + (neglect ? neglect->bound(arm, most) : 0);
        if (!contenders.could_win_by_square(means[arm], radius2 * most)) continue;
        bound.note_misses(1);
      }
      contenders.add(arm, means[arm], bonus_at(arm, arm == leader ? leader_variance : variance_of(arm)));
    }
    if (bonus == Bonus::confidence && model.layout.landmarks > 0) widen_by_strangeness();
    return {};
  }

  // Far from the landmarks their features vanish, and so would the doubt about their curve.
  [[gnu::noinline]] void widen_by_strangeness() const noexcept {
    const double variance = model.coverage.strangeness(scratch.work.sighting) /
                            model.adaptation.target.precisions[model.layout.linear()];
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
    const bool bent = !for_draws && model.recipe.exploration.levels() > 1;
    return list(contest, [&](Index arm) {
      const Outlook outlook =
          scratch.choice.outlook(model.ellipsoids[0], model.payoffs.data(), curved, scratch.work);
      const double linear = radius * (outlook.slope + reach * outlook.curvature);
      scratch.contenders.add(arm, outlook.mean, bent ? along_the_odds(outlook.mean, linear) : linear);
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
      const DrawnScores logits = drawn_logits(input[arm.arm], scratch.draws, block * input.dim());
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
  double along_the_odds(double payoff, double gain) const noexcept {
    const auto [least, most] = std::minmax_element(model.payoffs.begin(), model.payoffs.end());
    const double below = payoff - *least;
    const double above = *most - payoff;
    const double span = *most - *least;
    if (!(below > 0 && above > 0)) return gain;
    return span * mean(Family::logistic, std::log(below / above) + gain / below * span / above) - below;
  }

  template <class Add>
  Status list(const Contest& contest, Add&& add) const noexcept {
    GLB_FAST_TRY(input.check("arms", model.layout.dim));
    scratch.contenders.start(contest);
    for (Index arm = 0; arm < input.count(); ++arm) {
      if (allowed(mask, arm)) {
        scratch.choice.describe(input[arm], model.layout.outcomes);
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
