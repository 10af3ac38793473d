// An ellipsoid for each arm under one context, as the arms of a call.
#pragma once

#include "glb_fast/dense/call.hpp"

namespace glb_fast::detail {

struct EllipsoidArms : DenseCall {
  static constexpr Index kSlowerThanATile = 4;  // is a width that is computed alone

  static EIGEN_ALWAYS_INLINE Status check_input(const DenseModel& model, const Offer& input) noexcept {
    GLB_FAST_TRY(check(!input.candidates && !input.context, "a contextual bandit",
                       "be given one context, and neither rows nor a context that multiplies it"));
    return input.check_one("context", model.layout.dim);
  }

  GLB_FAST_ROUND Status shortlist(Bonus bonus, const Contest& contest) const noexcept {
    GLB_FAST_TRY(check_input(model, input));
    const Vector& x = model.encode(input, scratch.work);
    Contenders& contenders = scratch.contenders;
    Vector& means = scratch.means;
    const Index arms = model.layout.models;
    Index leader = -1;
    for (Index arm = 0; arm < arms; ++arm) {
      if (!detail::allowed(mask, arm)) continue;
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
      if (!detail::allowed(mask, arm) || (prunes && arm == leader)) continue;
      const double for_plays = shortfall(arm);
      if (prunes) {
        const Metric& metric = model.ellipsoids[arm].metric;
        WidthBound& bound = scratch.bounds[arm];
        bound.keep_useful(metric);
        const double most = bound.variance(x, metric);
        const double radius2 = square(radius_of(arm)) * (1 + neglect.bound(most) + for_plays);
        if (!contenders.could_win_by_square(arm, means[arm], radius2 * most)) continue;
        bound.note_misses(1);
        scratch.tighten(arm, bound, metric);
      }
      add(arm, for_plays);
    }
    scratch.go_on_tightening(model, kSlowerThanATile * contenders.size());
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
  [[gnu::noinline]] Status draw(Index, Random& random) const noexcept {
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

}  // namespace glb_fast::detail
