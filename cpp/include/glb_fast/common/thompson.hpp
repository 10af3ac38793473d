// Thompson sampling has no closed form, so its probabilities are the winners' shares of many draws.
#pragma once

#include "glb_fast/common/chances.hpp"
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
                                           Chances& shares) noexcept {
  constexpr int kSide = DrawnScores::RowsAtCompileTime;
  constexpr Index kAhead = 4;
  const Index leaders = contenders.bring_leaders_forward();
  contenders.sort_best(leaders, leaders, kThompsonReach);
  const auto drawn_standings = [&](const Contender& arm, Random& stream) {
    DrawnScores scores = arms.drawn_scores(arm, stream);
    for (int lane = 0; contenders.is_staked() && lane < kSide; ++lane)
      scores[lane] = contenders.worth().at(arm.arm, scores[lane]);
    return scores;
  };
  for (int done = 0; done < kThompsonDraws; done += kSide) {
    arms.draw_many(random);
    Random replay = random;
    DrawnScores best = DrawnScores::Constant(-std::numeric_limits<double>::infinity());
    DrawnScores ties = DrawnScores::Zero();
    Index winners[kSide] = {};
    double lowest_best = best[0];
    const Contender* end = contenders.begin();
    for (; end != contenders.begin() + leaders; ++end) {
      if (contenders.standing(*end, kThompsonReach) < lowest_best) break;
      if (end + kAhead < contenders.begin() + leaders) arms.prefetch(end[kAhead].arm);
      const DrawnScores scores = drawn_standings(*end, random);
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
      for (const Index winner : winners) shares.add(winner, 1);
      continue;
    }
    for (const Contender* arm = contenders.begin(); arm != end; ++arm) {
      shares.add(arm->arm, (drawn_standings(*arm, replay) == best).select(ties.inverse(), 0).sum());
    }
  }
  shares.divide_by(kThompsonDraws);
}

}  // namespace glb_fast::detail
