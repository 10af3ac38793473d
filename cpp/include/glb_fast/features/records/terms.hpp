// One record as a list of terms.
#pragma once

#include "glb_fast/features/records/fields.hpp"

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

// Of a number or a vector among a decision's actions, which may have any of them.
inline Index terms_of(const Field& field) noexcept {
  return field.shape == Shape::number && !field.categorical ? NumberScale::kTerms : field.width;
}

// Of a decision's actions, their constant included.
inline Index distinct_terms(const Records& actions) noexcept {
  Index terms = 1 + Index(actions.categories().size());
  for (const Field& field : actions.fields()) terms += terms_of(field);
  return terms;
}

}  // namespace glb_fast::detail
