// Arms that yield one of several outcomes, each with a known payoff (Zhang, Sugiyama 2023). Outcome 0 has
// logit 0; θ holds a block of coefficients for each of the others.
#pragma once

#include "glb_fast/bandits/dense_ranker.hpp"
#include "glb_fast/bandits/policy.hpp"

namespace glb_fast {

class MultinomialBandit final : public detail::PolicyOn<DenseRanker, Offer> {
 public:
  MultinomialBandit(Index dim, std::vector<double> payoffs, const Options& options = {})
      : PolicyOn({Kind::multinomial, dim, 1, Index(payoffs.size()) - 1}, options) {
    for (double payoff : payoffs) require(check_magnitude("payoffs", payoff));
    static_cast<detail::DenseSummary&>(engine().summary()).payoffs = std::move(payoffs);
  }
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<MultinomialBandit>(*this); }

  const std::vector<double>& payoffs() const noexcept { return summary().payoffs; }

  // Writes each outcome's probability, one arm after the other.
  Status predict(Scratch& scratch, const Offer& arms, double* probabilities) const noexcept {
    return engine().predict_outcomes(scratch.parts(), arms, probabilities);
  }
  Status predict(const Offer& arms, double* probabilities) noexcept {
    return predict(scratch(), arms, probabilities);
  }

  // The outcome is a position in payoffs().
  Status update(Rows x, Index outcome, double weight = 1) noexcept {
    GLB_FAST_TRY(check_update("x", x, outcome, weight));
    apply(x, outcome, weight);
    return {};
  }

  // Null weights are all 1.
  Status update_many(Rows xs, const Index* outcomes, const double* weights = nullptr,
                     const Interrupt& interrupt = {}) noexcept {
    return detail::learn_batch(
        options(), xs.count(), outcomes, weights, interrupt,
        [&](Index n, double weight) { return check_update("X", xs[n], outcomes[n], weight); },
        [&](Index n, double weight) { apply(xs[n], outcomes[n], weight); });
  }

 private:
  Status check_update(const char* argument, Rows x, Index outcome, double weight) const noexcept {
    GLB_FAST_TRY(x.check_one(argument, dim()));
    GLB_FAST_TRY(check_position("outcome", outcome, layout().outcomes + 1));
    return check_non_negative("weight", weight);
  }

  void apply(Rows x, Index outcome, double weight) noexcept { learn({x, 0, double(outcome), weight}); }
};

}  // namespace glb_fast
