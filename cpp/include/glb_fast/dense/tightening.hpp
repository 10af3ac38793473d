// Finds the least multiple of a WidthBound: just above the largest eigenvalue of the correlations of H⁻¹.
// That takes about d steps of O(d²). They are spread over the calls, so that none waits for them all.
#pragma once

#include "glb_fast/dense/width_bound.hpp"

namespace glb_fast::detail {

class Tightening {
 public:
  explicit Tightening(Index dim) : trial_(dim), variances_(padded_zeros(dim)), direction_(variances_) {}

  // Which of a scratch's bounds it is working on, or −1.
  Index subject() const noexcept { return subject_; }
  void cancel() noexcept { subject_ = -1; }

  [[gnu::noinline]] void start(Index subject, const Metric& metric) noexcept {
    subject_ = subject;
    metric.variances(variances_);
    Random random;
    for (Index j = 0; j < metric.dim(); ++j)
      direction_[j] = (random.uniform() - 0.5) / std::sqrt(variances_[j]);
    multiple_ = 1;
    iterations_ = 0;
  }

  // Works for about as long as a call's own `widths` took. The metric may have learned since the last call.
  [[gnu::noinline]] void advance(WidthBound& bound, const Metric& metric, Index widths,
                                 Probe& probe) noexcept {
    for (Index steps = 1 + widths / kWidthsInAStep; steps > 0 && subject_ >= 0; --steps) {
      if (iterations_ < kPowerIterations) {
        iterate(metric, probe);
      } else if (coordinate_ < metric.dim() && multiple_ < double(metric.dim())) {
        take_out_coordinate(metric, probe);
      } else {
        bound.tighten(multiple_, variances_, metric.dim(), log_growth_, information_);
        cancel();
      }
    }
  }

 private:
  static constexpr Index kWidthsInAStep = 16;
  static constexpr int kPowerIterations = 16;  // enough to come within kFirstMargin on most metrics
  static constexpr double kFirstMargin = 1.06;
  static constexpr double kNextMargin = 1.2;   // each further try costs O(d³)
  static constexpr double kLeastPivot = 1e-3;  // a smaller one might be rounding error

  // The power method, which errs low.
  void iterate(const Metric& metric, Probe& probe) noexcept {
    const Index dim = metric.dim();
    direction_ /= std::sqrt(direction_.cwiseAbs2().dot(variances_));
    multiple_ = std::max(multiple_, metric.measure(direction_, probe));
    metric.solve(probe);
    direction_.head(dim) = probe.solved.head(dim).cwiseQuotient(variances_.head(dim));
    if (++iterations_ == kPowerIterations) try_multiple(kFirstMargin * multiple_, metric);
  }

  // On the metric as it stands. The correlations' trace d needs no proof.
  void try_multiple(double multiple, const Metric& metric) noexcept {
    multiple_ = std::min(multiple, double(metric.dim()));
    metric.variances(variances_);
    trial_ = metric;
    log_growth_ = metric.log_growth();
    information_ = metric.information();
    coordinate_ = 0;
  }

  // H⁻¹ ≺ B exactly when H − B⁻¹ is positive definite, so B⁻¹ is taken out of H, a coordinate at a time.
  void take_out_coordinate(const Metric& metric, Probe& probe) noexcept {
    const double weight = -1 / (multiple_ * variances_[coordinate_]);
    direction_.setUnit(coordinate_++);
    if (1 + weight * trial_.measure(direction_, probe) > kLeastPivot) {
      trial_.add(probe, weight);
    } else {
      try_multiple(kNextMargin * multiple_, metric);
    }
  }

  Metric trial_;
  Vector variances_, direction_;
  Index subject_ = -1;
  double multiple_ = 1;
  int iterations_ = 0;
  Index coordinate_ = 0;
  // Of the metric that trial_ started from
  double log_growth_ = 0;
  double information_ = 0;
};

}  // namespace glb_fast::detail
