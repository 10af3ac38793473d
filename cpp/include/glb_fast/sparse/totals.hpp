// Counted clicks and misses are learned as one total if their two rows come together: see LastTotal. A batch
// may have them far apart, as when it was grouped by reward first.
#pragma once

#include <unordered_map>

#include "glb_fast/features/records/records.hpp"

namespace glb_fast::detail {

inline Key fingerprint(const Records& records, Index row) noexcept {
  Key print = 0;
  for (const Value& value : records.values(row)) {
    const bool is_category = records.fields()[value.field].shape == Shape::category;
    print += key_of(value.order, is_category ? records.categories()[value.at].key : bits_of(value.number));
  }
  return print;
}

// Gives each row the other of its two, or itself. Two are a weighted click and a weighted miss of a request
// that has no other weighted row. It allocates only if there are such rows, and otherwise leaves `partners`
// empty.
inline Status pair_up_totals(const Records& contexts, const Records& actions, const double* rewards,
                             const double* weights, std::vector<Index>& partners) noexcept {
  try {
    std::unordered_map<Key, std::vector<Index>> weighted;
    for (Index row = 0; weights && row < actions.count(); ++row) {
      if (weights[row] > 1)
        weighted[key_of(fingerprint(contexts, row), fingerprint(actions, row))].push_back(row);
    }
    for (Index row = 0; !weighted.empty() && row < actions.count(); ++row) partners.push_back(row);
    for (const auto& [print, rows] : weighted) {
      if (rows.size() == 2 && std::abs(rewards[rows[0]] - rewards[rows[1]]) == 1)
        std::swap(partners[rows[0]], partners[rows[1]]);
    }
    return {};
  } catch (const std::bad_alloc&) {
    return {Code::over_limit, "the records", "fit in memory"};
  }
}

}  // namespace glb_fast::detail
