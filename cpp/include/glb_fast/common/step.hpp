// What one reward does to its logit, which had the mean p and the variance V.
#pragma once

#include "glb_fast/numerics/family.hpp"
#include "glb_fast/practical.hpp"

namespace glb_fast::detail {

// For a reward r that is the mean of n trials, with c = n·μ′(p).
struct LogitStep {
  double shift = 0;      // of p
  double curvature = 0;  // by which 1/V grows

  // For the watch on surprises
  double error = 0;        // n·(r − μ(p))/(1 + cV)
  double information = 0;  // c/(1 + cV), which is that error's variance at unit noise
  // For the noise, which is the ratio of these two, each summed
  double residual2 = 0;  // n·(r − μ)² at the new logit
  double degrees = 0;    // what that would be at unit noise
};

// From the mean reward and its slope at p, and the mean reward at the new logit.
inline LogitStep describe_step(Family family, double variance, double reward, double trials, Moments before,
                               double after, double shift, double curvature) noexcept {
  const double damped = trials / (1 + trials * before.slope * variance);
  LogitStep step{shift, curvature, damped * (reward - before.mean), damped * before.slope};
  // A click or a miss with a heavy weight may be a single trial, whose error is that much noisier.
  if (family == Family::logistic && (reward == 0 || reward == 1)) step.information *= std::max(1.0, trials);
  if (family == Family::logistic) return step;
  step.residual2 = std::min(trials * square(reward - after), square(limits::kMagnitude) * limits::kMagnitude);
  step.degrees = (family == Family::poisson ? reward : 1) / (1 + curvature * variance);
  return step;
}

// To the mode of the likelihood times a normal prior. The curvature is the mean one along the way.
inline LogitStep implicit_step(Family family, double logit, double variance, double reward,
                               double trials) noexcept {
  constexpr double kLeastSecant = 1e-4;  // over less, a difference of means loses its digits
  const double shift = implicit_logit(family, logit, trials * variance, reward) - logit;
  const Moments before = moments(family, logit);
  const Moments after = moments(family, logit + shift);
  const double slope = family != Family::gaussian && std::abs(shift) > kLeastSecant
                           ? (after.mean - before.mean) / shift
                           : (before.slope + after.slope) / 2;
  return describe_step(family, variance, reward, trials, before, after.mean, shift, trials * slope);
}

// The linear Bayes step of West, Harrison and Migon (1985). The mean reward gets the conjugate prior, Beta,
// Gamma or normal, whose logit has the mode p and the inverse curvature V, and that is updated exactly.
//
// A step that takes the loss's curvature at the current estimate keeps for ever what it added while that was
// still ½, and so is soon sure of a rare click's rate, and wrong. This one gains precision as events come.
//
// But a prior that is worth a fraction of an event learns no variance from a miss, where a normal one would.
// So until 1/V is `least_precision`, it gains at least the loss's curvature.
inline LogitStep conjugate_step(Family family, double logit, double variance, double reward, double trials,
                                double least_precision, bool is_prior_fixed) noexcept {
  const auto least_curvature = [&](double slope) {
    return least_precision * variance > 1 ? std::min(trials * slope, least_precision - 1 / variance) : 0;
  };
  // The data multiply the prior's count of events by 1 + a, and of misses or exposure by 1 + b.
  const auto log_ratio = [](double a, double b) {
    return a >= b ? std::log1p((a - b) / (1 + b)) : -std::log1p((b - a) / (1 + a));
  };
  if (family == Family::gaussian) {
    const double share = variance * trials / (1 + variance * trials);
    const double shift = share * (reward - logit);
    return describe_step(family, variance, reward, trials, {logit, 1}, logit + shift, shift, trials);
  }
  // A conjugate prior's tail is thin. One that is worth under an event would follow a leap only by its
  // logarithm: a first count of thousands, or a row far outside all that the prior was made for.
  const bool is_vague_count = family == Family::poisson && variance >= 1;
  const bool leaps = (is_vague_count && reward >= practical::kLeap * std::max(1.0, mean(family, logit))) ||
                     (!is_prior_fixed && variance >= practical::kLeap);
  if (leaps && trials <= 1) {
    const double z = implicit_logit(family, logit, trials * variance, reward);
    const Moments after = moments(family, z);
    return describe_step(family, variance, reward, trials, moments(family, logit), after.mean, z - logit,
                         trials * after.slope);
  }
  if (family == Family::poisson) {
    const Moments before = moments(family, logit);
    const double a = variance * trials * reward;
    const double b = variance * trials * before.mean;
    const double shift = log_ratio(a, b);
    const double after = before.mean * (1 + a) / (1 + b);
    return describe_step(family, variance, reward, trials, before, after, shift,
                         std::max(trials * reward, least_curvature(before.slope)));
  }
  const double odds = std::exp(-std::abs(logit));
  const double larger = 1 / (1 + odds);
  const double hit = logit > 0 ? larger : odds * larger;
  const double miss = logit > 0 ? odds * larger : larger;
  const double hits = trials * miss * reward;
  const double misses = trials * hit * (1 - reward);
  const double a = variance * hits;
  const double b = variance * misses;
  // The new variance is V·miss/(1 + a) + V·hit/(1 + b), in which nothing cancels.
  const double curvature =
      (miss * hits * (1 + b) + hit * misses * (1 + a)) / (miss * (1 + b) + hit * (1 + a));
  return describe_step(family, variance, reward, trials, {hit, hit * miss}, 0, log_ratio(a, b),
                       std::max(curvature, least_curvature(hit * miss)));
}

}  // namespace glb_fast::detail
