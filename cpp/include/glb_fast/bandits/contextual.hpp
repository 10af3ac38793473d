// A model for each arm, over a context that they all see. Calls name an arm by its position in labels().
#pragma once

#include "glb_fast/bandits/dense_ranker.hpp"
#include "glb_fast/bandits/labels.hpp"
#include "glb_fast/bandits/policy.hpp"

namespace glb_fast {

// A constant, since code that ran as the C library loads would be AVX2 code on any processor.
inline constexpr Rows kNoContext(static_cast<const double*>(nullptr), 1, 0);

class ContextualBandit final : public detail::PolicyOn<DenseRanker, Offer> {
 public:
  // With landmarks it follows curves. With a dim of 0, pass kNoContext.
  ContextualBandit(Index dim, Labels arms, const Options& options = {}, bool intercept = true,
                   Index landmarks = 0)
      : PolicyOn({Kind::contextual, dim, arms.size(), 0, intercept, landmarks}, options, arms.size()),
        labels_(std::move(arms)) {}
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<ContextualBandit>(*this); }

  const Labels& labels() const noexcept { return labels_; }
  // The updates that an arm has had, whatever their weights and ages.
  std::int64_t count(Index arm) const { return engine().updates_of(arm); }

  using PolicyOn::interval;
  using PolicyOn::predict;
  using PolicyOn::select_many;

  Status select_many(Scratch& scratch, Rows contexts, Index* arms, Mask mask = nullptr,
                     Stakes stakes = {}) const noexcept {
    GLB_FAST_TRY(contexts.check("contexts", dim()));
    const auto ask = [&](Index n) { return Question<Offer>{contexts[n], mask, stakes}; };
    return select_many(scratch, contexts.count(), ask, arms);
  }
  Status select_many(Rows contexts, Index* arms, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return select_many(scratch(), contexts, arms, mask, stakes);
  }

  // Writes each arm's mean reward, one context after the other.
  Status predict_many(Scratch& scratch, Rows contexts, double* means) const noexcept {
    GLB_FAST_TRY(contexts.check("contexts", dim()));
    return engine().predict_contexts(scratch.parts(), contexts, means);
  }
  Status predict_many(Rows contexts, double* means) noexcept {
    return predict_many(scratch(), contexts, means);
  }

  Status update(Rows context, Index arm, double reward, double weight = 1) noexcept {
    GLB_FAST_TRY(check_update("context", context, arm, reward, weight));
    learn({context, arm, reward, weight});
    return {};
  }

  // Null weights are all 1.
  Status update_many(Rows contexts, const Index* arms, const double* rewards, const double* weights = nullptr,
                     const Interrupt& interrupt = {}) noexcept {
    return detail::learn_batch(
        options(), contexts.count(), rewards, weights, interrupt,
        [&](Index n, double weight) {
          return check_update("contexts", contexts[n], arms[n], rewards[n], weight);
        },
        [&](Index n, double weight) { learn({contexts[n], arms[n], rewards[n], weight}); });
  }

  // The new arm comes last, and starts from the prior. A scratch of the caller's must have room for it.
  void add_arm(Label label) {
    Layout grown = layout();
    ++grown.models;
    require(grown.validate());
    if (grown.models > capacity()) reserve(2 * models());  // doubling keeps many additions linear
    labels_.add(std::move(label));
    try {
      engine().add_arm();
    } catch (...) {
      labels_.remove(models());
      throw;
    }
  }

  // Later arms move up one position.
  void remove_arm(Index arm) {
    require(check_arm(arm));
    require(check(models() > 1, "arm", "not be the last one left"));
    labels_.remove(arm);
    engine().remove_arm(arm);
  }

  // For the library's own use: a copy with more features, as if they had been 0 in every row so far. `places`
  // says where each of this one's goes.
  std::unique_ptr<ContextualBandit> widened(Index dim, std::vector<Index> places) const {
    if (layout().intercept) places.push_back(dim);
    const bool rise =
        std::adjacent_find(places.begin(), places.end(), std::greater_equal<>()) == places.end();
    require(check(layout().landmarks == 0, "a bandit that gains features", "have no landmarks"));
    require(check(Index(places.size()) == layout().width() && rise && places.front() >= 0 &&
                      places.back() < dim + layout().intercept,
                  "places", "rise, with one for each feature"));
    ContextualBandit narrow(*this);
    narrow.set_half_life({});  // since what forgetting holds of a prior depends on the width
    auto wide = std::make_unique<ContextualBandit>(dim, labels_, narrow.options(), layout().intercept);
    wide->engine().widen_from(narrow.engine(), places);
    wide->set_half_life(options().half_life);
    wide->resume(stream());
    return wide;
  }

 private:
  Status check_arm(Index arm) const noexcept {
    return check_position("arm", arm, models(), Code::unknown_arm);
  }

  Status check_update(const char* argument, Rows context, Index arm, double reward,
                      double weight) const noexcept {
    GLB_FAST_TRY(context.check_one(argument, dim()));
    GLB_FAST_TRY(check_arm(arm));
    return check_feedback("reward", reward, weight);
  }

  Labels labels_;
};

}  // namespace glb_fast
