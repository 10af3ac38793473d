// The arms still in the running for a decision, and the one rule of pruning: an arm is out when a bound on
// its score is below what enough others are sure of.
//
// A decision multiplies the radius by a random factor, so each arm's score is a line in that multiplier. Arms
// are compared by their standing: their score, or their worth if the call has stakes.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <tuple>

#include "glb_fast/common/stakes.hpp"

namespace glb_fast::detail {

// Asks for every arm that is among the best `places` at some multiplier from `least` to `most`.
struct Contest {
  static constexpr Index kEveryArm = std::numeric_limits<Index>::max();

  Index places = 1;
  double least = 1;
  double most = 1;
};

// What a bound must fall short of to rule an arm out against this score, since the two round differently.
inline double just_under(double score) noexcept { return score - kRounding * std::abs(score); }

struct Contender {
  Index arm;
  double mean, bonus;

  double score(double multiplier) const noexcept { return mean + multiplier * bonus; }
  bool ties_with(const Contender& other) const noexcept { return mean == other.mean && bonus == other.bonus; }
};

// Nothing here depends on the order of the contenders, nor on which losers were pruned. So a decision is
// the same whatever the caches hold.
class Contenders {
 public:
  void reserve(Index arms) {
    items_.reset(new Contender[arms]);
    sure_standings_.reset(new double[arms]);
  }

  // For all the contests of a call.
  void compare_by(const Worth& worth) noexcept {
    worth_ = worth;
    is_staked_ = !worth.stakes.empty();
  }
  bool is_staked() const noexcept { return is_staked_; }
  const Worth& worth() const noexcept { return worth_; }

  // It rises with the multiplier, whatever the sign of the arm's value.
  double standing(const Contender& a, double multiplier) const noexcept {
    if (!is_staked_) return a.score(multiplier);
    return worth_.at(a.arm, a.score(worth_.stakes.value(a.arm) < 0 ? -multiplier : multiplier));
  }

  void start(const Contest& contest) noexcept {
    contest_ = contest;
    size_ = sure_count_ = 0;
    threshold_ = std::numeric_limits<double>::lowest();
  }
  const Contest& contest() const noexcept { return contest_; }

  // An arm whose standing cannot reach this is out.
  double threshold() const noexcept { return threshold_; }
  // A bound on an arm's standing, from one on its score.
  double reach(Index arm, double score_bound) const noexcept {
    return is_staked_ ? worth_.most(arm, score_bound) : score_bound;
  }
  bool could_win(Index arm, double mean, double bonus_bound) const noexcept {
    return !(reach(arm, mean + contest_.most * bonus_bound) < threshold_);
  }

  // The same from the bound's square, which mostly spares a root.
  bool could_win_by_square(Index arm, double mean, double bonus_bound2) const noexcept {
    if (is_staked_) return could_win(arm, mean, std::sqrt(bonus_bound2));
    return mean >= threshold_ || !(square(contest_.most) * bonus_bound2 < square(threshold_ - mean));
  }

  void add(Index arm, double mean, double bonus) noexcept {
    Contender& added = items_[size_++] = {arm, mean, bonus};
    // The mean of an arm without value does not matter, and so must not break its ties.
    if (is_staked_ && worth_.stakes.value(arm) == 0) added = {arm, 0, 0};
    if (contest_.places == Contest::kEveryArm) return;
    const double sure = standing(added, contest_.least);
    if (sure > threshold_) raise_threshold(sure);
  }

  template <class IsOut>
  void drop_if(IsOut&& is_out) noexcept {
    size_ = std::remove_if(begin(), end(), is_out) - begin();
  }

  // A line that is under another at both ends of the contest is under it throughout. So an arm is out if
  // it is under all the best few at some multiplier, at both ends. A worth is no line.
  void drop_the_dominated() noexcept {
    if (is_staked_) return;
    for (const double multiplier : {(contest_.least + contest_.most) / 2, contest_.most, contest_.least}) {
      if (size_ <= kFewContenders + contest_.places) return;
      sort_best(contest_.places, size_, multiplier);
      double low_end = HUGE_VAL;
      double high_end = HUGE_VAL;
      for (Index n = 0; n < contest_.places; ++n) {
        low_end = std::min(low_end, just_under(items_[n].score(contest_.least)));
        high_end = std::min(high_end, just_under(items_[n].score(contest_.most)));
      }
      drop_if([&](const Contender& a) {
        return a.score(contest_.least) < low_end && a.score(contest_.most) < high_end;
      });
    }
  }

  Index size() const noexcept { return size_; }
  Contender* begin() const noexcept { return items_.get(); }
  Contender* end() const noexcept { return begin() + size_; }

  // Each salt breaks exact ties in its own way.
  const Contender& best(double multiplier, std::uint64_t salt = 0) const noexcept {
    return best_of(size_, multiplier, salt);
  }

  // Moves those to the front that may come first at some multiplier of the contest, and counts them.
  Index bring_leaders_forward() noexcept {
    const double sure = just_under(standing(best(contest_.least), contest_.least));
    const auto leads = [&](const Contender& a) { return !(standing(a, contest_.most) < sure); };
    return std::partition(begin(), end(), leads) - begin();
  }

  // Moves the best of the first `among` to the front, in order; of equal standings, the first arm first.
  void sort_best(Index count, Index among, double multiplier) noexcept {
    std::partial_sort(begin(), begin() + count, begin() + among, [&](const Contender& a, const Contender& b) {
      return std::tuple(standing(a, multiplier), b.arm) > std::tuple(standing(b, multiplier), a.arm);
    });
  }

  // Shares a probability evenly between the best of the leaders and the arms that tie with it, by calls of
  // give(arm, its share).
  template <class Give>
  void award(Index leaders, double multiplier, double probability, Give&& give) const noexcept {
    const Contender& winner = best_of(leaders, multiplier, 0);
    const auto tied = [&](const Contender& other) {
      return &other == &winner ||
             (other.ties_with(winner) && standing(other, multiplier) == standing(winner, multiplier));
    };
    const double share = probability / double(std::count_if(begin(), begin() + leaders, tied));
    for (Index n = 0; n < leaders; ++n) {
      if (tied(items_[n])) give(items_[n].arm, share);
    }
  }

 private:
  static constexpr Index kFewContenders = 32;  // which take less time to compare than to thin out

  const Contender& best_of(Index count, double multiplier, std::uint64_t salt) const noexcept {
    const auto tie_break = [&](const Contender& a) {
      return std::tuple(a.bonus, a.mean, scramble(salt + a.arm));
    };
    const Contender* best = begin();
    double top = -std::numeric_limits<double>::infinity();
    for (const Contender* other = begin(); other != begin() + count; ++other) {
      const double own = standing(*other, multiplier);
      if (own > top || (own == top && tie_break(*other) > tie_break(*best))) {
        best = other;
        top = own;
      }
    }
    return *best;
  }

  void raise_threshold(double sure) noexcept {
    if (contest_.places > 1) {
      double* const heap = sure_standings_.get();
      heap[sure_count_++] = sure;
      std::push_heap(heap, heap + sure_count_, std::greater<>());
      if (sure_count_ > contest_.places) std::pop_heap(heap, heap + sure_count_--, std::greater<>());
      if (sure_count_ < contest_.places) return;
      sure = heap[0];
    }
    threshold_ = std::max(threshold_, just_under(sure));
  }

  Contest contest_;
  Worth worth_;
  bool is_staked_ = false;
  std::unique_ptr<Contender[]> items_;
  std::unique_ptr<double[]> sure_standings_;  // a min-heap of the best ones at the least multiplier
  Index size_ = 0;
  Index sure_count_ = 0;
  double threshold_ = 0;
};

}  // namespace glb_fast::detail
