// The arms still in the running for a decision, and the one rule of pruning: an arm is out when a bound on
// its score is below what enough others are sure of.
//
// A decision multiplies the radius by a random factor, so each arm's score is a line in that multiplier.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <tuple>

#include "glb_fast/numerics/random.hpp"
#include "glb_fast/numerics/vectors.hpp"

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

// A scale is what contenders are compared on: scale(contender, multiplier). This one is their own.
struct PlainScale {
  double operator()(const Contender& a, double multiplier) const noexcept { return a.score(multiplier); }
};

// Nothing here depends on the order of the contenders, nor on which losers were pruned. So a decision is
// the same whatever the caches hold.
class Contenders {
 public:
  void reserve(Index arms) {
    items_.reset(new Contender[arms]);
    sure_scores_.reset(new double[arms]);
  }

  void start(const Contest& contest) noexcept {
    contest_ = contest;
    size_ = sure_count_ = 0;
    threshold_ = std::numeric_limits<double>::lowest();
  }
  const Contest& contest() const noexcept { return contest_; }

  // An arm whose score cannot reach this is out.
  double threshold() const noexcept { return threshold_; }
  bool could_win(double mean, double bonus_bound) const noexcept {
    return !(mean + contest_.most * bonus_bound < threshold_);
  }

  // The same from the bound's square, which spares a root.
  bool could_win_by_square(double mean, double bonus_bound2) const noexcept {
    return mean >= threshold_ || !(square(contest_.most) * bonus_bound2 < square(threshold_ - mean));
  }

  void add(Index arm, double mean, double bonus) noexcept {
    items_[size_++] = {arm, mean, bonus};
    const double sure = mean + contest_.least * bonus;
    if (sure > threshold_ && contest_.places != Contest::kEveryArm) raise_threshold(sure);
  }

  // Drops those that were added before the threshold passed them.
  void drop_losers() noexcept {
    drop_if([&](const Contender& a) { return !could_win(a.mean, a.bonus); });
  }
  template <class IsOut>
  void drop_if(IsOut&& is_out) noexcept {
    size_ = std::remove_if(begin(), end(), is_out) - begin();
  }

  Index size() const noexcept { return size_; }
  Contender* begin() const noexcept { return items_.get(); }
  Contender* end() const noexcept { return begin() + size_; }

  // Each salt breaks exact ties in its own way.
  template <class Scale = PlainScale>
  const Contender& best(double multiplier, std::uint64_t salt = 0, const Scale& scale = {}) const noexcept {
    const auto tie_break = [&](const Contender& a) {
      return std::tuple(a.bonus, a.mean, scramble(salt + a.arm));
    };
    const Contender* best = begin();
    double top = -std::numeric_limits<double>::infinity();
    for (const Contender& other : *this) {
      const double score = scale(other, multiplier);
      if (score > top || (score == top && tie_break(other) > tie_break(*best))) {
        best = &other;
        top = score;
      }
    }
    return *best;
  }

  // Moves the best to the front, in order; of equal scores, the first arm first.
  template <class Scale = PlainScale>
  void sort_best(Index count, double multiplier, const Scale& scale = {}) noexcept {
    std::partial_sort(begin(), begin() + count, end(), [&](const Contender& a, const Contender& b) {
      return std::tuple(scale(a, multiplier), b.arm) > std::tuple(scale(b, multiplier), a.arm);
    });
  }

  // Shares a probability evenly between the best and the arms that tie with it.
  template <class Scale>
  void award(double multiplier, const Scale& scale, double probability,
             double* probabilities) const noexcept {
    const Contender& winner = best(multiplier, 0, scale);
    const auto tied = [&](const Contender& other) {
      return &other == &winner ||
             (other.ties_with(winner) && scale(other, multiplier) == scale(winner, multiplier));
    };
    const double share = probability / double(std::count_if(begin(), end(), tied));
    for (const Contender& other : *this) probabilities[other.arm] += tied(other) ? share : 0;
  }

 private:
  void raise_threshold(double sure) noexcept {
    if (contest_.places > 1) {
      double* const heap = sure_scores_.get();
      heap[sure_count_++] = sure;
      std::push_heap(heap, heap + sure_count_, std::greater<>());
      if (sure_count_ > contest_.places) std::pop_heap(heap, heap + sure_count_--, std::greater<>());
      if (sure_count_ < contest_.places) return;
      sure = heap[0];
    }
    threshold_ = std::max(threshold_, just_under(sure));
  }

  Contest contest_;
  std::unique_ptr<Contender[]> items_;
  std::unique_ptr<double[]> sure_scores_;  // a min-heap of the best scores at the least multiplier
  Index size_ = 0;
  Index sure_count_ = 0;
  double threshold_ = 0;
};

}  // namespace glb_fast::detail
