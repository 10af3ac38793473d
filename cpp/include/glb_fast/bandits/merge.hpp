// One bandit from several that were trained apart.
#pragma once

#include <set>

#include "glb_fast/dense/merger.hpp"
#include "glb_fast/bandits/blueprint.hpp"

namespace glb_fast {

// Whether some of these bandits began with the same observations, which `base` does not account for. Merging
// would count those more than once. A shared history of under about 20 varied observations, or four clicks,
// goes unnoticed.
inline bool share_history(const std::vector<const Ranker*>& bandits, const Ranker* base = nullptr) {
  if (base && base->rounds() > 0) return false;
  std::set<std::uint64_t> prints;
  for (const Ranker* bandit : bandits) {
    const detail::History& history = bandit->model().history;
    if (history.distinctive() && !prints.insert(history.print()).second) return true;
  }
  return false;
}

// `base` is the bandit that they were all copied from; without one, they started from nothing. The result
// has the first one's options, metadata and random stream. Arms are matched by label, and it has every arm
// that any of them has, in the order met.
inline std::unique_ptr<Ranker> merge(const std::vector<const Ranker*>& bandits,
                                     const Ranker* base = nullptr) {
  require(check(!bandits.empty(), "learners", "hold at least one learner"));
  const Ranker& first = *bandits.front();
  detail::Blueprint blueprint(first);
  const auto fits = [&](const Ranker* other) {
    return !other ||
           (other->layout().is_like(first.layout()) && other->model().payoffs == first.model().payoffs);
  };
  require(check(std::all_of(bandits.begin(), bandits.end(), fits) && fits(base), "learners",
                "be of one class, with the same dim, outcomes and landmarks"));

  std::set<Label> met(blueprint.labels.begin(), blueprint.labels.end());
  for (const Ranker* bandit : bandits) {
    for (Label& label : detail::Blueprint(*bandit).labels) {
      if (met.insert(label).second) blueprint.labels.push_back(std::move(label));
    }
  }
  const auto branch_of = [&](const Ranker& bandit) {
    const auto* labelled = dynamic_cast<const ContextualBandit*>(&bandit);
    detail::Branch branch{&bandit.model(), std::vector<Index>(labelled ? 0 : 1)};
    for (const Label& label : blueprint.labels)
      branch.positions.push_back(labelled->labels().find(view(label)));
    return branch;
  };
  std::vector<detail::Branch> branches;
  for (const Ranker* bandit : bandits) branches.push_back(branch_of(*bandit));

  std::unique_ptr<Ranker> merged = blueprint.build();
  detail::Merger(merged->model(), merged->scratch().work, std::move(branches),
                 base ? std::optional(branch_of(*base)) : std::nullopt)
      .run();
  merged->scratch().stream = first.scratch().stream;
  merged->reserve(first.capacity());
  return merged;
}

}  // namespace glb_fast
