// The logits of a request's actions. Actions share terms, so the context is summed over once for each
// distinct action term, and not for each action.
#pragma once

#include "glb_fast/sparse/scratch.hpp"

namespace glb_fast::detail {

class RecordScoring {
 public:
  RecordScoring(const SparseModel& model, RecordWork& work) noexcept : model_(model), work_(work) {}

  // Fills work.actions, which must have room. work.sums[0] is then what they all share.
  GLB_FAST_ROUND Status score(const Request& request) noexcept {
    const Records& actions = request.actions;
    GLB_FAST_TRY(request.check_for(*model_.categorical));
    const Index terms = distinct_terms(actions);
    GLB_FAST_TRY(check_pairs(request.context.terms(0), terms, limits::kPairsPerDecision));
    GLB_FAST_TRY(work_.reserve(request.context.terms(0), terms + actions.fields().size()));

    work_.context.encode(model_.fields, request.context, 0, Side::context);
    list_distinct_terms(actions);
    sum_over_context();
    for (Index row = 0; row < actions.count(); ++row) work_.actions[row] = sum_over_action(actions, row);
    return {};
  }

 private:
  // The constant, then the categories in their order, then all the terms of each number and vector.
  void list_distinct_terms(const Records& actions) noexcept {
    Terms& list = work_.action;
    list.clear(Side::action);
    work_.first_terms.clear();
    for (const Category& category : actions.categories())
      list.terms.push_back({on_side(Side::action, category.key), 1, category.field + 1});
    for (const Field& field : actions.fields()) {
      const Encoding& encoding = list.fields.emplace_back(model_.fields.encoding(field, Side::action));
      work_.first_terms.push_back(list.terms.size());
      for (Index term = 0; term < terms_of(field); ++term)
        list.terms.push_back({encoding.key(term), 1, std::uint32_t(list.fields.size() - 1)});
    }
  }

  void sum_over_context() noexcept {
    const Groups& groups = model_.weights.groups;
    const auto count = Index(work_.action.terms.size());
    work_.sums.assign(count, {0, 0});
    std::uint32_t field = ~0u;
    for (const Term& c : work_.context.terms) {
      if (std::exchange(field, c.field) != c.field) {
        work_.priors.clear();
        for (const Encoding& action : work_.action.fields)
          work_.priors.push_back(groups[groups.find(work_.context.fields[field], action)].precision);
      }
      for (Index first = 0; first < count; first += kSearches)
        add_pairs(c, first, std::min(kSearches, count - first));
    }
  }

  // This many searches wait for memory together.
  static constexpr Index kSearches = 256;

  [[gnu::noinline]] void add_pairs(const Term c, Index first, Index count) noexcept {
    const Table<Weight>& table = model_.weights.table;
    const Fading fading = model_.weights.fading;
    const Term* const terms = work_.action.terms.data() + first;
    const double* const priors = work_.priors.data();
    Estimate* const sums = work_.sums.data() + first;
    Position found[kSearches];
    for (Index n = 0; n < count; ++n) found[n] = table.start_search(c.key ^ terms[n].key);
    for (Index n = 0; n < count; ++n) found[n] = table.continue_search(c.key ^ terms[n].key, found[n]);
    for (Index n = 0; n < count; ++n) {
      const Weight& weight = table[table.finish_search(c.key ^ terms[n].key, found[n])];
      const auto [mean, variance] = estimate(fading.read(weight), priors[terms[n].field]);
      sums[n].mean += c.value * mean;
      sums[n].variance += square(c.value) * variance;
    }
  }

  Estimate sum_over_action(const Records& actions, Index row) const noexcept {
    const Estimate* const sums = work_.sums.data();
    Estimate total{sums[0].mean, 0};
    const auto add = [&](Index term, double x) {
      total.mean += x * sums[term].mean;
      total.variance += square(x) * sums[term].variance;
    };
    for (const Value& value : actions.values(row)) {
      const Encoding& encoding = work_.action.fields[value.field + 1];
      if (encoding.shape == Shape::category) {
        add(value.at + 1, value.number);
      } else {
        const auto first = Index(work_.first_terms[value.field]);
        encoding.encode(actions, value, [&](Index term, double x) { add(first + term, x); });
      }
    }
    return total;
  }

  const SparseModel& model_;
  RecordWork& work_;
};

}  // namespace glb_fast::detail
