// All that a decision writes to: a random stream, buffers, and the caches of pruning. With a scratch each,
// any number of threads can decide on one const bandit.
#pragma once

#include "glb_fast/dense/scorer.hpp"
#include "glb_fast/common/thompson.hpp"
#include "glb_fast/dense/model.hpp"
#include "glb_fast/dense/softmax.hpp"
#include "glb_fast/features/records/terms.hpp"

namespace glb_fast {
namespace detail {

// A value that one thread writes while others may read it, as a snapshot reads a bandit's own stream.
template <class Value>
class Relaxed {
 public:
  Relaxed(Value value) noexcept : value_(value) {}
  Relaxed(const Relaxed& other) noexcept : value_(Value(other)) {}
  Relaxed& operator=(const Relaxed& other) noexcept { return *this = Value(other); }
  Relaxed& operator=(Value value) noexcept {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  operator Value() const noexcept { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<Value> value_;
};

}  // namespace detail

// Ranker::new_scratch makes one. It serves any bandit of the same class and sizes, one call at a time.
class Scratch {
 public:
  Scratch(const detail::DenseModel& model, Random random, Index arms, bool learns)
      : stream(random),
        work(model.layout, learns && model.recipe.norm_bound),
        choice(model.layout.coefficients(), model.layout.outcomes),
        draws(detail::Draws::RowsAtCompileTime, model.recipe.thompson ? model.layout.coefficients() : 0),
        layout_(model.layout),
        recipe_(model.recipe) {
    if (recipe_.scoring == detail::Scoring::rows) scorer.emplace(layout_.coefficients());
    if (recipe_.scoring == detail::Scoring::records)
      require(records.reserve(Records::kRoom, Records::kRoom, learns ? Records::kRoom : 0));
    reserve(arms);
  }

  // Makes room for calls with this many arms. More than that are refused, so that no call allocates.
  [[gnu::noinline]] void reserve(Index arms) {
    require(check_count("the number of arms", arms, 0, limits::kArmsPerCall));
    if (arms <= capacity_) return;
    contenders.reserve(arms);
    per_arm = Vector(arms);
    unplaced.resize(arms);
    if (recipe_.scoring == detail::Scoring::records) records.actions.resize(arms);
    if (scorer) scorer->reserve(arms);
    if (recipe_.scores_differences) differences = Matrix(layout_.dim, arms);
    if (recipe_.scoring == detail::Scoring::per_arm) {
      bounds.resize(std::min(arms, limits::kContextualArms), detail::WidthBound(layout_.coefficients()));
    }
    capacity_ = arms;
  }
  Index capacity() const noexcept { return capacity_; }

  // Restarts the random stream; without a seed, from the operating system.
  void reseed(std::optional<std::uint64_t> seed = {}) { stream = Random::from(seed); }

  // The rest is for the library's own use.

  // Starts a call, and drops what was cached for another model. The caches themselves know how far this
  // one has moved since they were made.
  Status open(const detail::DenseModel& model) noexcept {
    if (model.identity.number() == identity_) return {};
    GLB_FAST_TRY(check(model.layout.is_like(layout_) && model.recipe.thompson == recipe_.thompson, "scratch",
                       "come from a bandit of the same class, sizes and way of exploring"));
    if (scorer) scorer->discard_caches();
    for (detail::WidthBound& bound : bounds) bound.discard();
    identity_ = model.identity.number();
    return {};
  }

  detail::Relaxed<Random> stream;
  detail::Workspace work;
  detail::Contenders contenders;
  Vector per_arm;                          // a number for each
  std::vector<std::uint8_t> unplaced;      // a mask of those not yet in a slate
  std::optional<detail::Scorer> scorer;    // for rows of features
  std::vector<detail::WidthBound> bounds;  // for an ellipsoid each
  detail::Softmax choice;
  Matrix differences;  // a column for each arm
  detail::Draws draws;
  detail::RecordWork records;

 private:
  Layout layout_;
  detail::Recipe recipe_;
  std::uint64_t identity_ = 0;
  detail::Relaxed<Index> capacity_ = 0;
};

}  // namespace glb_fast
