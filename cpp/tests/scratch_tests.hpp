// A caller's Scratch, and the pruning whose caches it holds. Part of core_test.cpp, to save a compilation.
#pragma once

#include "check.h"
#include "exercise.hpp"

namespace scratch_tests {

using namespace glb_fast;
using Features = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline Features normal_rows(Random& random, Index count, Index dim) {
  Features rows(count, dim);
  for (double& value : rows.reshaped()) value = random.normal();
  return rows;
}

inline const detail::DenseScratch& inside(const Scratch& scratch) {
  return dynamic_cast<const detail::DenseScratch&>(scratch.parts());
}

// LinUCB, so that nothing here hangs on a tuning.
inline Options linucb(double radius) {
  Options options;
  options.family = Family::gaussian;
  options.seed = 0;
  options.regularization = options.dispersion = 1;
  options.radius = radius;
  return options;
}

// Whether select, which prunes, finds the highest of the scores, which are all computed.
inline bool selects_the_best(const Policy& bandit, Scratch& scratch, Rows input) {
  Vector scores(bandit.count_arms(input));
  Scratch fresh = bandit.new_scratch(0);
  Index arm = 0;
  require(bandit.scores(fresh, input, scores.data()));
  require(bandit.select(scratch, input, arm));
  return scores[arm] == scores.maxCoeff();
}

inline void a_callers_scratch_decides_as_the_bandits_own(Ranker&& bandit, int rounds) {
  const auto twin = clone(bandit);
  Exercise own(bandit, 60);
  Exercise given(*twin, 60);
  Scratch scratch = twin->new_scratch(bandit.options().seed);
  for (int round = 0; round < rounds; ++round) CHECK(own.round().ok() && given.round(scratch).ok());
  CHECK(own.answers() == given.answers());

  // The twin's own stream was never drawn from.
  CHECK(to_bytes(*twin) != to_bytes(bandit));
  bandit.reseed(bandit.options().seed);
  CHECK(to_bytes(*twin) == to_bytes(bandit));
}

// Widths that are cached for the trained model would rule out the best arm of the new one.
inline void a_scratch_moves_between_models(bool same_best_arm) {
  Random random;
  Features arms = normal_rows(random, 300, 8);
  if (same_best_arm) arms(0, 0) = 10;  // whose very width is then remembered
  const ArmSet catalogue(arms);
  GLBOMD trained(8, linucb(3));
  GLBOMD barely(trained);
  for (Index n = 0; n < 300; ++n) {
    require(trained.update(arms.row(n), arms(n, 0), 100));
    require(barely.update(arms.row(n), arms(n, 0), 0.001));
  }
  Scratch scratch = trained.new_scratch(0);
  for (const Rows input : {Rows(arms), Rows(catalogue)}) {
    for (int turn = 0; turn < 3; ++turn) CHECK(selects_the_best(trained, scratch, input));
    CHECK(selects_the_best(barely, scratch, input));
  }

  Options thompson;
  thompson.explore = Explore::thompson;
  Index arm;
  double scores[300];
  CHECK(!GLBOMD(8, thompson).select(scratch, arms, arm).ok());
  CHECK(!GLBOMD(4).select(scratch, Rows(arms.data(), 300, 4), arm).ok());
  CHECK(!DuelingBandit(8).scores(scratch, arms, scores).ok());
}

// Each new arm comes to a position whose cached bound is that of a trained arm.
inline void a_scratch_follows_arms_that_come_and_go() {
  Random random;
  ContextualBandit bandit(4, 6, linucb(3));
  Scratch scratch = bandit.new_scratch(0);
  for (std::int64_t label = 6; label < 20; ++label) {
    for (Index n = 0; n < 600; ++n) {
      const Features x = normal_rows(random, 1, 4);
      CHECK(selects_the_best(bandit, scratch, x));
      require(bandit.update(x, n % 6, n % 6 == 3));
    }
    bandit.remove_arm(label % 6);
    bandit.add_arm(label);
  }

  const Features x = normal_rows(random, 1, 4);
  Index arm;
  bandit.add_arm("one more than it has room for");
  CHECK(bandit.select(scratch, x, arm).code == Code::over_limit);
  scratch.reserve(7);
  CHECK(selects_the_best(bandit, scratch, x));
}

// The share of widths that a trained bandit computes, over rounds on next_arms().
template <class NextArms>
double share_of_widths(NextArms&& next_arms) {
  constexpr Index kWarmUp = 1000;
  constexpr Index kRounds = 200;
  Random random(1);
  GLBOMD bandit(20, linucb(2));
  Scratch scratch = bandit.new_scratch(0);
  std::int64_t before = 0;
  std::int64_t offered = 0;
  for (Index round = 0, arm = 0; round < kWarmUp + kRounds; ++round) {
    if (round == kWarmUp) {
      before = inside(scratch).scorer->tools.computed;
      offered = 0;
    }
    const Rows arms = next_arms();
    require(bandit.select(scratch, arms, arm));
    offered += arms.count();
    require(bandit.update(arms[arm],
                          arms[arm].visit([](const auto* x) { return double(x[0]); }) + random.normal()));
  }
  CHECK(inside(scratch).scorer->tools.computed - before >= kRounds);  // the counter works
  return double(inside(scratch).scorer->tools.computed - before) / double(offered);
}

inline void pruning_skips_most_widths() {
  Random random;
  const Features pool = normal_rows(random, 8 * 500, 20);
  const Rows fixed(pool.data(), 500, 20);
  const ArmSet prepared(fixed);
  Index turn = 0;
  CHECK(share_of_widths([&] { return Rows(&pool(500 * (++turn % 8), 0), 500, 20); }) < 0.05);
  CHECK(share_of_widths([&] { return fixed; }) < 0.05);
  CHECK(share_of_widths([&] { return Rows(prepared); }) < 0.05);
}

inline void pruning_skips_most_contextual_arms() {
  constexpr Index kArms = 40;
  constexpr Index kRounds = 200;
  Random random;
  const Features truth = normal_rows(random, kArms, 5);
  ContextualBandit bandit(5, kArms, linucb(2));
  for (Index n = 0; n < 100 * kArms; ++n) {
    const Features x = normal_rows(random, 1, 5);
    require(bandit.update(x, n % kArms, truth.row(n % kArms).dot(x.row(0)) + random.normal()));
  }
  Scratch scratch = bandit.new_scratch(0);
  Index scored = 0;
  for (Index round = 0; round < kRounds; ++round) {
    CHECK(selects_the_best(bandit, scratch, normal_rows(random, 1, 5)));
    scored += inside(scratch).contenders.size();
  }
  CHECK(scored >= kRounds && scored < kRounds * kArms / 5);
}

inline void run() {
  for_each_bandit(9, a_callers_scratch_decides_as_the_bandits_own);
  for (const bool same_best_arm : {false, true}) a_scratch_moves_between_models(same_best_arm);
  a_scratch_follows_arms_that_come_and_go();
  pruning_skips_most_widths();
  pruning_skips_most_contextual_arms();
}

}  // namespace scratch_tests
