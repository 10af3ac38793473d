// A dense model, with the code that works on it.
#pragma once

#include "glb_fast/common/policy_engine.hpp"
#include "glb_fast/dense/arms.hpp"
#include "glb_fast/dense/assortments.hpp"
#include "glb_fast/dense/bulk_prediction.hpp"
#include "glb_fast/dense/duels.hpp"
#include "glb_fast/dense/landmark_learner.hpp"
#include "glb_fast/dense/merger.hpp"
#include "glb_fast/dense/widening.hpp"

namespace glb_fast::detail {

class DenseEngine final : public PolicyEngine<DenseInterface, DenseCall> {
 public:
  using PolicyEngine::PolicyEngine;

  std::unique_ptr<Engine> copy() const override { return std::make_unique<DenseEngine>(*this); }

  void retune(AnyScratch& own, const Options& options) override {
    detail::retune(model, as_dense(own).work, options);
  }

  void learn(AnyScratch& own, const Observation& observation) noexcept override {
    DenseScratch& scratch = as_dense(own);
    if (model.layout.landmarks > 0) {
      LandmarkLearning(model, scratch.work, scratch.choice).learn(observation);
    } else {
      Learning(model, scratch.work, scratch.choice).learn(observation);
    }
  }

  // One context gets the digits that it would get among many.
  Status predict(AnyScratch& any, const Offer& input, double* means) const noexcept override {
    if (model.recipe.scoring != Scoring::per_arm) return PolicyEngine::predict(any, input, means);
    GLB_FAST_TRY(EllipsoidArms::check_input(model, input));
    return predict_contexts(any, input, means);
  }

  void write_theta(Index arm, double* theta) const override {
    Vector::Map(theta, model.layout.coefficients()) = model.theta(arm);
  }
  void write_precision(Index arm, double* precision) const override {
    const Index size = model.layout.coefficients();
    Matrix::Map(precision, size, size) = model.precision(arm);
  }
  double radius(Index arm) const noexcept override { return model.radius(Bonus::exploring, arm); }

  std::int64_t updates_of(Index arm) const override { return model.ellipsoids.at(arm).count; }
  Status predict_contexts(AnyScratch& any, Rows contexts, double* means) const noexcept override {
    return with_scratch(any, [&](DenseScratch& scratch) {
      predict_in_bulk(model, scratch, contexts, means);
      return Status{};
    });
  }
  void add_arm() override { model.add_arm(); }
  void remove_arm(Index arm) noexcept override { model.remove_arm(arm); }
  void widen_from(const DenseInterface& narrow, const std::vector<Index>& places) override {
    widen(static_cast<const DenseEngine&>(narrow).model, places, model);
  }

  Status best_arm(AnyScratch& any, const Offer& arms, Index& arm, Mask mask) const noexcept override {
    return with_scratch(any,
                        [&](DenseScratch& scratch) { return Duels(model, scratch).best(arms, arm, mask); });
  }
  Status select_duel(AnyScratch& any, const Offer& arms, Index& leader, Index& challenger,
                     Mask mask) const noexcept override {
    return with_scratch(any, [&](DenseScratch& scratch) {
      return Duels(model, scratch).select(arms, leader, challenger, mask);
    });
  }
  Status query_duel(AnyScratch& any, const Offer& arms, Index& first, Index& second,
                    Mask mask) const noexcept override {
    return with_scratch(
        any, [&](DenseScratch& scratch) { return Duels(model, scratch).query(arms, first, second, mask); });
  }
  Status predict_duels(AnyScratch& any, Rows a, Rows b, double* chances) const noexcept override {
    return with_scratch(any,
                        [&](DenseScratch& scratch) { return Duels(model, scratch).predict(a, b, chances); });
  }
  void learn_duel(AnyScratch& own, Rows a, Rows b, double outcome, double weight) noexcept override {
    learn(own, {Duels(model, as_dense(own)).pair(a, b), 0, outcome, weight});
  }

  Status predict_outcomes(AnyScratch& any, const Offer& arms, double* chances) const noexcept override {
    return with_scratch(any, [&](DenseScratch& scratch) {
      const DenseCall call{{model, scratch, arms, nullptr, false}};
      if (arms.candidates || arms.context) GLB_FAST_TRY(call.check_arms());
      GLB_FAST_TRY(arms.check_offered("arms", model.layout.dim));
      const Index outcomes = model.layout.outcomes + 1;
      if (arms.present) std::fill_n(chances, call.outputs() * outcomes, NAN);
      call.allowed().for_each([&](Index arm) {
        scratch.choice.describe(arms[arm], model.layout.outcomes, model.raw);
        std::copy_n(scratch.choice.chances(model.ellipsoids[0].centre), outcomes,
                    chances + call.output_of(arm) * outcomes);
      });
      return Status{};
    });
  }
  Status select_offer(AnyScratch& any, const Offer& items, const double* revenues, Index* offer, Index& count,
                      Mask mask) const noexcept override {
    return with_scratch(any, [&](DenseScratch& scratch) {
      return Assortments(model, scratch).select(items, revenues, offer, count, mask);
    });
  }
  Status predict_offer(AnyScratch& any, Rows offered, double* chances) const noexcept override {
    return with_scratch(
        any, [&](DenseScratch& scratch) { return Assortments(model, scratch).predict(offered, chances); });
  }
  Status bound_revenue(AnyScratch& any, Rows offered, const double* revenues,
                       double& bound) const noexcept override {
    return with_scratch(any, [&](DenseScratch& scratch) {
      return Assortments(model, scratch).bound_revenue(offered, revenues, bound);
    });
  }

  void merge(AnyScratch& own, const std::vector<EngineBranch>& branches, const EngineBranch* base) override {
    const auto as_branch = [](const EngineBranch& branch) {
      return Branch{&static_cast<const DenseEngine*>(branch.engine)->model, branch.positions};
    };
    std::vector<Branch> parts;
    for (const EngineBranch& branch : branches) parts.push_back(as_branch(branch));
    Merger(model, as_dense(own).work, std::move(parts), base ? std::optional(as_branch(*base)) : std::nullopt)
        .run();
  }

 private:
  static DenseScratch& as_dense(AnyScratch& own) noexcept { return static_cast<DenseScratch&>(own); }
};

inline std::unique_ptr<DenseInterface> make_dense_engine(const Layout& layout, const Options& options) {
  return std::make_unique<DenseEngine>(DenseModel(layout, options));
}

}  // namespace glb_fast::detail
