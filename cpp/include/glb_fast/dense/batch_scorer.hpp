// Scores arms that cannot be read where they lie: scattered ones, those in a context, and those that hold
// sentinels. It copies a batch of them as the model sees them, and prunes as scorer.hpp does.
#pragma once

#include <numeric>

#include "glb_fast/dense/catalogue_memory.hpp"
#include "glb_fast/dense/columns.hpp"
#include "glb_fast/dense/width_tools.hpp"

namespace glb_fast::detail {

// Arms, and how a model reads and scores them.
struct ArmReading {
  const Offer& offer;
  const Columns* columns;  // null if no row can hold a sentinel
  ScoreRule rule;
};

class BatchScorer {
 public:
  static constexpr Index kArms = 64;

  // `buffer` has a column for each of kArms. `memory` may be null.
  BatchScorer(const ArmReading& reading, WidthTools& tools, Matrix& buffer, CatalogueMemory* memory,
              Contenders& contenders) noexcept
      : offer_(reading.offer),
        columns_(reading.columns),
        rule_(reading.rule),
        tools_(tools),
        buffer_(buffer),
        memory_(memory),
        contenders_(contenders) {
    tools.bound.keep_useful(rule_.metric);
  }

  // The arm becomes a contender if it may win, by the next flush() at the latest.
  void add(Index arm) noexcept {
    offer_[arm].prefetch();
    arms_[size_++] = arm;
    if (size_ == kArms) flush();
  }

  [[gnu::noinline]] void flush() noexcept {
    const Index size = std::exchange(size_, 0);
    if (size == 0 || !read(size)) return;
    if (rule_.radius == 0) {
      for (Index n = 0; n < size; ++n) contenders_.add(arms_[n], means_[n], 0);
      return;
    }
    Index count = keep_the_hopeful(size);
    tools_.bound.note_misses(count);
    // Before there is a threshold, nothing could be ruled out.
    const bool is_contested = contenders_.threshold() > std::numeric_limits<double>::lowest();
    if (is_contested && count > WidthTools::Tile::kArms) {
      find_rough_widths(count);
      count = keep_the_hopeful(count);
    }
    score(count);
  }

  // Only tightens what the memory has for these arms, which are at most a batch.
  [[gnu::noinline]] void refresh(Index first, Index count) noexcept {
    flush();
    std::iota(arms_, arms_ + count, first);
    if (read(count)) find_rough_widths(count);
  }

  // Of the first arm that was refused, if any.
  const Status& status() const noexcept { return status_; }

 private:
  Rows rows() const noexcept { return {buffer_.data(), kArms, offer_.dim()}; }

  // Finds the arms' means and first bounds, and has them all wait. Returns whether they are sound.
  bool read(Index size) noexcept {
    const Index dim = offer_.dim();
    for (Index n = 0; n < size; ++n) {
      double* const x = &buffer_(0, n);
      offer_[arms_[n]].copy_to(x);
      if (offer_.context) buffer_.col(n).array() *= Eigen::ArrayXd::Map(offer_.context, dim);
      is_as_stored_[n] = !(columns_ && columns_->fill_missing(x));
    }
    kernels::sweep<true>(buffer_.data(), size, dim, rule_.theta.data(), tools_.bound.weights().data(), means_,
                         bounds_);
    const double ordinary = tools_.bound.least_weight() * square(limits::kMagnitude) / 2;
    const double growth = tools_.bound.growth(rule_.metric);
    for (Index n = 0; n < size; ++n) {
      if (!(bounds_[n] < ordinary) && status_.ok()) check(n);
      widths_[n] = bounds_[n] = std::sqrt(bounds_[n]) * growth;
      tighten(n, bounds_[n]);
      if (memory_ && is_as_stored_[n]) widths_[n] = std::min(widths_[n], memory_->width(arms_[n]));
      waiting_[n] = n;
    }
    return status_.ok();
  }

  [[gnu::noinline]] void check(Index n) noexcept {
    const char* const argument = offer_.context ? "arms times context" : "arms";
    if (const Status status = rows()[n].check(argument, offer_.dim()); !status.ok())
      status_ = status.in_row(arms_[n]);
  }

  void tighten(Index n, double width) noexcept {
    widths_[n] = std::min(widths_[n], width);
    if (memory_ && is_as_stored_[n]) memory_->store(arms_[n], width, bounds_[n]);
  }

  bool could_win(Index n) const noexcept {
    const double variance = square(widths_[n]);
    const double bonus2 = square(rule_.radius) * variance * (1 + rule_.neglect.bound(variance));
    return contenders_.could_win_by_square(arms_[n], means_[n], bonus2 * (1 + 8 * kRounding));
  }

  Index keep_the_hopeful(Index count) noexcept {
    return std::remove_if(waiting_, waiting_ + count, [&](Index n) { return !could_win(n); }) - waiting_;
  }

  void find_rough_widths(Index count) noexcept {
    constexpr Index kSide = FloatScreen::Tile::kArms;
    if (!FloatScreen::suits(tools_.bound.weights(), offer_.dim())) return;
    if (!std::exchange(is_screen_prepared_, true)) tools_.screen.prepare(rule_.metric);
    for (Index first = 0; first < count; first += kSide) {
      const Index size = std::min(kSide, count - first);
      const auto widths = tools_.rough(rows(), waiting_ + first, size);
      for (Index lane = 0; lane < size; ++lane) {
        const Index n = waiting_[first + lane];
        tighten(n, tools_.screen.upper_bound(widths[lane], bounds_[n]));
      }
    }
  }

  void score(Index count) noexcept {
    constexpr Index kSide = WidthTools::Tile::kArms;
    for (Index first = 0; first < count; first += kSide) {
      const Index size = std::min(kSide, count - first);
      const auto widths = tools_.exact(rule_.metric, rows(), waiting_ + first, size);
      for (Index lane = 0; lane < size; ++lane) {
        const Index n = waiting_[first + lane];
        const double width = widths[lane];
        tighten(n, width);
        contenders_.add(arms_[n], means_[n], rule_.radius * (width * rule_.neglect.stretch(width)));
      }
    }
  }

  const Offer& offer_;
  const Columns* columns_;
  const ScoreRule& rule_;
  WidthTools& tools_;
  Matrix& buffer_;
  CatalogueMemory* memory_;
  Contenders& contenders_;
  bool is_screen_prepared_ = false;
  Status status_;

  // For each arm of the batch
  Index size_ = 0;
  Index arms_[kArms];
  bool is_as_stored_[kArms];  // with no sentinel replaced
  double means_[kArms];
  double bounds_[kArms];  // on its width, by the diagonal
  double widths_[kArms];  // the tightest bound so far
  Index waiting_[kArms];  // the places of those that are still in
};

}  // namespace glb_fast::detail
