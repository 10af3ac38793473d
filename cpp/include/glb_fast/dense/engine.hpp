// A dense model, with the code that works on it.
#pragma once

#include "glb_fast/common/policy_engine.hpp"
#include "glb_fast/dense/assortments.hpp"
#include "glb_fast/dense/duels.hpp"
#include "glb_fast/dense/landmark_learner.hpp"
#include "glb_fast/dense/merger.hpp"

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

  void write_theta(Index arm, double* theta) const override {
    Vector::Map(theta, model.layout.coefficients()) = model.theta(arm);
  }
  void write_precision(Index arm, double* precision) const override {
    const Index size = model.layout.coefficients();
    Matrix::Map(precision, size, size) = model.precision(arm);
  }
  double radius(Index arm) const noexcept override { return model.radius(Bonus::exploring, arm); }

  std::int64_t updates_of(Index arm) const override { return model.ellipsoids.at(arm).count; }
  void add_arm() override { model.add_arm(); }
  void remove_arm(Index arm) noexcept override { model.remove_arm(arm); }

  Status best_arm(AnyScratch& any, Rows arms, Index& arm, Mask mask) const noexcept override {
    return with_scratch(any,
                        [&](DenseScratch& scratch) { return Duels(model, scratch).best(arms, arm, mask); });
  }
  Status select_duel(AnyScratch& any, Rows arms, Index& leader, Index& challenger,
                     Mask mask) const noexcept override {
    return with_scratch(any, [&](DenseScratch& scratch) {
      return Duels(model, scratch).select(arms, leader, challenger, mask);
    });
  }
  Status query_duel(AnyScratch& any, Rows arms, Index& first, Index& second,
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

  Status predict_outcomes(AnyScratch& any, Rows arms, double* chances) const noexcept override {
    return with_scratch(any, [&](DenseScratch& scratch) {
      const Index outcomes = model.layout.outcomes + 1;
      for (Index k = 0; k < arms.count(); ++k) {
        scratch.choice.describe(arms[k], model.layout.outcomes, model.raw);
        std::copy_n(scratch.choice.chances(model.ellipsoids[0].centre), outcomes, chances + k * outcomes);
      }
      return Status{};
    });
  }
  Status select_offer(AnyScratch& any, Rows items, const double* revenues, Index* offer, Index& count,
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
