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
  contenders.sort_best(count, contenders.size(), 1);
  for (Index place = 0; place < count; ++place) best[place] = contenders.begin()[place].arm;
  return {};
}

// Of the decisions that are made under a wide prior. A greedy learner makes none.
template <class Call>
double bold_share(const Options& options) noexcept {
  return Call::kDares && options.confidence_scale > 0 ? 1.0 / practical::kRadii : 0;
}

// Fills the contenders for one random decision, which scores them at the multiplier that this sets.
template <class Arms>
EIGEN_ALWAYS_INLINE Status explore(const Arms& arms, Index places, Random& random,
                                   double& multiplier) noexcept {
  multiplier = arms.model.recipe.exploration.draw_multiplier(random);
  if constexpr (Arms::kDraws) {
    if (arms.model.recipe.thompson) return arms.draw(places, random);
  }
  const double bold = bold_share<Arms>(arms.model.options);
  if (bold > 0 && random.uniform() < bold) {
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
  arm = arms.scratch.contenders.best(multiplier, random.word()).arm;
  if (const double epsilon = arms.model.options.epsilon; epsilon > 0 && random.uniform() < epsilon) {
    const Allowed allowed = arms.allowed();
    arm = allowed.at(Index(random.word() % std::uint64_t(allowed.count())));
  }
  arms.scratch.stream = random;
  return {};
}

// Makes the draws of select() or sample() and no more, which Thompson sampling cannot.
template <class Call>
bool skip(const typename Call::Model& model, Decision decision, Random& random) noexcept {
  if (model.recipe.thompson) return false;
  random.word();
  if (decision == Decision::sample) return true;
  model.recipe.exploration.draw_multiplier(random);
  if (bold_share<Call>(model.options) > 0) random.word();
  if (model.options.epsilon > 0 && random.uniform() < model.options.epsilon) random.word();
  return true;
}

// Lists the arms that may win any of the first few places, in any decision that select() could make.
template <class Arms>
[[gnu::noinline]] Status list_contenders(const Arms& arms, Index places) noexcept {
  const auto& recipe = arms.model.recipe;
  if (bold_share<Arms>(arms.model.options) > 0) {
    GLB_FAST_TRY(arms.shortlist(Bonus::bold, {places}));
    arms.scratch.contenders.drop_the_dominated();
    const Worth worth = arms.scratch.contenders.worth();
    std::swap(arms.scratch.contenders, arms.scratch.bold_contenders);
    arms.scratch.contenders.compare_by(worth);
  }
  const Exploration& exploration = recipe.exploration;
  const Contest radii{places, exploration.multiplier(0), exploration.multiplier(exploration.levels() - 1)};
  if (recipe.thompson) return arms.shortlist(Bonus::exploring, {places, -kThompsonReach, kThompsonReach});
  GLB_FAST_TRY(arms.shortlist(Bonus::exploring, radii));
  arms.scratch.contenders.drop_the_dominated();
  return {};
}

// Finds the listed contenders' chances under select(), before epsilon.
template <class Arms>
[[gnu::noinline]] void find_chances(const Arms& arms, Random& random) noexcept {
  PolicyScratch& scratch = arms.scratch;
  scratch.chances.clear();
  if constexpr (Arms::kDraws) {
    if (arms.model.recipe.thompson)
      return add_thompson_shares(arms, scratch.contenders, random, scratch.chances);
  }
  const auto give = [&](Index arm, double share) { scratch.chances.add(arm, share); };
  const Exploration& exploration = arms.model.recipe.exploration;
  const double bold = bold_share<Arms>(arms.model.options);
  const Index leaders = scratch.contenders.bring_leaders_forward();
  for (int level = 0; level < exploration.levels(); ++level)
    scratch.contenders.award(leaders, exploration.multiplier(level), (1 - bold) / exploration.levels(), give);
  if (bold > 0) scratch.bold_contenders.award(scratch.bold_contenders.size(), 1, bold, give);
}

// After find_chances(): calls visit(arm, its chance) for each arm that has one, and is not in the slate.
template <class Arms, class Visit>
void for_each_chance(const Arms& arms, Candidates slate, Visit&& visit) noexcept {
  PolicyScratch& scratch = arms.scratch;
  const double epsilon = arms.model.options.epsilon;
  if (epsilon == 0) {
    for (const Index arm : scratch.chances.winners()) visit(arm, scratch.chances[arm]);
    return;
  }
  const Allowed allowed = arms.allowed();
  const auto taken =
      std::count_if(slate.begin(), slate.end(), [&](Index arm) { return allowed.passes(arm); });
  const double floor = epsilon / double(allowed.count() - taken);
  allowed.for_each([&](Index arm) {
    if (!scratch.placed[arm]) visit(arm, (1 - epsilon) * scratch.chances[arm] + floor);
  });
}

// After find_chances()
template <class Arms>
void write_chances(const Arms& arms, double* probabilities) noexcept {
  std::fill_n(probabilities, arms.outputs(), 0.0);
  for_each_chance(arms, {}, [&](Index arm, double chance) { probabilities[arms.output_of(arm)] = chance; });
}

// Writes each arm's chance under select().
template <class Arms>
[[gnu::noinline]] Status distribute(const Arms& arms, double* probabilities) noexcept {
  Random random = arms.scratch.stream;
  GLB_FAST_TRY(list_contenders(arms, 1));
  find_chances(arms, random);
  write_chances(arms, probabilities);
  return {};
}

// Draws one more arm for a slate from the listed contenders.
template <class Arms>
[[gnu::noinline]] void draw_slot(const Arms& arms, Candidates slate, Index& drawn,
                                 double& probability) noexcept {
  Random random = arms.scratch.stream;
  find_chances(arms, random);
  double left = random.uniform();
  for_each_chance(arms, slate, [&](Index arm, double chance) {
    if (!(left > 0 && chance > 0)) return;
    drawn = arm;
    probability = chance;
    left -= chance;
  });
  arms.scratch.stream = random;
}

template <class Arms>
Status sample(const Arms& arms, Index& arm, double& probability) noexcept {
  GLB_FAST_TRY(list_contenders(arms, 1));
  draw_slot(arms, {}, arm, probability);
  return {};
}

// Each slot is a sample from the arms that it allows and that are left, while there are any. Its mask starts
// `stride` entries after that of the slot before. Slots with one mask share one listing. `firsts` gets
// every arm's chance in the first slot.
template <class Arms>
Status sample_slate(Arms arms, Index& count, Index* slate, double* probabilities, Index stride = 0,
                    double* firsts = nullptr) noexcept {
  GLB_FAST_TRY(check(count >= 0, "k", "not be negative", double(count)));
  const Index slots = std::min(count, count > limits::kSlots ? arms.allowed().count() : arms.count());
  GLB_FAST_TRY(check_count("the number of slots", slots, 0, limits::kSlots));
  GLB_FAST_TRY(list_contenders(arms, stride > 0 ? 1 : std::max<Index>(slots, 1)));
  PolicyScratch& scratch = arms.scratch;
  const auto is_placed = [&](const Contender& a) { return scratch.placed[a.arm]; };
  for (count = 0; count < slots; ++count) {
    if (stride > 0 && count > 0) {
      arms.mask += stride;
      if (!list_contenders(arms, count + 1).ok()) break;  // the first listing has checked the features
    }
    scratch.contenders.drop_if(is_placed);
    if (bold_share<Arms>(arms.model.options) > 0) scratch.bold_contenders.drop_if(is_placed);
    if (scratch.contenders.size() == 0) break;
    draw_slot(arms, {slate, count}, slate[count], probabilities[count]);
    if (firsts && count == 0) write_chances(arms, firsts);
    scratch.placed[slate[count]] = true;
  }
  for (const Index arm : Candidates{slate, count}) scratch.placed[arm] = false;
  return {};
}

}  // namespace glb_fast::detail::decisions
