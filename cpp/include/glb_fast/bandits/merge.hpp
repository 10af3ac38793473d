// One bandit from several that were trained apart.
#pragma once

#include <set>

#include "glb_fast/bandits/blueprint.hpp"

namespace glb_fast {

// Whether some of these bandits began with the same observations, which `base` does not account for. Merging
// would count those more than once. A shared history of under about 20 varied observations, or four clicks,
// goes unnoticed.
inline bool share_history(const std::vector<const Ranker*>& bandits, const Ranker* base = nullptr) {
  if (base && base->rounds() > 0) return false;
  std::set<std::uint64_t> prints;
  for (const Ranker* bandit : bandits) {
    const detail::History& history = bandit->summary().history;
    if (history.distinctive() && !prints.insert(history.print()).second) return true;
  }
  return false;
}

namespace detail {

// Where a bandit keeps each of the merged one's ellipsoids.
inline EngineBranch branch_of(const Ranker& bandit, const std::vector<Label>& labels) {
  const auto* labelled = dynamic_cast<const ContextualBandit*>(&bandit);
  EngineBranch branch{&bandit.engine(), std::vector<Index>(labelled ? 0 : 1)};
  for (const Label& label : labels) branch.positions.push_back(labelled->labels().find(view(label)));
  return branch;
}

// Of the first, with the arms of them all.
inline Blueprint merged_blueprint(const std::vector<const Ranker*>& bandits, const Ranker* base) {
  Blueprint merged(*bandits.front());
  const auto require_alike = [&](const Blueprint& other) {
    require(check(other.layout.is_like(merged.layout) && other.payoffs == merged.payoffs, "learners",
                  "be of one class, with the same dim, outcomes and landmarks"));
  };
  std::set<Label> met(merged.labels.begin(), merged.labels.end());
  for (const Ranker* bandit : bandits) {
    Blueprint part(*bandit);
    require_alike(part);
    for (Label& label : part.labels) {
      if (met.insert(label).second) merged.labels.push_back(std::move(label));
    }
  }
  if (base) require_alike(Blueprint(*base));
  return merged;
}

}  // namespace detail

// `base` is the bandit that they were all copied from; without one, they started from nothing. The result
// has the first one's options, metadata and random stream. Arms are matched by label, and it has every arm
// that any of them has, in the order met.
inline std::unique_ptr<Ranker> merge(const std::vector<const Ranker*>& bandits,
                                     const Ranker* base = nullptr) {
  require(check(!bandits.empty(), "learners", "hold at least one learner"));
  const detail::Blueprint blueprint = detail::merged_blueprint(bandits, base);
  require(check(!blueprint.options.half_life, "learners", "have no half_life to be merged"));
  std::vector<detail::EngineBranch> branches;
  for (const Ranker* bandit : bandits) branches.push_back(detail::branch_of(*bandit, blueprint.labels));
  std::optional<detail::EngineBranch> ancestor;
  if (base) ancestor = detail::branch_of(*base, blueprint.labels);

  std::unique_ptr<Ranker> merged = blueprint.build();
  merged->engine().merge(merged->scratch().parts(), branches, ancestor ? &*ancestor : nullptr);
  merged->resume(bandits.front()->stream());
  merged->reserve(bandits.front()->capacity());
  return merged;
}

}  // namespace glb_fast
