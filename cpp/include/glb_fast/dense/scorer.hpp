// Reads one ellipsoid over an arm set: xᵀθ + β‖x‖ in the H⁻¹ norm.
//
// A width costs O(d²), so the scorer prunes. Each arm starts with a cheap bound on its width: one remembered
// from before, or else a diagonal one. The likeliest arms set a threshold. Arms that can still reach it get a
// width in single precision, and those that then can are scored. The winners are exactly those of computing
// every width.
#pragma once

#include <memory>
#include <numeric>

#include "glb_fast/common/contenders.hpp"
#include "glb_fast/dense/float_screen.hpp"
#include "glb_fast/dense/width_bound.hpp"
#include "glb_fast/dense/width_memory.hpp"

namespace glb_fast::detail {

class Scorer {
 public:
  explicit Scorer(Index dim) : dim_(dim), bound_(dim), memory_(dim), screen_(dim), tile_(dim) {}

  void reserve(Index arms) {
    for (Vector* values : {&means_, &bounds_, &reach_}) *values = padded_zeros(arms);
    waiting_.reset(new Index[arms]);
    memory_.reserve(arms, dim_);
  }

  // In either precision, over all calls.
  std::int64_t widths_computed() const noexcept { return widths_computed_; }

  // For another model than the last.
  void discard_caches() noexcept {
    bound_.discard();
    memory_.discard();
  }

  // Adds the allowed arms that may win the contest, with a bonus of radius·(their stretched width).
  Status shortlist(const Ellipsoid& ellipsoid, Rows arms, Mask mask, double radius, const Neglect& neglect,
                   Workspace& work, Contenders& contenders) noexcept {
    if (radius == 0) return list_means(ellipsoid.centre, arms, mask, contenders);
    GLB_FAST_TRY(arms.check_dim("arms", dim_));
    Round round{ellipsoid.metric, arms, mask, radius, neglect, work, contenders};
    const bool contested = contenders.contest().places < arms.count();
    if (contested) memory_.stretch_by(neglect);
    round.prunes = contested && recall(ellipsoid, arms);
    if (!round.prunes) {
      const bool records = contested && memory_.wants(arms);
      round.prunes = records || (contested && arms.count() > kFewArms);
      if (round.prunes) bound_.keep_fresh(ellipsoid.metric, work);
      const bool ordinary = sweep(ellipsoid.centre, arms);
      if (!ordinary) GLB_FAST_TRY(arms.check("arms", dim_));
      if (round.prunes) {
        const Index count = padded(arms.count());
        bounds_.head(count) = bounds_.head(count).cwiseSqrt() * bound_.growth(ellipsoid.metric);
      }
      if (records && ordinary) memory_.record(arms, ellipsoid.metric, bounds_);
    }

    if (round.prunes) {
      prune(round);
    } else {
      enlist(round, [&](Index arm) { return allowed(mask, arm); });
    }
    for (Index n = 0; n < round.waiting; n += Tile::kArms) {
      score(round, &waiting_[n], std::min<Index>(Tile::kArms, round.waiting - n));
    }
    return {};
  }

  // Adds every allowed arm, with its mean under this θ and no bonus.
  Status list_means(const Vector& theta, Rows arms, Mask mask, Contenders& contenders) noexcept {
    GLB_FAST_TRY(arms.check_dim("arms", dim_));
    if (!sweep(theta, arms)) GLB_FAST_TRY(arms.check("arms", dim_));
    for (Index k = 0; k < arms.count(); ++k) {
      if (allowed(mask, k)) contenders.add(k, means_[k], 0);
    }
    return {};
  }

 private:
  using Tile = kernels::Tile<double>;
  static constexpr Index kFewArms = 2 * Tile::kArms;  // scoring these costs less than a diagonal bound saves
  static constexpr double kOut = std::numeric_limits<double>::lowest();
  // Two ways of summing a width agree to this share of its diagonal bound, with much to spare.
  static constexpr double kSummingMargin = 1e-9;

  struct Round {
    const Metric& metric;
    Rows arms;
    Mask mask;
    double radius;
    const Neglect& neglect;
    Workspace& work;
    Contenders& contenders;
    bool prunes = false;
    Index waiting = 0;  // arms that are neither scored nor out

    double steepness() const noexcept { return contenders.contest().most * radius; }
  };

  // Finds the arms' means and the squares of their diagonal bounds. A NaN or a huge feature shows in its
  // arm's bound, so this returns whether all are ordinary, and those need no other check.
  bool sweep(const Vector& theta, Rows arms) noexcept {
    arms.visit([&](const auto* data) {
      kernels::sweep<true>(data, arms.count(), dim_, theta.data(), bound_.weights().data(), means_.data(),
                           bounds_.data());
    });
    Block sum = Block::Zero();
    for (Index k = 0; k < arms.count(); k += kBlock) sum += block_at(&bounds_[k]);
    return sum.sum() < bound_.least_weight() * square(limits::kMagnitude) / 2;
  }

  // Finds the means of arms that are as remembered, and were checked then. Returns whether these are.
  bool recall(const Ellipsoid& ellipsoid, Rows arms) noexcept {
    if (!memory_.open(arms, ellipsoid.metric)) return false;
    for (Index first = 0, slice = memory_.slice(); first < arms.count(); first += slice) {
      const Index count = std::min(slice, arms.count() - first);
      if (!memory_.still_holds(arms, first, count)) return false;
      arms.visit([&](const auto* data) {
        kernels::sweep<false>(data + first * dim_, count, dim_, ellipsoid.centre.data(), nullptr,
                              &means_[first], nullptr);
      });
    }
    return true;
  }

  double diagonal_bound(Index arm) const noexcept {
    return memory_.holds() ? memory_.bounds()[arm] * memory_.growth() : bounds_[arm];
  }

  void prune(Round& round) noexcept {
    const bool remembered = memory_.holds();
    double factor = 1;
    if (remembered) {
      factor = memory_.growth() == 1 ? 1 : std::pow(memory_.growth(), round.neglect.steepest_growth());
    } else if (round.neglect.gain > 0) {
      factor = round.neglect.stretch(bounds_.head(round.arms.count()).maxCoeff());
    }
    const Index leader =
        kernels::reach(means_.data(), (remembered ? memory_.stretched() : bounds_).data(),
                       round.steepness() * factor, round.mask, round.arms.count(), reach_.data());
    if (wins_outright(round, leader)) return;
    narrow(round);
    if (!remembered) bound_.note_misses(round.waiting);
    if (round.waiting <= 2 * FloatScreen::Tile::kArms || !FloatScreen::suits(bound_.weights(), dim_)) return;
    screen(round);
    narrow(round);
  }

  // Enlists the arms that can reach the leader's score. Often there are none, and one width has settled it.
  bool wins_outright(Round& round, Index leader) noexcept {
    const Contest& contest = round.contenders.contest();
    double bonus = 0;
    double threshold = kOut;
    if (contest.places == 1 && contest.least > 0 && allowed(round.mask, leader)) {
      round.arms[leader].copy_padded_to(round.work.x);
      const double width = std::sqrt(round.metric.measure(round.work.x, round.work.probe));
      ++widths_computed_;
      const double stretch = round.neglect.stretch(width);
      memory_.store(leader, width, stretch);
      bonus = round.radius * (width * stretch);
      const double doubt = round.radius * stretch * kSummingMargin * diagonal_bound(leader);
      threshold = just_under(means_[leader] + contest.least * (bonus - doubt));
    }
    if (round.mask) {
      enlist(round, [&](Index arm) { return round.mask[arm] && !(reach_[arm] < threshold); });
    } else {
      enlist(round, [&, reach = reach_.data()](Index arm) { return !(reach[arm] < threshold); });
    }
    if (round.waiting > 1 || threshold == kOut) return false;
    round.contenders.add(leader, means_[leader], bonus);
    round.waiting = 0;
    return true;
  }

  // Tightens the waiting arms' reach, by their widths in single precision.
  [[gnu::noinline]] void screen(Round& round) noexcept {
    constexpr Index kBatch = FloatScreen::Tile::kArms;
    screen_.prepare(round.metric);
    widths_computed_ += round.waiting;
    for (Index first = 0; first < round.waiting; first += kBatch) {
      const Index size = std::min(kBatch, round.waiting - first);
      round.arms.visit([&](const auto* data) { screen_.tile.load(data, &waiting_[first], size); });
      const FloatScreen::Tile::Lanes widths = screen_.widths();
      for (Index lane = 0; lane < size; ++lane) {
        const Index arm = waiting_[first + lane];
        const double width = screen_.upper_bound(widths[lane], diagonal_bound(arm));
        const double stretch = round.neglect.stretch(width);
        reach_[arm] = means_[arm] + round.steepness() * width * stretch;
        if (width < diagonal_bound(arm)) memory_.store(arm, width, stretch);
      }
    }
  }

  // Scores the most promising arm in each slice of the waiting ones, and drops those that this puts out.
  [[gnu::noinline]] void narrow(Round& round) noexcept {
    if (round.waiting <= Tile::kArms) return;
    Index likeliest[Tile::kArms];
    for (int slice = 0; slice < Tile::kArms; ++slice) {
      const Index first = round.waiting * slice / Tile::kArms;
      const Index end = round.waiting * (slice + 1) / Tile::kArms;
      Index best = waiting_[first];
      double most = reach_[best];
      for (Index n = first + 1; n < end; ++n) {
        const Index arm = waiting_[n];
        best = reach_[arm] > most ? arm : best;
        most = std::max(most, reach_[arm]);
      }
      likeliest[slice] = best;
    }
    score(round, likeliest, Tile::kArms);
    for (Index arm : likeliest) reach_[arm] = -std::numeric_limits<double>::infinity();

    const double threshold = round.contenders.threshold();
    Index kept = 0;
    for (Index n = 0, waiting = round.waiting; n < waiting; ++n) {
      const Index arm = waiting_[kept] = waiting_[n];
      kept += !(reach_[arm] < threshold);
    }
    round.waiting = kept;
  }

  // Without a branch on each arm, which would be hard to predict.
  template <class IsIn>
  void enlist(Round& round, IsIn&& is_in) noexcept {
    Index* next = waiting_.get();
    for (Index arm = 0, count = round.arms.count(); arm < count; ++arm) {
      *next = arm;
      next += is_in(arm);
    }
    round.waiting = next - waiting_.get();
  }

  // Makes contenders of up to a tile of arms.
  [[gnu::noinline]] void score(Round& round, const Index* arms, Index count) noexcept {
    round.arms.visit([&](const auto* data) { tile_.load(data, arms, count); });
    widths_computed_ += count;
    const Tile::Lanes widths =
        tile_.widths(round.metric.factor(), round.metric.diagonal().data()).unaryExpr([](double width) {
          return coarsened(width);
        });
    // The memory needs every stretch. Without it, most arms are out before theirs is taken.
    const bool remembers = round.prunes && memory_.holds();
    for (Index lane = 0; lane < count; ++lane) {
      const Index arm = arms[lane];
      const double width = widths[lane];
      const double most2 = square(round.radius * width) * (1 + round.neglect.bound(square(width)));
      if (!remembers && !round.contenders.could_win_by_square(means_[arm], most2)) continue;
      const double stretch = round.neglect.stretch(width);
      round.contenders.add(arm, means_[arm], round.radius * (width * stretch));
      if (remembers) memory_.store(arm, width, stretch);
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
  WidthBound bound_;
  WidthMemory memory_;
  FloatScreen screen_;
  Tile tile_;
  Vector means_, bounds_, reach_;  // for each arm: xᵀθ, a bound on its width, and one on its score
  std::unique_ptr<Index[]> waiting_;
  std::int64_t widths_computed_ = 0;
};

}  // namespace glb_fast::detail
