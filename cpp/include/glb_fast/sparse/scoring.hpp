// The logits of a request's actions. Actions share terms, so the context is summed over once for each
// distinct action term, and not for each action.
#pragma once

#include "glb_fast/sparse/action_terms.hpp"

namespace glb_fast::detail {

class RecordScoring {
 public:
  RecordScoring(const SparseModel& model, const Request& request, RecordWork& work) noexcept
      : model_(model), request_(request), work_(work), terms_(request.actions, work) {}

  // Fills work.actions, which must have room. work.sums[0] is then what they all share.
  GLB_FAST_ROUND Status score(SparseScratch& scratch) noexcept {
    const Records& actions = request_.actions;
    GLB_FAST_TRY(request_.check_for(*model_.categorical));
    const Index terms = distinct_terms(actions);
    GLB_FAST_TRY(check_pairs(request_.context_terms(), terms, limits::kPairsPerDecision));
    GLB_FAST_TRY(work_.reserve(request_.context_terms(), terms + 2 * actions.fields().size()));

    work_.context.encode(model_.fields, request_.context, request_.context_row, Side::context);
    RecordMemory* const memory = scratch.memory_of(model_, request_);
    terms_.list(model_.fields, request_.candidates, memory);
    work_.encoded = memory && terms_.remember_in(*memory) ? memory : nullptr;
    sum_over_context();
    const Estimate shared{work_.sums[0].mean, 0};
    sum_over_actions(work_.sums.data(), work_.actions.data(),
                     [&](Index) -> const Estimate& { return shared; });
    work_.pairs_each =
        double(1 + request_.context.values_in(request_.context_row)) * (1 + actions.values_each());
    work_.gains.clear();
    return {};
  }

  // After score(), fills work.bold_actions. A prior that was learned from ordinary items puts a hit many
  // deviations away. So here the actions' own categories have a wide one.
  [[gnu::noinline]] void score_boldly() noexcept {
    if (!work_.gains.empty()) return;
    const Weights& weights = model_.weights;
    const Encoding constant = Fields::constant(Side::context);
    work_.gains.assign(work_.action.terms.size(), {0, 0});
    for (std::size_t n = 1; n < work_.categories_end; ++n) {
      const Term& term = work_.action.terms[n];
      const Evidence evidence = weights.evidence(weights.table.find(constant.field ^ term.key));
      const double prior =
          weights.groups[weights.groups.find(constant, work_.action.fields[term.field])].precision;
      const Estimate usual = estimate(evidence, prior);
      const Estimate bold = estimate(evidence, std::min(prior, 1 / practical::kBoldVariance));
      if (term.value != 0) work_.gains[n] = {bold.mean - usual.mean, bold.variance - usual.variance};
    }
    sum_over_actions(work_.gains.data(), work_.bold_actions.data(),
                     [&](Index row) -> const Estimate& { return work_.actions[row]; });
  }

  // After score(): the noise of an action's rewards, over the pooled one. Each weight counts by its variance.
  [[gnu::noinline]] double relative_noise(Index row) const noexcept {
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
    terms_.encode(row, [&](Index source, double x) { add(work_.places[source], x); });
    return total / says / pooled;
  }

 private:
  using Both = Eigen::Array2d;  // a mean and a variance

  void sum_over_context() noexcept {
    const Groups& groups = model_.weights.groups;
    const auto count = Index(work_.action.terms.size());
    const auto is_vector = [](const Encoding& field) { return field.shape == Shape::vector; };
    const bool has_vectors = std::any_of(work_.action.fields.begin(), work_.action.fields.end(), is_vector);
    const Index scattered = has_vectors ? Index(work_.categories_end) : count;
    work_.sums.assign(count, {0, 0});
    std::uint32_t field = ~0u;
    for (const Term& c : work_.context.terms) {
      if (std::exchange(field, c.field) != c.field) {
        work_.priors.clear();
        for (const Encoding& action : work_.action.fields)
          work_.priors.push_back(groups[groups.find(work_.context.fields[field], action)].precision);
      }
      for (Index first = 0; first < scattered; first += kSearches)
        add_scattered_pairs(c, first, std::min(kSearches, scattered - first));
      if (has_vectors) add_pairs_in_a_row(c, scattered, count - scattered);
    }
  }

  // This many searches wait for memory together.
  static constexpr Index kSearches = 256;

  [[gnu::noinline]] void add_scattered_pairs(const Term c, Index first, Index count) noexcept {
    const Table<Weight>& table = model_.weights.table;
    const Term* const terms = work_.action.terms.data() + first;
    Position found[kSearches];
    for (Index n = 0; n < count; ++n) table.prefetch_bucket(c.key ^ terms[n].key);
    for (Index n = 0; n < count; ++n) found[n] = table.start_search(c.key ^ terms[n].key);
    for (Index n = 0; n < count; ++n) found[n] = table.continue_search(c.key ^ terms[n].key, found[n]);
    add_pairs(c, first, count, [&](Index n, Key key) { return table.finish_search(key, found[n]); });
  }

  [[gnu::noinline]] void add_pairs_in_a_row(const Term c, Index first, Index count) noexcept {
    Position last = 0;
    add_pairs(c, first, count,
              [&](Index, Key key) { return last = model_.weights.table.find_after(last, key); });
  }

  template <class Find>
  EIGEN_ALWAYS_INLINE void add_pairs(const Term c, Index first, Index count, Find&& find) noexcept {
    const Table<Weight>& table = model_.weights.table;
    const Fading fading = model_.weights.fading;
    const Term* const terms = work_.action.terms.data() + first;
    const double* const priors = work_.priors.data();
    Estimate* const sums = work_.sums.data() + first;
    for (Index n = 0; n < count; ++n) {
      const Weight& weight = table[find(n, c.key ^ terms[n].key)];
      const auto [mean, variance] = estimate(fading.read(weight), priors[terms[n].field]);
      sums[n].mean += c.value * mean;
      sums[n].variance += square(c.value) * variance;
    }
  }

  // For each candidate, adds the sums of its terms to start(row).
  template <class Start>
  void sum_over_actions(const Estimate* sums, Estimate* totals, Start&& start) const noexcept {
    const std::uint32_t* const places = work_.places;
    const auto sum = [&](Index row, auto&& for_each_term) {
      Both total = Both::Map(&start(row).mean);
      for_each_term(
          [&](Index source, double x) { total += Both(x, x * x) * Both::Map(&sums[places[source]].mean); });
      Both::Map(&totals[row].mean) = total;
    };
    if (const RecordMemory* const memory = work_.encoded) {
      const EncodedTerm* term = memory->terms.data();
      for (Index row = 0, count = request_.actions.count(); row < count; ++row) {
        sum(row, [&, end = memory->terms.data() + memory->ends[row]](auto&& add) {
          for (; term != end; ++term) add(term->source, term->value);
        });
      }
      return;
    }
    Allowed{request_.actions.count(), nullptr, nullptr, request_.candidates}.for_each(
        [&](Index row) { sum(row, [&](auto&& add) { terms_.encode(row, add); }); });
  }

  const SparseModel& model_;
  const Request& request_;
  RecordWork& work_;
  ActionTerms terms_;
};

}  // namespace glb_fast::detail
