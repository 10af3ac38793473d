// The watch of common/surprise.hpp, on the weights of one observation.
#pragma once

#include "glb_fast/sparse/scratch.hpp"

namespace glb_fast::detail {

class RecordWatch {
 public:
  RecordWatch(SparseModel& model, const std::vector<Pair>& pairs) noexcept
      : model_(model), weights_(model.weights), pairs_(pairs) {}

  // After the weights have taken this step.
  void observe(const LogitStep& step) noexcept {
    const double pooled = model_.noise.variance();
    const double size2 = model_.noise.size2();
    const double per_size = 1 / std::sqrt(size2);
    const bool follows = model_.options.follows_change();
    bool surprised = false;
    for (const Pair& pair : pairs_) {
      if (pair.at == 0) continue;
      double noise = 1;
      if (weights_.have_own_noises()) {
        weights_.noises[pair.at].observe(pair.x, step, model_.recipe.discount);
        noise = weights_.noises[pair.at].variance(pooled, size2);
      }
      Surprise<double> errors = errors_of(pair);
      errors.observe(pair.x, step, noise, per_size);
      if (!std::isfinite(errors.variance)) continue;
      weights_.surprises[pair.at] = {float(errors.sum), float(errors.variance)};
      if (!follows || errors.excess(practical::kSeason) <= 0) continue;
      if (pair.is_shared) loosen(pair);
      surprised |= !pair.is_shared && errors.excess(surprise_among(Index(pairs_.size()))) > 0;
    }
    if (surprised) reopen_suspects();
  }

 private:
  Surprise<double> errors_of(const Pair& pair) const noexcept {
    return {weights_.surprises[pair.at].sum, weights_.surprises[pair.at].variance};
  }

  // A season moves every action alike. So a weight that they all share keeps its mean, and only as much
  // precision as the window holds.
  [[gnu::noinline]] void loosen(const Pair& pair) noexcept {
    const double mean = weights_.estimate(pair.at, pair.group).mean;
    const double precision = std::min(weights_.evidence(pair.at).precision, practical::kWindow);
    const double prior = weights_.groups[pair.group].precision;
    weights_.fading.write(weights_.table[pair.at], {precision, mean * (prior + precision)});
    weights_.surprises[pair.at].sum = 0;
  }

  // Each loses its precision, and its mean too unless its errors ask for more of it.
  [[gnu::noinline]] void reopen_suspects() noexcept {
    ++model_.changes;
    for (const Pair& pair : pairs_) {
      if (pair.is_shared || errors_of(pair).excess(practical::kLean) <= 0) continue;
      const double mean = weights_.estimate(pair.at, pair.group).mean;
      const double kept = mean * errors_of(pair).sum > 0 ? mean : 0;
      weights_.fading.write(weights_.table[pair.at], {0, kept * weights_.groups[pair.group].precision});
      weights_.surprises[pair.at].sum = 0;
    }
  }

  SparseModel& model_;
  Weights& weights_;
  const std::vector<Pair>& pairs_;
};

}  // namespace glb_fast::detail
