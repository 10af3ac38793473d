// Thompson sampling has no closed form, so its probabilities are the winners' shares of many draws.
#pragma once

#include "glb_fast/common/contenders.hpp"

namespace glb_fast::detail {

inline constexpr int kThompsonDraws = 1000;
// A drawn score strays this many deviations from its mean once in 10⁹ draws. An arm that would need more to
// win is not drawn for.
inline constexpr double kThompsonReach = 6;

// Draws are made side by side, one in each lane, so that the arms are read once for many of them.
using DrawnScores = Eigen::Array<double, 40, 1>;
using Draws = Eigen::Array<double, DrawnScores::RowsAtCompileTime, Eigen::Dynamic>;  // of θ, a row each
static_assert(kThompsonDraws % DrawnScores::RowsAtCompileTime == 0);

// Adds each contender's share of the draws that it wins. Their bonuses are the deviations of their scores.
template <class Arms>
[[gnu::noinline]] void add_thompson_shares(const Arms& arms, Contenders& contenders, Random& random,
                                           double* shares) noexcept {
  constexpr int kSide = DrawnScores::RowsAtCompileTime;
  contenders.drop_losers();
  contenders.sort_best(contenders.size(), kThompsonReach, arms.scale);
  for (int done = 0; done < kThompsonDraws; done += kSide) {
    arms.draw_many(random);
    Random replay = random;
    DrawnScores best = DrawnScores::Constant(-std::numeric_limits<double>::infinity());
    DrawnScores ties = DrawnScores::Zero();
    Index winners[kSide] = {};
    double lowest_best = best[0];
    const Contender* end = contenders.begin();
    for (; end != contenders.end() && !(arms.scale(*end, kThompsonReach) < lowest_best); ++end) {
      const DrawnScores scores = arms.drawn_scores(*end, random);
      if ((scores - best).maxCoeff() < 0) continue;
      for (int lane = 0; lane < kSide; ++lane) {
        if (scores[lane] > best[lane]) {
          best[lane] = scores[lane];
          winners[lane] = end->arm;
          ties[lane] = 0;
        }
        ties[lane] += scores[lane] == best[lane];
      }
      lowest_best = best.minCoeff();
    }
    if (ties.maxCoeff() == 1) {
      for (const Index winner : winners) shares[winner] += 1;
      continue;
    }
    for (const Contender* arm = contenders.begin(); arm != end; ++arm) {
      shares[arm->arm] += (arms.drawn_scores(*arm, replay) == best).select(ties.inverse(), 0).sum();
    }
  }
  for (const Contender& arm : contenders) shares[arm.arm] /= kThompsonDraws;
}

}  // namespace glb_fast::detail
