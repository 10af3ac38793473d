// A diagonal B with xᵀH⁻¹x ≤ xᵀBx for every x: an upper bound on an arm's width, in O(d).
//
// B is a multiple of the diagonal of H⁻¹, so raw features do not loosen it. d times always serves. Finding
// the least multiple costs O(d³), but learning only shrinks H⁻¹, so an old B stays valid and is tightened
// only when that pays.
#pragma once

#include "glb_fast/dense/ellipsoid.hpp"

namespace glb_fast::detail {

class WidthBound {
 public:
  explicit WidthBound(Index dim) : weights_(Vector::Ones(padded(dim))) {}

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

  // Comes before any use. A loose bound costs only O(d²).
  void keep_useful(const Metric& metric) noexcept {
    if (!(metric.log_growth() - log_growth_ < kUselessGrowth)) loosen(metric);
  }

  // Counts widths that had to be computed in spite of the bound.
  void note_misses(Index widths) noexcept { misses_ += widths; }

  bool is_worth_tightening(const Metric& metric) const noexcept {
    const double dim = double(metric.dim());
    return double(misses_) > kMissesPerFeature * dim &&
           (metric.information() - information_ > kLoosened * dim ||
            metric.log_growth() - log_growth_ > 2 * kLoosened);
  }

  // Whether it is so loose that this many arms would repay tightening it before they are read.
  bool is_too_loose_for(Index arms, const Metric& metric) const noexcept {
    return double(arms) > kMissesPerFeature * double(metric.dim()) &&
           (information_ < 0 || metric.log_growth() - log_growth_ > 2 * kLoosened);
  }

  // Takes a multiple of these variances, which held for a metric with this log growth and information.
  void tighten(double multiple, const Vector& variances, Index dim, double log_growth,
               double information) noexcept {
    weights_ = variances * (multiple * kRoundingMargin);
    least_weight_ = weights_.head(dim).minCoeff();
    log_growth_ = log_growth;
    information_ = information;
    misses_ = 0;
  }

  static constexpr double kLoosened = 0.1;  // a change in log variances that a new bound would show

 private:
  static constexpr double kRoundingMargin = 1 + 1e-6;
  static constexpr double kMissesPerFeature = 32;  // several times what tightening costs
  static constexpr double kUselessGrowth = 8;      // in log variance: widths may be 50 times the bound's
  static constexpr double kNeverMade = -1e3;       // so far below any metric's log growth that it is stale

  [[gnu::noinline]] void loosen(const Metric& metric) noexcept {
    const auto dim = double(metric.dim());
    metric.variances(weights_);
    weights_ *= dim * kRoundingMargin;
    least_weight_ = weights_.head(metric.dim()).minCoeff();
    log_growth_ = metric.log_growth();
    information_ = -dim;
  }

  Vector weights_;
  double least_weight_ = 1;
  // Of the metric when the bound was made
  double log_growth_ = kNeverMade;
  double information_ = 0;
  Index misses_ = 0;
};

}  // namespace glb_fast::detail
