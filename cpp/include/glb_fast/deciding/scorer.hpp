// Reads one ellipsoid over an arm set: xᵀθ + β‖x‖ in the H⁻¹ norm.
//
// A width costs O(d²), so the scorer prunes. It scores a few likely arms to set a threshold, and drops the
// arms that cannot reach it by ever tighter and dearer bounds on their widths: a diagonal one, a width
// remembered from before, a width in single precision. The winners and their scores are exactly those of
// computing every width.
#pragma once

#include <memory>
#include <numeric>

#include "glb_fast/deciding/contenders.hpp"
#include "glb_fast/deciding/float_screen.hpp"
#include "glb_fast/deciding/width_bound.hpp"
#include "glb_fast/deciding/width_memory.hpp"

namespace glb_fast::detail {

class Scorer {
 public:
  explicit Scorer(Index dim) : dim_(dim), bound_(dim), screen_(dim), tile_(dim) {}

  void reserve(Index arms) {
    for (Vector* values : {&means_, &bounds_, &reach_, &recalled_}) *values = Vector(padded(arms));
    waiting_.reset(new Index[arms]);
    memory_.reserve(arms, dim_);
  }

  // In either precision, over all calls.
  std::int64_t widths_computed() const noexcept { return widths_computed_; }

  // For another model than the last.
  void discard_caches() noexcept { bound_.discard(), memory_.discard(); }

  // Lists the allowed arms that may win the contest, with a bonus of radius·width.
  Status shortlist(const Ellipsoid& ellipsoid, Rows arms, Mask mask, double radius, Workspace& work,
                   Contenders& contenders) noexcept {
    if (radius == 0) return list_means(ellipsoid.centre, arms, mask, contenders);
    const bool prunes = contenders.contest().places < arms.count() && arms.count() > 2 * Tile::kArms;
    if (prunes) bound_.keep_fresh(ellipsoid.metric, work);
    GLB_FAST_TRY(sweep(ellipsoid.centre, arms));

    Round round{ellipsoid.metric, arms, radius, contenders, prunes, arms.count()};
    std::iota(waiting_.get(), waiting_.get() + arms.count(), 0);
    if (mask) drop(round, [&](Index arm) { return !mask[arm]; });
    if (prunes) prune(round);
    for (Index n = 0; n < round.waiting; n += Tile::kArms) {
      score(round, &waiting_[n], std::min<Index>(Tile::kArms, round.waiting - n));
    }
    return {};
  }

  // Lists every allowed arm, with its mean under this θ and no bonus.
  Status list_means(const Vector& theta, Rows arms, Mask mask, Contenders& contenders) noexcept {
    GLB_FAST_TRY(sweep(theta, arms));
    for (Index k = 0; k < arms.count(); ++k) {
      if (allowed(mask, k)) contenders.add(k, means_[k], 0);
    }
    return {};
  }

 private:
  using Tile = kernels::Tile<double>;
  static constexpr double kDriftMargin = 1e-6;  // for the rounding in updates since a width was remembered

  struct Round {
    const Metric& metric;
    Rows arms;
    double radius;
    Contenders& contenders;
    bool prunes;
    Index waiting;  // arms that are neither scored nor out
  };

  // Checks the arms, and finds their means and the squares of their diagonal bounds.
  Status sweep(const Vector& theta, Rows arms) noexcept {
    GLB_FAST_TRY(arms.check_dim("arms", dim_));
    arms.visit([&](const auto* data) {
      kernels::sweep(data, arms.count(), dim_, theta.data(), bound_.weights().data(), means_.data(),
                     bounds_.data());
    });
    // A NaN or an oversized feature shows in its arm's bound, so clean arms are read only once.
    const bool clean =
        bounds_.head(arms.count()).sum() < bound_.least_weight() * square(limits::kMagnitude) / 2;
    return clean ? Status{} : arms.check("arms", dim_);
  }

  void prune(Round& round) noexcept {
    const Index count = round.arms.count();
    const double steepness = round.contenders.contest().most * round.radius;
    const bool remembered = memory_.open(round.arms, round.metric);
    bounds_.head(count) = bounds_.head(count).cwiseSqrt() * bound_.growth(round.metric);
    reach_.head(count) = means_.head(count) + steepness * bounds_.head(count);
    if (remembered) {
      recalled_.head(count) = reach_.head(count).cwiseMin(
          means_.head(count) + steepness * (memory_.widths(count) + kDriftMargin * bounds_.head(count)));
    }
    narrow(round, remembered ? recalled_ : reach_);
    bound_.note_misses(round.waiting);
    if (remembered) {
      std::reverse(waiting_.get(), waiting_.get() + round.waiting);  // the last rows are still in the cache
      drop(round, [&](Index arm) {
        return recalled_[arm] < round.contenders.threshold() && memory_.unchanged(arm);
      });
    }

    constexpr Index kBatch = FloatScreen::Tile::kArms;
    if (round.waiting <= 2 * kBatch || !FloatScreen::suits(bound_.weights(), dim_)) return;
    screen_.prepare(round.metric);
    widths_computed_ += round.waiting;
    for (Index first = 0; first < round.waiting; first += kBatch) {
      const Index size = std::min(kBatch, round.waiting - first);
      round.arms.visit([&](const auto* data) { screen_.tile.load(data, &waiting_[first], size); });
      const FloatScreen::Tile::Lanes widths = screen_.widths();
      for (Index lane = 0; lane < size; ++lane) {
        const Index arm = waiting_[first + lane];
        const double width = screen_.upper_bound(widths[lane], bounds_[arm]);
        reach_[arm] = means_[arm] + steepness * width;
        memory_.store(arm, width);
      }
    }
    narrow(round, reach_);
  }

  // Scores the most promising arm in each slice of the waiting ones, and drops those that this puts out.
  void narrow(Round& round, const Vector& promise) noexcept {
    if (round.waiting <= Tile::kArms) return;
    Index likeliest[Tile::kArms];
    for (int slice = 0; slice < Tile::kArms; ++slice) {
      const Index first = round.waiting * slice / Tile::kArms,
                  end = round.waiting * (slice + 1) / Tile::kArms;
      Index best = waiting_[first];
      double most = promise[best];
      for (Index n = first + 1; n < end; ++n) {
        const Index arm = waiting_[n];
        best = promise[arm] > most ? arm : best;
        most = std::max(most, promise[arm]);
      }
      likeliest[slice] = best;
    }
    score(round, likeliest, Tile::kArms);
    for (Index arm : likeliest) reach_[arm] = -std::numeric_limits<double>::infinity();
    drop(round, [&](Index arm) { return reach_[arm] < round.contenders.threshold(); });
  }

  // Without a branch on each arm, which would be hard to predict.
  template <class IsOut>
  void drop(Round& round, IsOut&& is_out) noexcept {
    Index kept = 0;
    for (Index n = 0, waiting = round.waiting; n < waiting; ++n) {
      const Index arm = waiting_[kept] = waiting_[n];
      kept += !is_out(arm);
    }
    round.waiting = kept;
  }

  // Makes contenders of up to a tile of arms.
  void score(Round& round, const Index* arms, Index count) noexcept {
    round.arms.visit([&](const auto* data) { tile_.load(data, arms, count); });
    widths_computed_ += count;
    const Tile::Lanes widths = tile_.widths(round.metric.factor(), round.metric.diagonal().data());
    for (Index lane = 0; lane < count; ++lane) {
      const Index arm = arms[lane];
      const double width = coarsened(widths[lane]);
      round.contenders.add(arm, means_[arm], round.radius * width);
      if (round.prunes) memory_.store(arm, width);
    }
  }

  // Rounds away the last 8 bits. Then a fresh learner sees arms of one length as tied, and does not always
  // play the one with the largest rounding error.
  static double coarsened(double width) noexcept {
    const std::uint64_t bits = (bits_of(width) + 0x80) & ~std::uint64_t{0xff};
    std::memcpy(&width, &bits, sizeof bits);
    return width;
  }

  Index dim_;
  std::int64_t widths_computed_ = 0;
  WidthBound bound_;
  WidthMemory memory_;
  FloatScreen screen_;
  Tile tile_;
  Vector means_, bounds_, reach_;  // for each arm: xᵀθ, a bound on its width, and one on its score
  Vector recalled_;                // reach_, if the arm is as remembered
  std::unique_ptr<Index[]> waiting_;
};

}  // namespace glb_fast::detail
