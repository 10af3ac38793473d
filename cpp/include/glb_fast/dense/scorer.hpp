// Reads one ellipsoid over an arm set: xᵀθ + β‖x‖ in the H⁻¹ norm.
//
// A width costs O(d²), so the scorer prunes. Each arm starts with a cheap bound on its width: one remembered
// from before, or else a diagonal one. The likeliest arms set a threshold. Arms that can still reach it get a
// width in single precision, and those that then can are scored. The winners are exactly those of computing
// every width.
#pragma once

#include <memory>
#include <numeric>

#include "glb_fast/dense/width_memory.hpp"
#include "glb_fast/dense/width_tools.hpp"

namespace glb_fast::detail {

class Scorer {
 public:
  explicit Scorer(Index dim) : tools(dim), dim_(dim), memory_(dim) {}

  void reserve(Index arms) {
    for (Vector* values : {&means_, &bounds_, &reach_}) *values = padded_zeros(arms);
    waiting_.reset(new Index[arms]);
    memory_.reserve(arms, dim_);
  }

  // For another model than the last.
  void discard_caches() noexcept {
    tools.bound.discard();
    memory_.discard();
  }

  // Adds the allowed arms that may win the contest. They have the model's number of features.
  Status shortlist(const ScoreRule& rule, Rows arms, Mask mask, Workspace& work,
                   Contenders& contenders) noexcept {
    if (rule.radius == 0) return list_means(rule.theta, arms, mask, contenders);
    Round round{rule.metric, arms, mask, rule.radius, rule.neglect, work, contenders};
    const bool contested = contenders.contest().places < arms.count();
    if (contested) memory_.stretch_by(rule.neglect);
    round.prunes = contested && recall(rule, arms);
    if (!round.prunes) {
      const bool records = contested && memory_.wants(arms);
      round.prunes = records || (contested && arms.count() > kFewArms);
      if (round.prunes) tools.bound.keep_useful(rule.metric);
      const bool ordinary = sweep(rule.theta, arms);
      if (!ordinary) GLB_FAST_TRY(arms.check("arms", dim_));
      if (round.prunes) {
        const Index count = padded(arms.count());
        bounds_.head(count) = bounds_.head(count).cwiseSqrt() * tools.bound.growth(rule.metric);
      }
      if (records && ordinary) memory_.record(arms, rule.metric, bounds_);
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

  WidthTools tools;

 private:
  using Tile = WidthTools::Tile;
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

  [[gnu::noinline]] Status list_means(const Vector& theta, Rows arms, Mask mask,
                                      Contenders& contenders) noexcept {
    if (!sweep(theta, arms)) GLB_FAST_TRY(arms.check("arms", dim_));
    for (Index k = 0; k < arms.count(); ++k) {
      if (allowed(mask, k) && contenders.could_win(k, means_[k], 0)) contenders.add(k, means_[k], 0);
    }
    return {};
  }

  // Finds the arms' means and the squares of their diagonal bounds. A NaN or a huge feature shows in its
  // arm's bound, so this returns whether all are ordinary, and those need no other check.
  bool sweep(const Vector& theta, Rows arms) noexcept {
    arms.visit([&](const auto* data) {
      kernels::sweep<true>(data, arms.count(), dim_, theta.data(), tools.bound.weights().data(),
                           means_.data(), bounds_.data());
    });
    Block sum = Block::Zero();
    for (Index k = 0; k < arms.count(); k += kBlock) sum += block_at(&bounds_[k]);
    return sum.sum() < tools.bound.least_weight() * square(limits::kMagnitude) / 2;
  }

  // Finds the means of arms that are as remembered, and were checked then. Returns whether these are.
  bool recall(const ScoreRule& rule, Rows arms) noexcept {
    if (!memory_.open(arms, rule.metric)) return false;
    for (Index first = 0, slice = memory_.slice(); first < arms.count(); first += slice) {
      const Index count = std::min(slice, arms.count() - first);
      if (!memory_.still_holds(arms, first, count)) return false;
      arms.visit([&](const auto* data) {
        kernels::sweep<false>(data + first * dim_, count, dim_, rule.theta.data(), nullptr, &means_[first],
                              nullptr);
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
    if (round.contenders.is_staked()) reach_by_worth(round);
    if (wins_outright(round, leader)) return;
    narrow(round);
    if (!remembered) tools.bound.note_misses(round.waiting);
    if (round.waiting <= 2 * FloatScreen::Tile::kArms || !FloatScreen::suits(tools.bound.weights(), dim_))
      return;
    screen(round);
    narrow(round);
  }

  [[gnu::noinline]] void reach_by_worth(const Round& round) noexcept {
    for (Index arm = 0; arm < round.arms.count(); ++arm)
      reach_[arm] = round.contenders.reach(arm, reach_[arm]);
  }

  // Enlists the arms that can reach the leader's score. Often there are none, and one width has settled it.
  bool wins_outright(Round& round, Index leader) noexcept {
    const Contest& contest = round.contenders.contest();
    double bonus = 0;
    double threshold = kOut;
    if (contest.places == 1 && contest.least > 0 && !round.contenders.is_staked() &&
        allowed(round.mask, leader)) {
      round.arms[leader].copy_padded_to(round.work.x);
      const double width = std::sqrt(round.metric.measure(round.work.x, round.work.probe));
      ++tools.computed;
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
    tools.screen.prepare(round.metric);
    for (Index first = 0; first < round.waiting; first += kBatch) {
      const Index size = std::min(kBatch, round.waiting - first);
      const FloatScreen::Tile::Lanes widths = tools.rough(round.arms, &waiting_[first], size);
      for (Index lane = 0; lane < size; ++lane) {
        const Index arm = waiting_[first + lane];
        const double width = tools.screen.upper_bound(widths[lane], diagonal_bound(arm));
        const double stretch = round.neglect.stretch(width);
        reach_[arm] = round.contenders.reach(arm, means_[arm] + round.steepness() * width * stretch);
        if (width < diagonal_bound(arm)) memory_.store(arm, width, stretch);
      }
    }
  }

  // Scores the most promising arm in each slice of the waiting ones, and drops those that this puts out. With
  // twice as many slices as places, the threshold is near its last value.
  [[gnu::noinline]] void narrow(Round& round) noexcept {
    const Index tiles = 1 + (2 * round.contenders.contest().places - 1) / Tile::kArms;
    const Index slices = tiles * Tile::kArms;
    if (round.waiting <= slices) return;
    for (Index slice = 0; slice < slices;) {
      Index likeliest[Tile::kArms];
      for (Index& arm : likeliest) {
        arm = likeliest_of(round.waiting * slice / slices, round.waiting * (slice + 1) / slices);
        ++slice;
      }
      score(round, likeliest, Tile::kArms);
      for (Index arm : likeliest) reach_[arm] = -std::numeric_limits<double>::infinity();
    }

    const double threshold = round.contenders.threshold();
    Index kept = 0;
    for (Index n = 0, waiting = round.waiting; n < waiting; ++n) {
      const Index arm = waiting_[kept] = waiting_[n];
      kept += !(reach_[arm] < threshold);
    }
    round.waiting = kept;
  }

  Index likeliest_of(Index first, Index end) const noexcept {
    Index best = waiting_[first];
    double most = reach_[best];
    for (Index n = first + 1; n < end; ++n) {
      const Index arm = waiting_[n];
      best = reach_[arm] > most ? arm : best;
      most = std::max(most, reach_[arm]);
    }
    return best;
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
    const Tile::Lanes widths = tools.exact(round.metric, round.arms, arms, count);
    // The memory needs every stretch. Without it, most arms are out before theirs is taken.
    const bool remembers = round.prunes && memory_.holds();
    for (Index lane = 0; lane < count; ++lane) {
      const Index arm = arms[lane];
      const double width = widths[lane];
      const double most2 = square(round.radius * width) * (1 + round.neglect.bound(square(width)));
      if (!remembers && !round.contenders.could_win_by_square(arm, means_[arm], most2)) continue;
      const double stretch = round.neglect.stretch(width);
      round.contenders.add(arm, means_[arm], round.radius * (width * stretch));
      if (remembers) memory_.store(arm, width, stretch);
    }
  }

  Index dim_;
  WidthMemory memory_;
  Vector means_, bounds_, reach_;  // for each arm: xᵀθ, a bound on its width, and one on its score
  std::unique_ptr<Index[]> waiting_;
};

}  // namespace glb_fast::detail
