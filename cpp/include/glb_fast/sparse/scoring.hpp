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
    GLB_FAST_TRY(work_.reserve(request.context.terms(0), terms + 2 * actions.fields().size()));

    work_.context.encode(model_.fields, request.context, 0, Side::context);
    list_distinct_terms(actions);
    sum_over_context();
    for (Index row = 0; row < actions.count(); ++row) work_.actions[row] = sum_over_action(actions, row);
    work_.pairs_each = (1 + request.context.values_each()) * (1 + actions.values_each());
    work_.gains.clear();
    return {};
  }

  // After score(), fills work.bold_actions. A prior that was learned from ordinary items puts a hit many
  // deviations away. So here the actions' own categories have a wide one.
  [[gnu::noinline]] void score_boldly(const Records& actions) noexcept {
    if (!work_.gains.empty()) return;
    const Weights& weights = model_.weights;
    const Encoding constant = Fields::constant(Side::context);
    work_.gains.assign(actions.categories().size() + 1, {0, 0});
    for (std::size_t n = 1; n < work_.gains.size(); ++n) {
      const Term& term = work_.action.terms[n];
      const Evidence evidence = weights.evidence(weights.table.find(constant.field ^ term.key));
      const double prior =
          weights.groups[weights.groups.find(constant, work_.action.fields[term.field])].precision;
      const Estimate usual = estimate(evidence, prior);
      const Estimate bold = estimate(evidence, std::min(prior, 1 / practical::kBoldVariance));
      if (term.value != 0) work_.gains[n] = {bold.mean - usual.mean, bold.variance - usual.variance};
    }
    for (Index row = 0; row < actions.count(); ++row) {
      Estimate& total = work_.bold_actions[row] = work_.actions[row];
      for_each_term(actions, row, [&](Index term, double x) {
        if (term >= Index(work_.gains.size())) return;
        total.mean += x * work_.gains[term].mean;
        total.variance += square(x) * work_.gains[term].variance;
      });
    }
  }

  // After score(): the noise of an action's rewards, over the pooled one. Each weight counts by its variance.
  [[gnu::noinline]] double relative_noise(const Records& actions, Index row) const noexcept {
    const Weights& weights = model_.weights;
    const double pooled = model_.noise.variance();
    double total = 0;
    double says = 0;
    const auto add = [&](Index term, double x) {
      const Term& a = work_.action.terms[term];
      for (const Term& c : work_.context.terms) {
        const Position at = weights.table.find(c.key ^ a.key);
        const Position group =
            weights.groups.find(work_.context.fields[c.field], work_.action.fields[a.field]);
        const double say = square(c.value * x) * weights.estimate(at, group).variance;
        total += say * weights.noises[at].variance(pooled, model_.noise.size2());
        says += say;
      }
    };
    add(0, 1);
    for_each_term(actions, row, add);
    return total / says / pooled;
  }

 private:
  // The constant, then the categories in their order, then all the terms of each number and vector. The
  // names of numbers that the model has none for get a value of 0.
  void list_distinct_terms(const Records& actions) noexcept {
    Terms& list = work_.action;
    list.clear(Side::action);
    work_.first_terms.clear();
    work_.groups.clear();
    for (const Field& field : actions.fields())
      list.fields.push_back(model_.fields.encoding(field, Side::action));
    for (Position field = 1; field <= actions.fields().size(); ++field) {
      const Encoding encoding = list.fields[field];
      work_.groups.push_back(encoding.has_names() ? Position(list.fields.size()) : field);
      if (encoding.has_names()) list.fields.push_back(model_.fields.names_of(encoding));
    }
    for (const Category& category : actions.categories()) {
      const Encoding& encoding = list.fields[category.field + 1];
      const double value = encoding.shape == Shape::category ? 1 : encoding.has_names() ? kDerivedTerm : 0;
      list.terms.push_back({on_side(Side::action, category.key), value, work_.groups[category.field]});
    }
    for (Position field = 1; field <= actions.fields().size(); ++field) {
      work_.first_terms.push_back(list.terms.size());
      for (Index term = 0; term < terms_of(actions.fields()[field - 1]); ++term)
        list.terms.push_back({list.fields[field].key(term), 1, field});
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
    for_each_term(actions, row, [&](Index term, double x) {
      total.mean += x * sums[term].mean;
      total.variance += square(x) * sums[term].variance;
    });
    return total;
  }

  // Calls visit(its place among the distinct terms, its value) for each term of an action but the constant.
  template <class Visit>
  void for_each_term(const Records& actions, Index row, Visit&& visit) const noexcept {
    for (const Value& value : actions.values(row)) {
      const Encoding& encoding = work_.action.fields[value.field + 1];
      if (encoding.shape == Shape::category) {
        visit(value.at + 1, value.number);
        continue;
      }
      const auto first = Index(work_.first_terms[value.field]);
      encoding.encode(actions, value, [&](Index term, double x) { visit(first + term, x); });
      if (encoding.has_names() && value.at != kNoName) visit(value.at + 1, kDerivedTerm);
    }
  }

  const SparseModel& model_;
  RecordWork& work_;
};

}  // namespace glb_fast::detail
