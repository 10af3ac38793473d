// The buffers of calls on a sparse model.
#pragma once

#include "glb_fast/common/call.hpp"
#include "glb_fast/sparse/catalogue_memory.hpp"

namespace glb_fast::detail {

inline Status check_pairs(Index context_terms, Index action_terms, Index most) noexcept {
  return check_count("the number of pairs of a context's and an action's terms", context_terms * action_terms,
                     0, most);
}

// One weight of an observation.
struct Pair {
  Key key;
  double x;
  Position at, group;
  Estimate estimate;
  bool is_shared;       // by all the actions of its context
  bool is_of_a_vector;  // of the action
};

struct RecordWork {
  // Allocates only for a call larger than Records::kRoom and than any before it.
  Status reserve(std::size_t context_terms, std::size_t action_terms,
                 std::size_t learned_pairs = 0) noexcept {
    context_terms += Terms::kMostTogether;
    if (context_terms <= context.terms.capacity() && action_terms <= action.terms.capacity() &&
        learned_pairs <= pairs.capacity())
      return {};
    try {
      pairs.reserve(learned_pairs);
      context.fields.reserve(context_terms);
      context.terms.reserve(context_terms);
      sums.reserve(action_terms);
      gains.reserve(action_terms);
      listed.reserve(action_terms);
      term_of.resize(std::max(term_of.size(), action_terms));
      priors.reserve(action_terms);
      groups.reserve(action_terms);
      first_sources.reserve(action_terms);
      action.fields.reserve(action_terms);
      action.terms.reserve(action_terms);
      return {};
    } catch (const std::bad_alloc&) {
      return {Code::over_limit, "the records", "fit in memory"};
    }
  }

  // For one observation, and its slot.
  Status reserve_pairs(Index context_terms, Index action_terms) noexcept {
    GLB_FAST_TRY(check_pairs(context_terms, action_terms, limits::kPairsPerUpdate));
    return reserve(context_terms, action_terms, (context_terms + Terms::kMostTogether) * action_terms + 1);
  }

  Terms context, action;
  std::vector<Pair> pairs;
  std::vector<Estimate> sums;             // over the context, for each action term
  std::vector<Estimate> gains;            // of those sums in a bold decision; empty until one asks
  std::vector<std::uint32_t> listed;      // the categories among the action terms
  std::vector<std::uint32_t> term_of;     // for each of those, its place there; other entries are left over
  const std::uint32_t* places = nullptr;  // that, or a memory's
  std::size_t categories_end = 0;         // among the action terms
  // For each action field
  std::vector<double> priors;
  std::vector<Position> groups;
  std::vector<std::size_t> first_sources;

  std::vector<Estimate> actions;  // each one's logit, without the variance of what they all share
  std::vector<Estimate> bold_actions;
  const RecordMemory* encoded = nullptr;  // if one holds the actions' terms
  double pairs_each = 1;                  // of values, in the mean over the actions
};

class SparseScratch final : public PolicyScratch {
 public:
  SparseScratch(const SparseModel& model, bool learns) : PolicyScratch(model.kind) {
    require(work.reserve(Records::kRoom, Records::kRoom, learns ? 2 * Records::kRoom : 0));
  }

  // It suits every sparse model.
  Status open(const SparseModel&) noexcept { return {}; }

  // What it remembers of these actions, brought up to date. It is null where that would not pay, as at the
  // first sight of a list, which takes the place of the one that has gone unused for longest.
  RecordMemory* memory_of(const SparseModel& model, const Request& request) noexcept {
    const Records& actions = request.actions;
    if (actions.count() <= kFewActions || request.candidates) return nullptr;
    const auto claim = [&](const RecordMemory& a) { return std::pair(!a.is_of(actions), a.last_used); };
    RecordMemory& memory =
        *std::min_element(memories_.begin(), memories_.end(),
                          [&](const auto& a, const auto& b) { return claim(a) < claim(b); });
    memory.last_used = ++calls_;
    if (!memory.is_of(actions)) {
      memory.meet(actions);
      return nullptr;
    }
    try {
      memory.follow(model, actions);
      return &memory;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  RecordWork work;

 private:
  static constexpr Index kFewActions = Records::kRoom / 8;  // which are promised never to allocate

  void grow(Index arms) override {
    PolicyScratch::grow(arms);
    bold_contenders.reserve(arms);
    work.actions.resize(arms);
    work.bold_actions.resize(arms);
  }

  std::array<RecordMemory, 4> memories_;
  std::uint64_t calls_ = 0;
};

}  // namespace glb_fast::detail
