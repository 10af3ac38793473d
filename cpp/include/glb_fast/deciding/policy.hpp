// The calls of a bandit whose decision is one arm. It holds nothing of its own.
//
// With `stakes`, arms are compared by their known values and costs: see stakes.hpp.
#pragma once

#include "glb_fast/deciding/ranker.hpp"
#include "glb_fast/deciding/stakes.hpp"

namespace glb_fast::detail {

class Policy : public Ranker {
 public:
  static constexpr int kThompsonDraws = detail::kThompsonDraws;

  Status select(Scratch& scratch, Rows input, Index& arm, Mask mask = nullptr,
                Stakes stakes = {}) const noexcept {
    return with_arms({model(), scratch, input, mask}, stakes,
                     [&](const auto& arms) { return decisions::select(arms, arm); });
  }
  Status select(Rows input, Index& arm, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return select(scratch(), input, arm, mask, stakes);
  }

  // Writes each arm's chance of being selected, and leaves the random stream alone.
  Status probabilities(Scratch& scratch, Rows input, double* chances, Mask mask = nullptr,
                       Stakes stakes = {}) const noexcept {
    Random random = scratch.stream;
    return with_arms({model(), scratch, input, mask}, stakes,
                     [&](const auto& arms) { return decisions::distribute(arms, random, chances); });
  }
  Status probabilities(Rows input, double* chances, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return probabilities(scratch(), input, chances, mask, stakes);
  }

  // Draws an arm from exactly what probabilities() gives now, and reports its probability for the log.
  Status sample(Scratch& scratch, Rows input, Index& arm, double& chance, Mask mask = nullptr,
                Stakes stakes = {}) const noexcept {
    return with_arms({model(), scratch, input, mask}, stakes,
                     [&](const auto& arms) { return decisions::sample(arms, arm, chance); });
  }
  Status sample(Rows input, Index& arm, double& chance, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return sample(scratch(), input, arm, chance, mask, stakes);
  }

  // As Ranker's, but by worth.
  using Ranker::rank;
  Status rank(Scratch& scratch, Rows input, Index& count, Index* best, Mask mask,
              Stakes stakes) const noexcept {
    return with_arms({model(), scratch, input, mask}, stakes,
                     [&](const auto& arms) { return decisions::rank(arms, count, best); });
  }
  Status rank(Rows input, Index& count, Index* best, Mask mask, Stakes stakes) noexcept {
    return rank(scratch(), input, count, best, mask, stakes);
  }

 protected:
  using Ranker::Ranker;

  // The rest is made public by the bandits whose arms each pay one reward, of the options' family.

  // Writes each arm's mean reward.
  Status predict(Scratch& scratch, Rows input, double* means) const noexcept {
    return describe(scratch, input, Bonus::none,
                    [&](const Contender& a) { means[a.arm] = mean(options().family, a.mean); });
  }
  Status predict(Rows input, double* means) noexcept { return predict(scratch(), input, means); }

  // Writes the ends of each mean's interval at level δ. The options for exploring do not move them.
  Status interval(Scratch& scratch, Rows input, double* lows, double* highs) const noexcept {
    return describe(scratch, input, Bonus::confidence, [&](const Contender& a) {
      lows[a.arm] = mean(options().family, a.score(-1));
      highs[a.arm] = mean(options().family, a.score(1));
    });
  }
  Status interval(Rows input, double* lows, double* highs) noexcept {
    return interval(scratch(), input, lows, highs);
  }
};

}  // namespace glb_fast::detail

namespace glb_fast {
using detail::Policy;  // released under this name
}
