// From scores to decisions, for any model's arms: the random radius, epsilon and probabilities.
//
// A refused call must leave the random stream as it was, so each works on a copy and stores it last.
#pragma once

#include <utility>

#include "glb_fast/common/call.hpp"
#include "glb_fast/common/thompson.hpp"

namespace glb_fast::detail::decisions {

template <class Arms>
Status rank(const Arms& arms, Index& count, Index* best) noexcept {
  GLB_FAST_TRY(check(count >= 0, "k", "not be negative", double(count)));
  GLB_FAST_TRY(arms.shortlist(Bonus::exploring, {std::max<Index>(count, 1)}));
  Contenders& contenders = arms.scratch.contenders;
  count = std::min(count, contenders.size());
  contenders.sort_best(count, 1, arms.scale);
  for (Index place = 0; place < count; ++place) best[place] = contenders.begin()[place].arm;
  return {};
}

// Of the decisions that are made under a wide prior. A greedy learner makes none.
template <class Arms>
double bold_share(const Arms& arms) noexcept {
  return Arms::kDares && arms.model.options.confidence_scale > 0 ? 1.0 / practical::kRadii : 0;
}

// Fills the contenders for one random decision, which scores them at the multiplier that this sets.
template <class Arms>
EIGEN_ALWAYS_INLINE Status explore(const Arms& arms, Index places, Random& random,
                                   double& multiplier) noexcept {
  multiplier = arms.model.recipe.exploration.draw_multiplier(random);
  if constexpr (Arms::kDraws) {
    if (arms.model.recipe.thompson) return arms.draw(random);
  }
  if (bold_share(arms) > 0 && random.uniform() < bold_share(arms)) {
    multiplier = 1;
    return arms.shortlist(Bonus::bold, {places});
  }
  return arms.shortlist(Bonus::exploring, {places, multiplier, multiplier});
}

template <class Arms>
EIGEN_ALWAYS_INLINE Status select(const Arms& arms, Index& arm) noexcept {
  Random random = arms.scratch.stream;
  double multiplier;
  GLB_FAST_TRY(explore(arms, 1, random, multiplier));
  arm = arms.scratch.contenders.best(multiplier, random.word(), arms.scale).arm;
  if (const double epsilon = arms.model.options.epsilon; epsilon > 0 && random.uniform() < epsilon) {
    auto skip = Index(random.word() % std::uint64_t(count_allowed(arms.mask, arms.count())));
    for (arm = 0; !allowed(arms.mask, arm) || skip-- > 0;) ++arm;
  }
  arms.scratch.stream = random;
  return {};
}

// Writes each arm's chance under select().
template <class Arms>
[[gnu::noinline]] Status distribute(const Arms& arms, Random& random, double* probabilities) noexcept {
  const auto& recipe = arms.model.recipe;
  const Exploration& exploration = recipe.exploration;
  Contenders& contenders = arms.scratch.contenders;
  const int levels = exploration.levels();
  const Contest radii{1, exploration.multiplier(0), exploration.multiplier(levels - 1)};
  GLB_FAST_TRY(arms.shortlist(Bonus::exploring,
                              recipe.thompson ? Contest{1, -kThompsonReach, kThompsonReach} : radii));
  const Index count = arms.count();
  std::fill_n(probabilities, count, 0.0);
  if (recipe.thompson) {
    if constexpr (Arms::kDraws) add_thompson_shares(arms, contenders, random, probabilities);
  } else {
    const double bold = bold_share(arms);
    contenders.drop_losers();
    for (int level = 0; level < levels; ++level) {
      contenders.award(exploration.multiplier(level), arms.scale, (1 - bold) / levels, probabilities);
    }
    if (bold > 0) {
      GLB_FAST_TRY(arms.shortlist(Bonus::bold, {}));
      contenders.award(1, arms.scale, bold, probabilities);
    }
  }

  const double epsilon = arms.model.options.epsilon;
  const double floor = epsilon / double(count_allowed(arms.mask, count));
  for (Index k = 0; k < count; ++k) {
    probabilities[k] = allowed(arms.mask, k) ? (1 - epsilon) * std::min(1.0, probabilities[k]) + floor : 0;
  }
  return {};
}

template <class Arms>
Status sample(const Arms& arms, Index& arm, double& probability) noexcept {
  Random random = arms.scratch.stream;
  Vector& chances = arms.scratch.per_arm;
  GLB_FAST_TRY(distribute(arms, random, chances.data()));
  double left = random.uniform();
  arm = 0;
  for (Index k = 0, count = arms.count(); k < count && left > 0; ++k) {
    if (chances[k] > 0) {
      arm = k;
      left -= chances[k];
    }
  }
  probability = chances[arm];
  arms.scratch.stream = random;
  return {};
}

// Each slot is a sample from the arms that it allows and that are left, while there are any. Its mask starts
// `stride` entries after that of the slot before. Only the first can be refused.
template <class Arms>
Status sample_slate(Arms arms, Index& count, Index* slate, double* probabilities, Index stride = 0) noexcept {
  GLB_FAST_TRY(check(count >= 0, "k", "not be negative", double(count)));
  const Index slots = std::min(count, stride > 0 ? arms.count() : count_allowed(arms.mask, arms.count()));
  GLB_FAST_TRY(check_count("the number of slots", slots, 0, limits::kSlots));
  if (slots == 0) return arms.shortlist(Bonus::none, {});  // which checks the features
  std::uint8_t* const left = arms.scratch.unplaced.data();
  const Mask masks = std::exchange(arms.mask, left);
  Index slot = 0;
  for (; slot < slots; ++slot) {
    for (Index arm = 0; arm < arms.count(); ++arm) left[arm] = allowed(masks, slot * stride + arm);
    for (Index earlier = 0; earlier < slot; ++earlier) left[slate[earlier]] = false;
    if (count_allowed(left, arms.count()) == 0) break;
    GLB_FAST_TRY(sample(arms, slate[slot], probabilities[slot]));
  }
  count = slot;
  return {};
}

}  // namespace glb_fast::detail::decisions
