// A bandit over raw records. It crosses every field of the context with every field of an action, and learns
// which pairs matter. Its deciding calls are those of policy.hpp, and their input is a Request:
//
//   bandit.sample({user, items}, row, chance);
//   bandit.update({user, items}, row, clicked);
#pragma once

#include "glb_fast/bandits/batch.hpp"
#include "glb_fast/bandits/policy.hpp"
#include "glb_fast/features/records/terms.hpp"
#include "glb_fast/sparse/interface.hpp"
#include "glb_fast/sparse/totals.hpp"
#ifndef GLB_FAST_COMPILED
#include "glb_fast/sparse/engine.hpp"
#endif

namespace glb_fast {

// What a request costs, as pairs of a context's and an action's terms.
struct PairCounts {
  Index deciding;
  Index learning;  // from its largest action
};

inline PairCounts count_pairs(const Request& request) noexcept {
  Index largest = 0;
  for (Index row = 0; row < request.actions.count(); ++row)
    largest = std::max(largest, request.actions.terms(row));
  const Index context = request.context_terms();
  return {context * detail::distinct_terms(request.actions), context * largest};
}

class RecordBandit final : public detail::PolicyOn<Ranker, Request> {
 public:
  // Of the options it takes family, epsilon, confidence_scale, delta, half_life and seed.
  explicit RecordBandit(const Options& options = {}, const RecordOptions& record_options = {})
      : PolicyOn(detail::make_sparse_engine(options, record_options)) {}
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<RecordBandit>(*this); }

  // An empty list, for any bandit with the same categorical fields.
  Records new_records() const { return Records(summary().categorical); }
  RecordOptions record_options() const { return {*summary().categorical, summary().max_memory}; }

  // The share of the room for weights that is in use. At 1, new weights push out the least informed.
  double table_load() const noexcept { return engine().table_load(); }

  using PolicyOn::interval;
  using PolicyOn::predict;

  // The action in this row was shown in this slot of a slate. What a slot after the first does to rewards is
  // learned apart, and left out of decisions.
  Status update(const Request& request, Index row, double reward, double weight = 1,
                Index slot = 0) noexcept {
    const detail::RecordObservation observation{
        request.context, request.context_row, request.actions, row, reward, weight, slot};
    GLB_FAST_TRY(check_request(request, row));
    GLB_FAST_TRY(make_ready(observation));
    engine().learn(scratch().parts(), observation);
    return {};
  }

  // A row of each list at a time. `contexts` may be empty, null weights are all 1, and null slots all 0.
  Status update_many(const Records& contexts, const Records& actions, const double* rewards,
                     const double* weights = nullptr, const Index* slots = nullptr,
                     const Interrupt& interrupt = {}) noexcept {
    GLB_FAST_TRY(contexts.check_for(*summary().categorical, "contexts"));
    GLB_FAST_TRY(actions.check_for(*summary().categorical, "actions"));
    if (contexts.count() > 0 && contexts.count() != actions.count())
      return {Code::wrong_shape, "contexts", "have a row count of", contexts.count(), actions.count()};
    const auto at = [&](Index n, double weight) {
      return detail::RecordObservation{contexts, n, actions, n, rewards[n], weight, slots ? slots[n] : 0};
    };
    std::vector<Index> partners;
    GLB_FAST_TRY(detail::pair_up_totals(contexts, actions, rewards, weights, partners));
    const auto learn = [&](Index n) { engine().learn(scratch().parts(), at(n, weights ? weights[n] : 1)); };
    return detail::learn_batch(
        options(), actions.count(), rewards, weights, interrupt,
        [&](Index n, double weight) { return make_ready(at(n, weight)); },
        [&](Index n, double) {
          const Index partner = partners.empty() ? n : partners[n];
          if (partner >= n) learn(n);
          if (partner > n) learn(partner);
        });
  }

  // These two allocate, and throw Refusal. Their largest shares come first.

  // What each pair of fields adds to the logit of this row's predicted mean.
  std::vector<Share> explain(const Request& request, Index row) const {
    require(check_request(request, row));
    return engine().explain(request, row);
  }

  // How much each pair of fields has mattered. They sum to 1, once anything has.
  std::vector<Share> importance() const { return engine().importance(); }

  // The rest is for the library's own use.

  // What scores(), probabilities() and sample_slate() give, from one scoring. `masks` is null, or has a row
  // for each slot.
  Status answer(Scratch& scratch, const Request& request, Mask masks, detail::Answer& answer) const noexcept {
    return engine().answer(scratch.parts(), request, masks, answer);
  }

  const detail::SparseSummary& summary() const noexcept {
    return static_cast<const detail::SparseSummary&>(Ranker::summary());
  }
  const detail::SparseInterface& engine() const noexcept {
    return static_cast<const detail::SparseInterface&>(Ranker::engine());
  }
  detail::SparseInterface& engine() noexcept {
    return static_cast<detail::SparseInterface&>(Ranker::engine());
  }

 private:
  Status check_request(const Request& request, Index row) const noexcept {
    GLB_FAST_TRY(request.check_for(*summary().categorical));
    return check_position("the action's row", row, request.actions.count(), Code::unknown_arm);
  }

  Status make_ready(const detail::RecordObservation& seen) noexcept {
    GLB_FAST_TRY(check_feedback("reward", seen.reward, seen.weight));
    GLB_FAST_TRY(check_position("slot", seen.slot, limits::kSlots));
    return engine().make_room(scratch().parts(), seen);
  }
};

}  // namespace glb_fast
