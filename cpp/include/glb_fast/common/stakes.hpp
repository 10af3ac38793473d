// Deciding by known values and costs. An arm is worth value × mean − cost, at the end of its mean's range
// that favours it: the upper one, or the lower where its value is negative.
#pragma once

#include "glb_fast/numerics/allowed.hpp"
#include "glb_fast/numerics/family.hpp"
#include "glb_fast/numerics/rows.hpp"

namespace glb_fast {

// A number for each arm. Null values are all 1, and null costs all 0.
struct Stakes {
  const double* values = nullptr;
  const double* costs = nullptr;

  bool empty() const noexcept { return !values && !costs; }
  double value(Index arm) const noexcept { return values ? values[arm] : 1; }
  double cost(Index arm) const noexcept { return costs ? costs[arm] : 0; }

  // If there are candidates, no other entry is read.
  Status check(Index arms, Candidates candidates) const noexcept {
    for (const Index row : candidates) {
      GLB_FAST_TRY(check_magnitude("values", value(row)).in_row(row));
      GLB_FAST_TRY(check_magnitude("costs", cost(row)).in_row(row));
    }
    if (values && !candidates) GLB_FAST_TRY(Rows(values, arms, 1).check("values", 1));
    return costs && !candidates ? Rows(costs, arms, 1).check("costs", 1) : Status{};
  }
};

namespace detail {

struct Worth {
  Stakes stakes;
  Family link = Family::gaussian;  // what turns a score into a mean

  double at(Index arm, double score) const noexcept {
    return stakes.value(arm) * mean(link, score) - stakes.cost(arm);
  }

  // At least the mean at this score or any lower one, with room for rounding.
  double most_mean(double score) const noexcept {
    constexpr double kCertain = 40;  // a logit whose mean rounds to 1. Far beyond, exp() is slow
    const double most = link == Family::logistic && score > kCertain ? 1 : mean(link, score);
    return most + 4 * kRounding * std::abs(most);
  }

  // At least the worth of an arm whose mean is at most this. A negative value gains from a low mean, which
  // only real rewards have no bound on.
  double most_by_mean(Index arm, double most_mean) const noexcept {
    const double value = stakes.value(arm);
    if (value > 0) return value * most_mean - stakes.cost(arm);
    return value < 0 && link == Family::gaussian ? HUGE_VAL : -stakes.cost(arm);
  }

  double most(Index arm, double score_bound) const noexcept {
    return most_by_mean(arm, most_mean(score_bound));
  }

  // The same for the best of `count` arms from `first` on, in loops that vectorise.
  double most_among(Index first, Index count, double score_bound) const noexcept {
    const auto some = [&](const double* numbers) { return Eigen::ArrayXd::Map(numbers + first, count); };
    const double most = most_mean(score_bound);
    if (!stakes.values) return most - some(stakes.costs).minCoeff();
    if (!(most < HUGE_VAL)) return HUGE_VAL;
    if (link == Family::gaussian && some(stakes.values).minCoeff() < 0) return HUGE_VAL;
    const auto gains = some(stakes.values).max(0.0) * most;
    return stakes.costs ? (gains - some(stakes.costs)).maxCoeff() : gains.maxCoeff();
  }

  // None of those arms is worth this much at a lower score.
  double least_score(Index first, Index count, double worth) const noexcept {
    constexpr double kMargin = 1e-9;
    constexpr double kLeastValue = 1e-200;
    const auto some = [&](const double* numbers) { return Eigen::ArrayXd::Map(numbers + first, count); };
    if (stakes.values && some(stakes.values).minCoeff() < kLeastValue) return -HUGE_VAL;
    const double gain = worth - kMargin * std::abs(worth);
    double needed = 0;
    if (!stakes.values) {
      needed = gain + some(stakes.costs).minCoeff();
    } else if (!stakes.costs) {
      needed = (gain / some(stakes.values)).minCoeff();
    } else {
      needed = ((gain + some(stakes.costs)) / some(stakes.values)).minCoeff();
    }
    needed -= kMargin * std::abs(needed);
    if (link == Family::gaussian) return needed;
    if (!(needed > 0)) return -HUGE_VAL;
    if (link == Family::poisson) return std::log(needed);
    return needed < 1 ? std::log(needed / (1 - needed)) : HUGE_VAL;
  }
};

}  // namespace detail
}  // namespace glb_fast
