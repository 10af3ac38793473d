// What the public classes know of a dense model: ellipsoids over rows of features.
#pragma once

#include "glb_fast/common/engine.hpp"
#include "glb_fast/dense/layout.hpp"
#include "glb_fast/numerics/arm_set.hpp"

namespace glb_fast::detail {

struct Observation {
  Rows rows;  // one, or those that a choice was among
  Index arm;  // the ellipsoid
  double feedback;
  double weight;
};

struct DenseSummary : Summary {
  DenseSummary(const Layout& layout, const Options& options)
      : Summary(layout.kind, options), layout(layout) {}

  Index count_arms(Rows input) const noexcept {
    return kind == Kind::contextual ? layout.models : input.count();
  }

  Layout layout;
  std::vector<double> payoffs;  // of a multinomial bandit's outcomes
};

// The classes in bandits/ describe these calls, and check the arguments of those that change the model.
class DenseInterface : public EngineOn<Offer> {
 public:
  virtual void learn(AnyScratch& own, const Observation&) noexcept = 0;

  virtual void write_theta(Index arm, double* theta) const = 0;
  virtual void write_precision(Index arm, double* precision) const = 0;
  virtual double radius(Index arm) const noexcept = 0;

  // An ellipsoid for each arm
  virtual std::int64_t updates_of(Index arm) const = 0;
  virtual Status predict_contexts(AnyScratch&, Rows contexts, double* means) const noexcept = 0;
  virtual void add_arm() = 0;
  virtual void remove_arm(Index arm) noexcept = 0;
  virtual void widen_from(const DenseInterface& narrow, const std::vector<Index>& places) = 0;

  // Duels
  virtual Status best_arm(AnyScratch&, const Offer& arms, Index& arm, Mask) const noexcept = 0;
  virtual Status select_duel(AnyScratch&, const Offer& arms, Index& leader, Index& challenger,
                             Mask) const noexcept = 0;
  virtual Status query_duel(AnyScratch&, const Offer& arms, Index& first, Index& second,
                            Mask) const noexcept = 0;
  virtual Status predict_duels(AnyScratch&, Rows a, Rows b, double* chances) const noexcept = 0;
  virtual void learn_duel(AnyScratch& own, Rows a, Rows b, double outcome, double weight) noexcept = 0;

  // Choices
  virtual Status predict_outcomes(AnyScratch&, const Offer& arms, double* chances) const noexcept = 0;
  virtual Status select_offer(AnyScratch&, const Offer& items, const double* revenues, Index* offer,
                              Index& count, Mask) const noexcept = 0;
  virtual Status predict_offer(AnyScratch&, Rows offered, double* chances) const noexcept = 0;
  virtual Status bound_revenue(AnyScratch&, Rows offered, const double* revenues,
                               double& bound) const noexcept = 0;
};

// Throws Refusal.
GLB_FAST_ENTRY std::unique_ptr<DenseInterface> make_dense_engine(const Layout& layout,
                                                                 const Options& options);

}  // namespace glb_fast::detail
