// Widths from earlier calls on the same arms. Learning only shrinks a width, so an old one bounds the new.
//
// A catalogue tells when it has changed. A plain array that comes again at the same address is compared
// with a copy. Of a double the copy keeps the upper half, which is less to read: a number that still has that
// half has moved by under 2⁻²⁰ of itself, and a width by under 2⁻²⁰·√d·b, where b is its WidthBound.
#pragma once

#include <cstring>
#include <tuple>

#include "glb_fast/common/neglect.hpp"
#include "glb_fast/dense/kernels.hpp"
#include "glb_fast/numerics/arm_set.hpp"
#include "glb_fast/numerics/metric.hpp"

namespace glb_fast::detail {

class WidthMemory {
 public:
  // Twice, as a width may be stored for other numbers than the copy's. That covers rounding in updates too.
  explicit WidthMemory(Index dim)
      : margin_(2 * 0x1p-20 * std::sqrt(double(dim))), slice_(padded(1 + kNumbersInCache / dim)) {}

  void reserve(Index arms, Index dim) {
    widths_ = padded_zeros(arms);
    bounds_ = stretched_ = widths_;
    copy_ = Eigen::VectorXf(std::min(arms * dim, kMostNumbersKept));
    discard();
  }

  void discard() noexcept {
    source_ = {};
    holds_ = false;
  }

  // Starts a call. Returns whether there are widths for arms from this place, which still_holds() must
  // confirm.
  bool open(Rows arms, const Metric& metric) noexcept {
    const Source source{arms.visit([](const auto* data) { return std::uintptr_t(data) + sizeof *data; }),
                        arms.catalogue() ? arms.catalogue()->fingerprint() : 0, arms.count()};
    repeated_ = source == source_;
    source_ = source;
    holds_ = holds_ && repeated_ && metric.log_growth() - log_growth_ <= kStaleGrowth;
    if (holds_) growth_ = metric.widening_since(log_growth_);
    return holds_;
  }

  // Whether these `count` arms, from `first` on, are as they were. Call it for each slice() in turn.
  bool still_holds(Rows arms, Index first, Index count) noexcept {
    if (arms.catalogue()) return true;
    const Index offset = first * arms.dim();
    const Index size = count * arms.dim();
    holds_ = arms.visit(
        [&](const auto* data) { return kernels::has_halves(data + offset, size, &copy_[offset]); });
    // An array that is overwritten for every call is copied ever more seldom.
    pause_ = holds_ ? std::max(pause_ - 1, 0) : std::min(2 * pause_ + 1, kLongestPause);
    calls_to_wait_ = holds_ ? 0 : pause_;
    return holds_;
  }

  // How many arms to compare at once, so that they are still in the first cache for their means.
  Index slice() const noexcept { return slice_; }

  // For arms that it does not hold: whether they are likely enough to come again.
  bool wants(Rows arms) noexcept {
    if (arms.catalogue()) return true;
    if (!repeated_ || arms.count() * arms.dim() > kMostNumbersKept) return false;
    return calls_to_wait_ == 0 || --calls_to_wait_ == 0;
  }

  // Starts from these bounds on the widths.
  void record(Rows arms, const Metric& metric, const Vector& bounds) noexcept {
    const Index count = arms.count();
    const Index dim = arms.dim();
    bounds_.head(count) = bounds.head(count);
    widths_.head(count) = (1 + margin_) * bounds.head(count);
    stretched_.head(count) = widths_.head(count) * neglect_.stretch(widths_.head(count).maxCoeff());
    for (Index first = 0; first < count && !arms.catalogue(); first += slice_) {
      const Index size = std::min(slice_, count - first) * dim;
      arms.visit(
          [&](const auto* data) { kernels::copy_halves(data + first * dim, size, &copy_[first * dim]); });
    }
    holds_ = true;
    log_growth_ = metric.log_growth();
    growth_ = 1;
  }

  bool holds() const noexcept { return holds_; }
  // Before growth(): bounds on the stretched widths, and the WidthBounds that they started from.
  const Vector& stretched() const noexcept { return stretched_; }
  const Vector& bounds() const noexcept { return bounds_; }
  double growth() const noexcept { return growth_; }

  // (1 + x)ᵖ ≤ 1 + 2px while px ≤ 1, which spares a logarithm.
  void store(Index arm, double width, double stretch) noexcept {
    if (!holds_) return;
    const double margin = margin_ * bounds_[arm];
    widths_[arm] = width + margin;
    const double growth = neglect_.steepest_growth() * margin;
    stretched_[arm] = growth < width ? stretch * (width + 2 * growth) : stretched(widths_[arm]);
  }

  void stretch_by(const Neglect& neglect) noexcept {
    if (neglect == neglect_) return;
    neglect_ = neglect;
    for (Index arm = 0; holds_ && arm < std::get<2>(source_); ++arm)
      stretched_[arm] = stretched(widths_[arm]);
  }

 private:
  using Source = std::tuple<std::uintptr_t, std::uint64_t, Index>;  // address and precision, catalogue, count
  static constexpr double kStaleGrowth = 0.2;         // in log variance: widths may have grown by a tenth
  static constexpr Index kMostNumbersKept = 1 << 20;  // past the caches, comparing costs what it saves
  static constexpr Index kNumbersInCache = 2048;      // 16 KiB
  static constexpr int kLongestPause = 63;            // in calls; a copy costs about one

  double stretched(double width) const noexcept { return width * neglect_.stretch(width); }

  double margin_;
  Index slice_;
  Neglect neglect_;
  Vector widths_, stretched_, bounds_;
  Eigen::VectorXf copy_;  // four bytes for each number
  Source source_;
  bool repeated_ = false;
  bool holds_ = false;
  int pause_ = 0;
  int calls_to_wait_ = 0;
  double log_growth_ = 0;
  double growth_ = 1;
};

}  // namespace glb_fast::detail
