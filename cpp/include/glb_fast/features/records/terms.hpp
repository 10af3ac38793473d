// One record as a list of terms.
#pragma once

#include "glb_fast/features/records/fields.hpp"

namespace glb_fast::detail {

struct Term {
  Key key;
  double value;
  std::uint32_t field;  // among the encodings beside it
};

// The value of a term that only repeats what others say: a number as a name, or fields together. So it starts
// with a quarter of their variance.
inline constexpr double kDerivedTerm = 0.5;

struct Terms {
  // A taste may be of several fields at once. So a context has a term for each pair of its first few fields
  // of few values, and one for all of those together.
  static constexpr Index kFieldsTogether = 8;
  static constexpr Index kMostTogether = kFieldsTogether * (kFieldsTogether - 1) / 2 + 1;

  void clear(Side side) noexcept {
    fields.assign(1, Fields::constant(side));
    terms.assign(1, {constant_key(side), 1, 0});
  }

  // The constant comes first, and a field's terms are together. There must be room for records.terms(row),
  // and kMostTogether more. Unless `known` is const, it meets the fields that come together.
  template <class MaybeConstFields>
  void encode(MaybeConstFields& known, const Records& records, Index row, Side side) noexcept {
    clear(side);
    std::array<Term, kFieldsTogether> few;
    Index count = 0;
    const Value* previous = nullptr;
    for (const Value& value : records.values(row)) {
      if (!previous || value.field != previous->field)
        fields.push_back(known.encoding(records.fields()[value.field], side));
      previous = &value;
      const Encoding& encoding = fields.back();
      if (encoding.shape != Shape::category) {
        add_numbers(known, records, value);
        continue;
      }
      add(on_side(side, records.categories()[value.at].key), value.number);
      const bool is_alone = value.number == 1;
      if (side == Side::context && is_alone && count < kFieldsTogether &&
          known.has_few_values(encoding.known))
        few[count++] = terms.back();
    }
    add_together(known, few.data(), count);
  }

  std::vector<Encoding> fields;
  std::vector<Term> terms;

 private:
  void add(Key key, double value) noexcept { push(terms, {key, value, std::uint32_t(fields.size() - 1)}); }

  void add_numbers(const Fields& known, const Records& records, const Value& value) noexcept {
    const Encoding& encoding = fields.back();
    encoding.encode(records, value, [&](Index term, double x) {
      if (x != 0) add(encoding.key(term), x);
    });
    if (!encoding.has_names() || value.at == kNoName) return;
    const Key key = on_side(encoding.side, records.categories()[value.at].key);
    fields.push_back(known.names_of(encoding));
    add(key, kDerivedTerm);
  }

  template <class MaybeConstFields>
  void add_together(MaybeConstFields& known, const Term* few, Index count) noexcept {
    const auto add_if_known = [&](const Encoding& encoding, Key key) {
      if (encoding.known == 0) return;
      fields.push_back(encoding);
      add(key, kDerivedTerm);
    };
    for (Index a = 0; a < count; ++a) {
      for (Index b = a + 1; b < count; ++b)
        add_if_known(known.together(fields[few[a].field], fields[few[b].field]),
                     key_of(few[a].key, few[b].key));
    }
    if (count <= 2) return;
    Encoding all = fields[few[0].field];
    Key key = few[0].key;
    for (Index a = 1; a < count; ++a) {
      all = known.together(all, fields[few[a].field]);
      key = key_of(key, few[a].key);
    }
    add_if_known(all, key);
  }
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
