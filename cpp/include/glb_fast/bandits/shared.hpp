// GLB-OMD: one model, shared by arms that are described by their features.
#pragma once

#include "glb_fast/bandits/dense_ranker.hpp"
#include "glb_fast/bandits/policy.hpp"

namespace glb_fast {

class GLBOMD final : public detail::PolicyOn<DenseRanker, Rows> {
 public:
  explicit GLBOMD(Index dim, const Options& options = {}) : PolicyOn({Kind::shared, dim}, options) {}
  std::unique_ptr<Ranker> copy() const override { return std::make_unique<GLBOMD>(*this); }

  using PolicyOn::interval;
  using PolicyOn::predict;

  Status update(Rows x, double reward, double weight = 1) noexcept {
    GLB_FAST_TRY(check_update("x", x, reward, weight));
    learn({x, 0, reward, weight});
    return {};
  }

  // Null weights are all 1.
  Status update_many(Rows xs, const double* rewards, const double* weights = nullptr,
                     const Interrupt& interrupt = {}) noexcept {
    return detail::learn_batch(
        options(), xs.count(), rewards, weights, interrupt,
        [&](Index n, double weight) { return check_update("X", xs[n], rewards[n], weight); },
        [&](Index n, double weight) { learn({xs[n], 0, rewards[n], weight}); });
  }

 private:
  Status check_update(const char* argument, Rows x, double reward, double weight) const noexcept {
    GLB_FAST_TRY(x.check_one(argument, dim()));
    return check_feedback("reward", reward, weight);
  }
};

}  // namespace glb_fast
