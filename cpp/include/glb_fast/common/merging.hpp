// What merging does alike for every model. The models were trained apart from a base, or from nothing.
#pragma once

#include <algorithm>

#include "glb_fast/common/engine.hpp"

namespace glb_fast::detail {

// Of the tallies, into a newly made model. `base` may be null.
template <class Model>
void pool_tallies(Model& merged, const std::vector<const Model*>& branches, const Model* base) {
  const auto take_alarms = [&](const Model& part) {
    require(check(part.options.learns_like(merged.options), "learners",
                  "have the same family and learning options"));
    merged.alarms = std::max(merged.alarms, part.alarms);
  };
  const std::int64_t inherited = base ? base->rounds : 0;
  merged.rounds = inherited;
  for (const Model* branch : branches) {
    require(check(inherited <= branch->rounds, "base", "be an ancestor of every learner"));
    require(check_count("the merged rounds", branch->rounds - inherited, 0, limits::kRounds - merged.rounds));
    merged.rounds += branch->rounds - inherited;
    take_alarms(*branch);
    merged.changes = std::max(merged.changes, branch->changes);
    merged.noise.pool(branch->noise);  // which an ancestor does not bias
  }
  if (base) take_alarms(*base);
}

template <class Model>
void inherit_texts_and_history(Model& merged, const std::vector<const Model*>& branches) {
  merged.metadata = branches.front()->metadata;
  for (const Model* branch : branches) {
    if (merged.columns.empty()) merged.columns = branch->columns;
  }
  const auto first = std::find_if(branches.begin(), branches.end(),
                                  [](const Model* branch) { return branch->history.distinctive(); });
  if (first != branches.end()) {
    merged.history = (*first)->history;
  } else if (merged.rounds > 0) {
    merged.history.assume(merged.fingerprint());
  }
}

// combine() merges the estimates, once the tallies are pooled.
template <class Model, class Combine>
void merge_models(Model& merged, const std::vector<const Model*>& branches, const Model* base,
                  Combine&& combine) {
  pool_tallies(merged, branches, base);
  if (branches.size() == 1) {
    merged = *branches.front();
  } else {
    combine();
    merged.played = branches.front()->played;
    inherit_texts_and_history(merged, branches);
  }
  merged.intact = false;  // each branch, and the pooled data, would need its own δ
}

}  // namespace glb_fast::detail
