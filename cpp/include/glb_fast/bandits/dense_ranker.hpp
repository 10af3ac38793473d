// The base of the bandits over rows of features, which are all but RecordBandit.
//
// The `input` of a call is the arms' features, a row each, or for a contextual bandit one context.
#pragma once

#include "glb_fast/bandits/batch.hpp"
#include "glb_fast/bandits/ranker.hpp"
#include "glb_fast/dense/interface.hpp"
#include "glb_fast/numerics/arm_set.hpp"
#ifndef GLB_FAST_COMPILED
#include "glb_fast/dense/engine.hpp"
#endif

namespace glb_fast {

class DenseRanker : public Ranker {
 public:
  const Layout& layout() const noexcept { return summary().layout; }
  Index dim() const noexcept { return layout().dim; }
  Index models() const noexcept { return layout().models; }
  Index count_arms(Rows input) const noexcept { return summary().count_arms(input); }

  // θ; an intercept comes last.
  Vector theta(Index model = 0) const {
    Vector theta(layout().coefficients());
    engine().write_theta(model, theta.data());
    return theta;
  }
  // H, in O(d³).
  Matrix precision(Index model = 0) const {
    Matrix precision(layout().coefficients(), layout().coefficients());
    engine().write_precision(model, precision.data());
    return precision;
  }
  // The β of scores. Under the practical tuning, a decision's own β is drawn around it.
  double radius(Index model = 0) const noexcept { return engine().radius(model); }

  // Writes each arm's optimistic score.
  Status scores(Scratch& scratch, const Offer& input, double* scores) const noexcept {
    return engine().scores(scratch.parts(), input, scores);
  }
  Status scores(const Offer& input, double* scores) noexcept {
    return this->scores(scratch(), input, scores);
  }

  // Writes the best `count` allowed arms by score, best first, and lowers `count` if there are fewer.
  Status rank(Scratch& scratch, const Offer& input, Index& count, Index* best,
              Mask mask = nullptr) const noexcept {
    return engine().rank(scratch.parts(), input, count, best, mask, {});
  }
  Status rank(const Offer& input, Index& count, Index* best, Mask mask = nullptr) noexcept {
    return rank(scratch(), input, count, best, mask);
  }

  // The rest is for the library's own use.
  const detail::DenseSummary& summary() const noexcept {
    return static_cast<const detail::DenseSummary&>(Ranker::summary());
  }
  const detail::DenseInterface& engine() const noexcept {
    return static_cast<const detail::DenseInterface&>(Ranker::engine());
  }
  detail::DenseInterface& engine() noexcept { return static_cast<detail::DenseInterface&>(Ranker::engine()); }

 protected:
  DenseRanker(const Layout& layout, const Options& options, Index capacity = kDefaultCapacity)
      : Ranker(detail::make_dense_engine(layout, options), capacity) {}

  void learn(const detail::Observation& checked) noexcept { engine().learn(scratch().parts(), checked); }
};

}  // namespace glb_fast
