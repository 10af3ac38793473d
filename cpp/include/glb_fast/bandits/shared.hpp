// GLB-OMD: one model, shared by arms that are described by their features.
#pragma once

#include "glb_fast/bandits/dense_ranker.hpp"
#include "glb_fast/bandits/policy.hpp"

namespace glb_fast {

class GLBOMD final : public detail::PolicyOn<DenseRanker, Offer> {
 public:
  explicit GLBOMD(Index dim, const Options& options = {})
      : PolicyOn({Kind::shared, dim}, options), product_(dim) {}
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<GLBOMD>(*this); }

  using PolicyOn::interval;
  using PolicyOn::predict;

  Status update(Rows x, double reward, double weight = 1) noexcept {
    GLB_FAST_TRY(check_update("x", x, reward, weight));
    learn({x, 0, reward, weight});
    return {};
  }

  // Of an arm that was offered in a context: see Offer::in_context.
  Status update_in_context(Rows x, const double* context, double reward, double weight = 1) noexcept {
    GLB_FAST_TRY(check_update_in("x", x, context, reward, weight));
    learn({product_of(x, context), 0, reward, weight});
    return {};
  }

  // Null weights are all 1. `contexts` is null, or has dim() numbers for each row.
  Status update_many(Rows xs, const double* rewards, const double* weights = nullptr,
                     const Interrupt& interrupt = {}, const double* contexts = nullptr) noexcept {
    const auto context = [&](Index n) { return contexts ? contexts + n * dim() : nullptr; };
    return detail::learn_batch(
        options(), xs.count(), rewards, weights, interrupt,
        [&](Index n, double weight) { return check_update_in("X", xs[n], context(n), rewards[n], weight); },
        [&](Index n, double weight) { learn({product_of(xs[n], context(n)), 0, rewards[n], weight}); });
  }

 private:
  Rows product_of(Rows x, const double* context) noexcept {
    if (!context) return x;
    x.copy_to(product_.data());
    for (Index j = 0; j < dim(); ++j) product_[j] *= context[j];
    return {product_.data(), 1, dim()};
  }

  Status check_update_in(const char* argument, Rows x, const double* context, double reward,
                         double weight) noexcept {
    GLB_FAST_TRY(check_update(argument, x, reward, weight));
    if (!context) return {};
    GLB_FAST_TRY(Rows(context, 1, dim()).check("context", dim()));
    return product_of(x, context).check("an arm times its context", dim());
  }

  Status check_update(const char* argument, Rows x, double reward, double weight) const noexcept {
    GLB_FAST_TRY(x.check_one(argument, dim()));
    return check_feedback("reward", reward, weight);
  }

  std::vector<double> product_;
};

}  // namespace glb_fast
