// Erases the weights of some values of a context, such as one user's id.
//
// A weight's key does not say which terms made it. But each action term that has met a context has met its
// constant too, so a weight is of a term c if putting the constant in c's place gives another weight's key.
#pragma once

#include "glb_fast/sparse/model.hpp"

namespace glb_fast::detail {

// Those of the fields that it made together with others go for all its values, as their keys cannot be split.
inline bool is_made_with(std::string_view together, const std::string& field) {
  const std::string name = " & " + std::string(together) + " & ";
  return together != field && name.find(" & " + field + " & ") != std::string::npos;
}

inline void erase_values(SparseModel& model, const Records& contexts) {
  Weights& weights = model.weights;
  std::vector<Key> swaps;
  std::vector<bool> goes_whole(model.fields.size() + 1);
  for (const Category& category : contexts.categories()) {
    swaps.push_back(on_side(Side::context, category.key) ^ constant_key(Side::context));
    const std::string field = contexts.path_of(contexts.fields()[category.field]);
    for (Position at = 1; at <= model.fields.size(); ++at)
      goes_whole[at] = goes_whole[at] || is_made_with(model.fields.name(at), field);
  }
  for (Position at = 1; at <= weights.table.size(); ++at) {
    const Weight weight = weights.table[at];
    const Group& group = weights.groups[weight.group];
    if (group.pairing != kContextAlone && group.pairing != kCross) continue;
    const auto is_its = [&](Key swap) { return weights.table.find(weight.key ^ swap) != 0; };
    if (goes_whole[group.context] || std::any_of(swaps.begin(), swaps.end(), is_its)) weights.blank(at);
  }
  model.last_total.before.clear();
  model.last_total.print = 0;
  model.identity = {};
}

}  // namespace glb_fast::detail
