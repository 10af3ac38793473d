// Offering a few items, of which a customer takes one or none (Lee, Oh 2024). An item is taken with
// probability exp(xᵀθ)/(1 + Σ exp(xᵀθ)), the sum running over the offer.
#pragma once

#include "glb_fast/bandits/dense_ranker.hpp"

namespace glb_fast {

class AssortmentBandit final : public DenseRanker {
 public:
  static constexpr Index kNoPurchase = -1;

  AssortmentBandit(Index dim, Index size, const Options& options = {})
      : DenseRanker({Kind::assortment, dim, 1, size}, options) {}
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<AssortmentBandit>(*this); }

  Index size() const noexcept { return layout().outcomes; }

  // Writes the offer of highest optimistic revenue, at most size() items, and sets `count`. Null revenues
  // are all 1.
  Status select(Scratch& scratch, const Offer& items, const double* revenues, Index* offer, Index& count,
                Mask mask = nullptr) const noexcept {
    return engine().select_offer(scratch.parts(), items, revenues, offer, count, mask);
  }
  Status select(const Offer& items, const double* revenues, Index* offer, Index& count,
                Mask mask = nullptr) noexcept {
    return select(scratch(), items, revenues, offer, count, mask);
  }

  // Writes each offered item's chance of being taken. What is left of 1 is the chance of no purchase.
  Status predict(Scratch& scratch, Rows offered, double* probabilities) const noexcept {
    GLB_FAST_TRY(check_offer(offered));
    return engine().predict_offer(scratch.parts(), offered, probabilities);
  }
  Status predict(Rows offered, double* probabilities) noexcept {
    return predict(scratch(), offered, probabilities);
  }

  // An upper bound on the offer's expected revenue, for every θ within radius() of the estimate. Revenues
  // may be negative here, and the bound is not capped at the largest of them.
  Status optimistic_revenue(Scratch& scratch, Rows offered, const double* revenues,
                            double& bound) const noexcept {
    GLB_FAST_TRY(check_offer(offered));
    return engine().bound_revenue(scratch.parts(), offered, revenues, bound);
  }
  Status optimistic_revenue(Rows offered, const double* revenues, double& bound) noexcept {
    return optimistic_revenue(scratch(), offered, revenues, bound);
  }

  // `chosen` is a row of `offered`, or kNoPurchase.
  Status update(Rows offered, Index chosen, double weight = 1) noexcept {
    GLB_FAST_TRY(check_update(offered, chosen, weight));
    apply(offered, chosen, weight);
    return {};
  }

  // Null weights are all 1.
  Status update_many(const Rows* offers, Index count, const Index* chosen, const double* weights = nullptr,
                     const Interrupt& interrupt = {}) noexcept {
    return detail::learn_batch(
        options(), count, chosen, weights, interrupt,
        [&](Index n, double weight) { return check_update(offers[n], chosen[n], weight); },
        [&](Index n, double weight) { apply(offers[n], chosen[n], weight); });
  }

 private:
  Status check_offer(Rows offered) const noexcept {
    GLB_FAST_TRY(check_count("the number of offered items", offered.count(), 0, size()));
    return offered.check("offered", dim());
  }

  Status check_update(Rows offered, Index chosen, double weight) const noexcept {
    GLB_FAST_TRY(check_offer(offered));
    if (chosen != kNoPurchase) GLB_FAST_TRY(check_position("chosen", chosen, offered.count()));
    return check_non_negative("weight", weight);
  }

  void apply(Rows offered, Index chosen, double weight) noexcept {
    learn({offered, 0, double(chosen + 1), weight});
  }
};

}  // namespace glb_fast
