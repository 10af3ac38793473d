// The buffers of calls on a dense model, and the caches of pruning.
#pragma once

#include "glb_fast/common/call.hpp"
#include "glb_fast/common/thompson.hpp"
#include "glb_fast/dense/model.hpp"
#include "glb_fast/dense/scorer.hpp"
#include "glb_fast/dense/softmax.hpp"

namespace glb_fast::detail {

class DenseScratch final : public PolicyScratch {
 public:
  DenseScratch(const DenseModel& model, bool learns)
      : PolicyScratch(model.kind),
        work(model.layout, learns && model.recipe.norm_bound),
        choice(model.layout.coefficients(), model.layout.outcomes),
        draws(Draws::RowsAtCompileTime, model.recipe.thompson ? model.layout.coefficients() : 0),
        layout_(model.layout),
        recipe_(model.recipe) {
    if (recipe_.scoring == Scoring::rows) scorer.emplace(layout_.coefficients());
  }

  // Starts a call, and drops what was cached for another model. The caches themselves know how far this
  // one has moved since they were made.
  Status open(const DenseModel& model) noexcept {
    if (model.identity.number() == identity_) return {};
    GLB_FAST_TRY(check_suits(model.layout.is_like(layout_) && model.recipe.thompson == recipe_.thompson));
    if (scorer) scorer->discard_caches();
    for (WidthBound& bound : bounds) bound.discard();
    identity_ = model.identity.number();
    return {};
  }

  Workspace work;
  std::optional<Scorer> scorer;    // for rows of features
  std::vector<WidthBound> bounds;  // for an ellipsoid each
  Softmax choice;
  Matrix differences;  // a column for each arm
  Draws draws;
  std::vector<std::uint8_t> without_sentinels;  // a mask

 private:
  void grow(Index arms) override {
    PolicyScratch::grow(arms);
    if (scorer) scorer->reserve(arms);
    if (scorer) without_sentinels.resize(arms);
    if (recipe_.scores_differences) differences = Matrix(layout_.dim, arms);
    if (recipe_.scoring == Scoring::per_arm)
      bounds.resize(std::min(arms, limits::kContextualArms), WidthBound(layout_.coefficients()));
  }

  Layout layout_;
  Recipe recipe_;
  std::uint64_t identity_ = 0;
};

}  // namespace glb_fast::detail
