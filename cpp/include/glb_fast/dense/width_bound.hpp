// A diagonal B with xᵀH⁻¹x ≤ xᵀBx for every x: an upper bound on an arm's width, in O(d).
//
// B is a multiple of the diagonal of H⁻¹, so raw features do not loosen it. Finding the multiple costs
// O(d³), but learning only shrinks H⁻¹, so an old B stays valid and is renewed only when that pays.
#pragma once

#include "glb_fast/dense/ellipsoid.hpp"

namespace glb_fast::detail {

class WidthBound {
 public:
  explicit WidthBound(Index dim) : weights_(Vector::Ones(padded(dim))), scales_(padded_zeros(dim)) {}

  // B is these weights times the square of growth().
  const Vector& weights() const noexcept { return weights_; }
  double least_weight() const noexcept { return least_weight_; }

  // By how much any width may have grown since the bound was made.
  double growth(const Metric& metric) const noexcept { return metric.widening_since(log_growth_); }

  // xᵀBx
  double variance(const Vector& x, const Metric& metric) const noexcept {
    Block sum = Block::Zero();
    for (Index j = 0; j < x.size(); j += kBlock) sum += block_at(&x[j]).square() * block_at(&weights_[j]);
    return sum.sum() * square(growth(metric));
  }

  // For another metric than the one that it was made for.
  void discard() noexcept {
    log_growth_ = kNeverMade;
    misses_ = 0;
  }

  // Counts widths that had to be computed in spite of the bound.
  void note_misses(Index widths) noexcept { misses_ += widths; }

  void keep_fresh(const Metric& metric, Workspace& work) noexcept {
    const double dim = double(metric.dim());
    const double log_growth = metric.log_growth() - log_growth_;
    const bool worth_it =
        double(misses_) > kMissesPerFeature * dim &&
        (metric.information() - information_ > kLoosened * dim || log_growth > 2 * kLoosened);
    if (worth_it || !(log_growth < kUselessGrowth)) renew(metric, work, worth_it);
  }

 private:
  static constexpr double kRoundingMargin = 1 + 1e-6;
  static constexpr double kMissesPerFeature = 32;  // several times what tightening costs
  static constexpr double kLoosened = 0.1;         // a change in log variances that a new bound would show
  static constexpr double kUselessGrowth = 8;      // in log variance: widths may be 50 times the bound's
  static constexpr double kNeverMade = -1e3;       // so far below any metric's log growth that it is stale
  static constexpr int kPowerIterations = 16;      // enough to come within kFirstMargin on most metrics
  static constexpr double kFirstMargin = 1.06;
  static constexpr double kNextMargin = 1.2;   // each further try costs O(d³)
  static constexpr double kLeastPivot = 1e-3;  // a smaller one might be rounding error

  // A loose bound costs only O(d²).
  [[gnu::noinline]] void renew(const Metric& metric, Workspace& work, bool tight) noexcept {
    const auto dim = double(metric.dim());
    metric.variances(scales_);
    weights_ = scales_ * ((tight ? least_multiple(metric, work) : dim) * kRoundingMargin);
    least_weight_ = weights_.head(metric.dim()).minCoeff();
    log_growth_ = metric.log_growth();
    if (tight) misses_ = 0;
    information_ = tight ? metric.information() : -dim;
  }

  // Just above the largest eigenvalue of the correlations of H⁻¹. Their trace d always serves.
  double least_multiple(const Metric& metric, Workspace& work) const noexcept {
    const Index dim = metric.dim();
    Random random;
    for (Index j = 0; j < dim; ++j) work.direction[j] = (random.uniform() - 0.5) / std::sqrt(scales_[j]);
    double estimate = 1;
    for (int iteration = 0; iteration < kPowerIterations; ++iteration) {  // the power method, which errs low
      work.direction /= std::sqrt(work.direction.cwiseAbs2().dot(scales_));
      estimate = std::max(estimate, metric.measure(work.direction, work.probe));
      metric.solve(work.probe);
      work.direction.head(dim) = work.probe.solved.head(dim).cwiseQuotient(scales_.head(dim));
    }
    double multiple = kFirstMargin * estimate;
    while (multiple < double(dim) && !dominates(multiple, metric, work)) multiple *= kNextMargin;
    work.direction.setZero();
    return std::min(multiple, double(dim));
  }

  // H⁻¹ ≺ B exactly when H − B⁻¹ is positive definite, so take B⁻¹ out of H, one coordinate at a time.
  bool dominates(double multiple, const Metric& metric, Workspace& work) const noexcept {
    work.trial = metric;
    for (Index j = 0; j < metric.dim(); ++j) {
      const double weight = -1 / (multiple * scales_[j]);
      work.direction.setUnit(j);
      if (!(1 + weight * work.trial.measure(work.direction, work.probe) > kLeastPivot)) return false;
      work.trial.add(work.probe, weight);
    }
    return true;
  }

  Vector weights_, scales_;
  double least_weight_ = 1;
  // Of the metric when the bound was made
  double log_growth_ = kNeverMade;
  double information_ = 0;
  Index misses_ = 0;
};

}  // namespace glb_fast::detail
