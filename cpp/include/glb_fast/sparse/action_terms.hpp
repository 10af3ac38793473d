// The distinct terms of a request's actions, as one list: the constant, then categories, and then all the
// terms of each number and vector. The names of numbers that the model has none for get a value of 0.
#pragma once

#include "glb_fast/sparse/scratch.hpp"

namespace glb_fast::detail {

class ActionTerms {
 public:
  ActionTerms(const Records& actions, RecordWork& work) noexcept : actions_(actions), work_(work) {}

  // With the categories of the candidates alone, if there are any. `memory` may be null.
  void list(const Fields& known, Candidates candidates, RecordMemory* memory) noexcept {
    list_fields(known);
    std::vector<std::uint32_t>& term_of = memory ? memory->term_of : work_.term_of;
    if (memory) {
      for (std::uint32_t field = 0; field < actions_.fields().size(); ++field) add_category(kBlank, field);
      for (const std::uint32_t at : memory->played) add_category(at);
    } else if (candidates) {
      list_categories_of(candidates);
    } else {
      for (std::uint32_t at = 0; at < actions_.categories().size(); ++at) term_of[at] = add_category(at);
    }

    Terms& list = work_.action;
    work_.categories_end = list.terms.size();
    work_.first_sources.clear();
    std::size_t source = actions_.categories().size();
    for (Position field = 1; field <= actions_.fields().size(); ++field) {
      work_.first_sources.push_back(source);
      for (Index term = 0; term < terms_of(actions_.fields()[field - 1]); ++term) {
        term_of[source++] = std::uint32_t(list.terms.size());
        push(list.terms, {list.fields[field].key(term), 1, field});
      }
    }
    work_.places = term_of.data();
  }

  // Calls visit(its source, its value) for each term of an action but the constant. See EncodedTerm.
  template <class Visit>
  void encode(Index row, Visit&& visit) const noexcept {
    for (const Value& value : actions_.values(row)) {
      const Encoding& encoding = work_.action.fields[value.field + 1];
      if (encoding.shape == Shape::category) {
        visit(value.at, value.number);
        continue;
      }
      const auto first = Index(work_.first_sources[value.field]);
      encoding.encode(actions_, value, [&](Index term, double x) { visit(first + term, x); });
      if (encoding.has_names() && value.at != kNoName) visit(value.at, kDerivedTerm);
    }
  }

  // Has the memory hold every action's terms, and returns whether it does. A vector's change with each
  // update.
  [[gnu::noinline]] bool remember_in(RecordMemory& memory) const noexcept {
    std::uint64_t encoding = scramble(std::uint64_t(actions_.revision()));
    for (const Encoding& field : work_.action.fields) {
      if (field.shape == Shape::vector) return false;
      encoding = scramble(encoding + field.has_names()) + (field.scale ? field.scale->fingerprint() : 0);
    }
    if (encoding == memory.encoding) return true;
    memory.encoding = 0;
    memory.terms.clear();
    memory.ends.clear();
    for (Index row = 0; row < actions_.count(); ++row) {
      encode(row, [&](Index source, double x) { push(memory.terms, {std::uint32_t(source), x}); });
      memory.ends.push_back(memory.terms.size());
    }
    memory.encoding = encoding;
    return true;
  }

 private:
  static constexpr Key kBlank = 0;  // with which a context's key is no pair's

  void list_fields(const Fields& known) noexcept {
    Terms& list = work_.action;
    list.clear(Side::action);
    work_.groups.clear();
    for (const Field& field : actions_.fields()) list.fields.push_back(known.encoding(field, Side::action));
    for (Position field = 1; field <= actions_.fields().size(); ++field) {
      const Encoding encoding = list.fields[field];
      work_.groups.push_back(encoding.has_names() ? Position(list.fields.size()) : field);
      if (encoding.has_names()) list.fields.push_back(known.names_of(encoding));
    }
  }

  [[gnu::noinline]] void list_categories_of(Candidates candidates) noexcept {
    work_.listed.assign(1, kNoName);  // for the constant
    for (const Index row : candidates) {
      for (const Value& value : actions_.values(row)) {
        if (value.size > 0 || value.at == kNoName) continue;  // a vector, or a number that is not whole
        std::uint32_t& term = work_.term_of[value.at];
        if (term < work_.listed.size() && work_.listed[term] == value.at) continue;
        term = add_category(value.at);
        work_.listed.push_back(value.at);
      }
    }
  }

  // These return its place.
  std::uint32_t add_category(std::uint32_t at) noexcept {
    const Category& category = actions_.categories()[at];
    return add_category(on_side(Side::action, category.key), category.field);
  }
  std::uint32_t add_category(Key key, std::uint32_t field) noexcept {
    Terms& list = work_.action;
    const Encoding& encoding = list.fields[field + 1];
    const double value = encoding.shape == Shape::category ? 1 : encoding.has_names() ? kDerivedTerm : 0;
    push(list.terms, {key, value, work_.groups[field]});
    return std::uint32_t(list.terms.size() - 1);
  }

  const Records& actions_;
  RecordWork& work_;
};

}  // namespace glb_fast::detail
