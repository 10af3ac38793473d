// One record as a list of terms, and the buffers of a call on records.
#pragma once

#include "glb_fast/sparse/model.hpp"

namespace glb_fast::detail {

struct Term {
  Key key;
  double value;
  std::uint32_t field;  // among the encodings beside it
};

struct Terms {
  void clear(Side side) noexcept {
    fields.assign(1, Fields::constant(side));
    terms.assign(1, {constant_key(side), 1, 0});
  }

  // The constant comes first, and a field's terms are together. There must be room for records.terms(row).
  void encode(const Fields& known, const Records& records, Index row, Side side) noexcept {
    clear(side);
    const Value* previous = nullptr;
    for (const Value& value : records.values(row)) {
      if (!previous || value.field != previous->field)
        fields.push_back(known.encoding(records.fields()[value.field], side));
      previous = &value;
      const Encoding& encoding = fields.back();
      const auto field = std::uint32_t(fields.size() - 1);
      if (encoding.shape == Shape::category) {
        terms.push_back({on_side(side, records.categories()[value.at].key), value.number, field});
      } else {
        encoding.encode(records, value, [&](Index term, double x) {
          if (x != 0) terms.push_back({encoding.key(term), x, field});
        });
      }
    }
  }

  std::vector<Encoding> fields;
  std::vector<Term> terms;
};

// One weight of an observation.
struct Pair {
  Key key;
  double x;
  Position at, group;
  Estimate estimate;
};

// What a Scratch holds for records.
struct RecordWork {
  // Allocates only for a call larger than Records::kRoom and than any before it.
  Status reserve(std::size_t context_terms, std::size_t action_terms,
                 std::size_t learned_pairs = 0) noexcept {
    if (context_terms <= context.terms.capacity() && action_terms <= action.terms.capacity() &&
        learned_pairs <= pairs.capacity())
      return {};
    try {
      pairs.reserve(learned_pairs);
      context.fields.reserve(context_terms);
      context.terms.reserve(context_terms);
      sums.reserve(action_terms);
      priors.reserve(action_terms);
      groups.reserve(action_terms);
      first_terms.reserve(action_terms);
      action.fields.reserve(action_terms);
      action.terms.reserve(action_terms);
      return {};
    } catch (const std::bad_alloc&) {
      return {Code::over_limit, "the records", "fit in memory"};
    }
  }

  Terms context, action;
  std::vector<Pair> pairs;
  std::vector<Estimate> sums;  // over the context, for each action term
  // For each action field
  std::vector<double> priors;
  std::vector<Position> groups;
  std::vector<std::size_t> first_terms;

  std::vector<Estimate> actions;  // each one's logit, without the variance of what they all share
};

inline Status check_pairs(Index context_terms, Index action_terms, Index most) noexcept {
  return check_count("the number of pairs of a context's and an action's terms", context_terms * action_terms,
                     0, most);
}

}  // namespace glb_fast::detail
