// The buffers of calls on a dense model, and the caches of pruning.
#pragma once

#include "glb_fast/common/call.hpp"
#include "glb_fast/common/thompson.hpp"
#include "glb_fast/dense/catalogue_search.hpp"
#include "glb_fast/dense/model.hpp"
#include "glb_fast/dense/scorer.hpp"
#include "glb_fast/dense/softmax.hpp"
#include "glb_fast/dense/tightening.hpp"

namespace glb_fast::detail {

// The θ of a few ellipsoids, a row each.
using ArmPanel = Eigen::Array<double, 32, Eigen::Dynamic>;

class DenseScratch final : public PolicyScratch {
 public:
  DenseScratch(const DenseModel& model, bool learns)
      : PolicyScratch(model.kind),
        work(model.layout, learns, learns && model.recipe.norm_bound),
        choice(model.layout.coefficients(), model.layout.outcomes),
        draws(Draws::RowsAtCompileTime, model.recipe.thompson ? model.layout.coefficients() : 0),
        tightening_(model.recipe.scoring == Scoring::softmax ? 0 : model.layout.coefficients()),
        layout_(model.layout),
        recipe_(model.recipe) {
    if (recipe_.scoring == Scoring::softmax) return;
    batch = Matrix::Zero(layout_.width(), BatchScorer::kArms);
    if (recipe_.scoring == Scoring::per_arm) {
      panel = ArmPanel::Zero(ArmPanel::RowsAtCompileTime, layout_.width());
      return;
    }
    scorer.emplace(layout_.dim);
    search.emplace(layout_.dim);
  }

  // Starts a call, and drops what was cached for another model. The caches themselves know how far this
  // one has moved since they were made.
  Status open(const DenseModel& model) noexcept {
    if (model.identity.number() == identity_) return {};
    GLB_FAST_TRY(check_suits(model.layout.is_like(layout_) && model.recipe.thompson == recipe_.thompson));
    if (scorer) scorer->discard_caches();
    if (search) search->discard_memories();
    for (WidthBound& bound : bounds) bound.discard();
    tightening_.cancel();
    identity_ = model.identity.number();
    return {};
  }

  // Takes up the bound of this ellipsoid, if that pays and no other is being tightened.
  void tighten(Index ellipsoid, const WidthBound& bound, const Metric& metric) noexcept {
    if (tightening_.subject() < 0 && bound.is_worth_tightening(metric)) tightening_.start(ellipsoid, metric);
  }

  // Before a search of this many arms. After a surprise, it would otherwise compute all their widths.
  void tighten_for(Index arms, const DenseModel& model) noexcept {
    const Metric& metric = model.ellipsoids[0].metric;
    if (!scorer->tools.bound.is_too_loose_for(arms, metric)) return;
    tightening_.start(0, metric);
    go_on_tightening(model, arms);
  }

  // After a call that has computed so many widths.
  void go_on_tightening(const DenseModel& model, Index widths) noexcept {
    const Index subject = tightening_.subject();
    if (subject < 0) return;
    WidthBound& bound = scorer ? scorer->tools.bound : bounds[subject];
    tightening_.advance(bound, model.ellipsoids[subject].metric, widths, work.probe);
  }

  Workspace work;
  Matrix batch;  // of arms or of contexts, a column each
  // For rows of features
  std::optional<Scorer> scorer;
  std::optional<SearchSpace> search;
  // For an ellipsoid each
  std::vector<WidthBound> bounds;
  Vector means;
  ArmPanel panel;

  Softmax choice;
  Matrix differences;  // a column for each arm
  Draws draws;
  std::vector<std::uint8_t> without_sentinels;  // a mask

 private:
  void grow(Index arms) override {
    PolicyScratch::grow(arms);
    if (scorer) {
      scorer->reserve(arms);
      search->reserve(arms);
      without_sentinels.resize(arms);
    }
    if (recipe_.scores_differences) differences = Matrix(layout_.dim, arms);
    if (recipe_.scoring == Scoring::per_arm) {
      bounds.resize(std::min(arms, limits::kContextualArms), WidthBound(layout_.coefficients()));
      means.resize(arms);
    }
  }

  Tightening tightening_;
  Layout layout_;
  Recipe recipe_;
  std::uint64_t identity_ = 0;
};

}  // namespace glb_fast::detail
