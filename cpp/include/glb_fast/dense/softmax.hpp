// One choice among outcomes with features φ₀ = 0, φ₁, …, φₙ and probabilities π = softmax(φᵀθ): its
// mirror-descent step, and optimism about its payoff.
//
// With φ̄ = Σπφ, the loss of outcome k has gradient φ̄ − φₖ and Hessian G = Σπ(φ − φ̄)(φ − φ̄)ᵀ.
#pragma once

#include <utility>

#include "glb_fast/dense/ellipsoid.hpp"
#include "glb_fast/dense/recipe.hpp"
#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

// The mean payoff f, and two terms such that f(θ*) ≤ mean + β·slope + β²·curvature within radius β.
struct Outlook {
  double mean, slope, curvature;
};

class Softmax {
 public:
  Softmax(Index dim, Index most_outcomes)
      : features_(Matrix::Zero(padded(dim), most_outcomes + 1)),
        chances_(most_outcomes + 1),
        mean_feature_(padded_zeros(dim)),
        start_(mean_feature_) {}

  // Starts a choice among outcome 0 and, for each row, an outcome for each block of θ. Its features are the
  // row in that block, and zero in the others.
  void describe(Rows rows, Index blocks, const Columns& columns) noexcept {
    count_ = rows.count() * blocks + 1;
    features_.leftCols(count_).setZero();
    for (Index k = 0; k < count_ - 1; ++k) {
      double* const row = &features_(k % blocks * rows.dim(), k + 1);
      rows[k / blocks].copy_to(row);
      columns.fill_missing(row);
    }
  }

  // π, outcome 0 first.
  const double* chances(const Vector& theta) noexcept {
    auto chances = chances_.head(count_).array();
    for (Index k = 0; k < count_; ++k) chances[k] = features_.col(k).dot(theta);
    const double largest = chances.maxCoeff();
    for (Index k = 0; k < count_; ++k) chances[k] = std::exp(chances[k] - largest);
    chances /= chances.sum();
    mean_feature_.setZero();
    for (Index k = 1; k < count_; ++k) mean_feature_ += chances[k] * features_.col(k);
    return chances_.data();
  }

  double mean_payoff(const Vector& theta, const double* payoffs) noexcept {
    chances(theta);
    return chances_.head(count_).dot(Eigen::Map<const Vector>(payoffs, count_));
  }

  // Returns the logit of one outcome against all the others, and writes its gradient: that outcome's features
  // less the others' mean. A conjugate step along it is exact where the outcomes' chances are Dirichlet.
  double against_the_rest(const Vector& theta, Index outcome, Vector& gradient) noexcept {
    auto odds = chances_.head(count_).array();
    for (Index k = 0; k < count_; ++k) odds[k] = features_.col(k).dot(theta);
    const double own = std::exchange(odds[outcome], -std::numeric_limits<double>::infinity());
    const double largest = odds.maxCoeff();
    for (double& logit : odds) logit = std::exp(logit - largest);
    const double total = odds.sum();
    gradient = features_.col(outcome);
    for (Index k = 1; k < count_; ++k) gradient -= odds[k] / total * features_.col(k);
    return own - largest - std::log(total);
  }

  // The curvature costs a width for each outcome, so it is 0 unless asked for.
  Outlook outlook(const Ellipsoid& ellipsoid, const double* payoffs, bool with_curvature,
                  Workspace& work) noexcept {
    Outlook outlook{mean_payoff(ellipsoid.centre, payoffs), 0, 0};
    work.direction.setZero();
    for (Index k = 1; k < count_; ++k) {
      work.direction += chances_[k] * (payoffs[k] - outlook.mean) * features_.col(k);
    }
    outlook.slope = std::sqrt(ellipsoid.metric.measure(work.direction, work.probe));
    const auto [least, most] = std::minmax_element(payoffs, payoffs + count_);
    for (Index k = 0; with_curvature && k < count_; ++k) {
      work.direction = features_.col(k) - mean_feature_;
      const double variance = ellipsoid.metric.measure(work.direction, work.probe);
      outlook.curvature = std::max(outlook.curvature, (*most - *least) * variance / 2);
    }
    return outlook;
  }

  //   H̃ = H + ηG(θ)      θ′ = Proj_H̃(θ − ηH̃⁻¹(φ̄ − φₖ))      H′ = H + G(θ′)
  //
  // That is the first Newton step on ‖θ′ − θ‖²_H/2η + loss(θ′). The implicit step runs Newton to the end.
  void step(const Recipe& recipe, Index outcome, double weight, Ellipsoid& ellipsoid,
            Workspace& work) noexcept {
    const bool implicit = recipe.step != Step::paper;
    const double rate = recipe.step_size * weight;
    Vector& theta = ellipsoid.centre;
    start_ = theta;
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      work.trial = ellipsoid.metric;
      add_hessian(theta, rate, work.trial, work);
      // Newton's next iterate is start + ηH̃⁻¹(G(θ − start) − gradient).
      work.x = features_.col(outcome) - mean_feature_;
      for (Index k = 0; k < count_; ++k) {
        work.direction = features_.col(k) - mean_feature_;
        work.x += chances_[k] * work.direction.dot(theta - start_) * work.direction;
      }
      work.trial.measure(work.x, work.probe);
      work.trial.solve(work.probe);
      work.direction = start_ - theta + rate * work.probe.solved;

      // Moving the logits by s changes G by at most exp(s), so this share of the step always descends.
      const double spread = logit_spread(work.direction);
      theta += (implicit && spread > kSafeSpread ? std::log1p(spread) / spread : 1) * work.direction;
      if (!implicit || !(spread > kLastSpread)) break;
    }
    if (recipe.norm_bound) work.projector->project(work.trial, *recipe.norm_bound, theta);
    if (!theta.allFinite()) theta = start_;  // features near the limit can overflow the step
    add_hessian(theta, weight, ellipsoid.metric, work);
  }

 private:
  static constexpr int kMostIterations = 100;   // a guard: a handful suffice
  static constexpr double kSafeSpread = 0.1;    // G changes by a tenth at most, so the whole step descends
  static constexpr double kLastSpread = 1e-10;  // Newton's next step would be lost in rounding

  void add_hessian(const Vector& theta, double weight, Metric& metric, Workspace& work) noexcept {
    chances(theta);
    for (Index k = 0; k < count_; ++k) {
      work.direction = features_.col(k) - mean_feature_;
      metric.measure(work.direction, work.probe);
      metric.add(work.probe, weight * chances_[k]);
    }
  }

  double logit_spread(const Vector& move) const noexcept {
    double least = 0;
    double most = 0;
    for (Index k = 1; k < count_; ++k) {
      const double change = features_.col(k).dot(move);
      least = std::min(least, change);
      most = std::max(most, change);
    }
    return most - least;
  }

  Matrix features_;  // a column for each outcome
  Index count_ = 1;
  Vector chances_, mean_feature_, start_;
};

}  // namespace glb_fast::detail
