// The calls of a bandit whose decision is one arm. It holds nothing of its own.
//
// With `stakes`, arms are compared by their known values and costs: see stakes.hpp.
#pragma once

#include "glb_fast/bandits/ranker.hpp"
#include "glb_fast/common/stakes.hpp"

namespace glb_fast::detail {

struct Answer {
  Index slots;  // wanted, and then filled
  Index* slate;
  double* chances;
  // For each arm
  double* scores;
  double* probabilities;
};

template <class Input>
class PolicyOn : public Ranker {
 public:
  static constexpr int kThompsonDraws = detail::kThompsonDraws;

  Status select(Scratch& scratch, Input input, Index& arm, Mask mask = nullptr,
                Stakes stakes = {}) const noexcept {
    return with_arms(call(scratch, input, mask), stakes,
                     [&](const auto& arms) { return decisions::select(arms, arm); });
  }
  Status select(Input input, Index& arm, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return select(scratch(), input, arm, mask, stakes);
  }

  // Writes each arm's chance of being selected, and leaves the random stream alone.
  Status probabilities(Scratch& scratch, Input input, double* chances, Mask mask = nullptr,
                       Stakes stakes = {}) const noexcept {
    Random random = scratch.stream;
    return with_arms(call(scratch, input, mask), stakes,
                     [&](const auto& arms) { return decisions::distribute(arms, random, chances); });
  }
  Status probabilities(Input input, double* chances, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return probabilities(scratch(), input, chances, mask, stakes);
  }

  // Draws an arm from exactly what probabilities() gives now, and reports its probability for the log.
  Status sample(Scratch& scratch, Input input, Index& arm, double& chance, Mask mask = nullptr,
                Stakes stakes = {}) const noexcept {
    return with_arms(call(scratch, input, mask), stakes,
                     [&](const auto& arms) { return decisions::sample(arms, arm, chance); });
  }
  Status sample(Input input, Index& arm, double& chance, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return sample(scratch(), input, arm, chance, mask, stakes);
  }

  // Draws up to `count` distinct arms, each as sample() would from those that are left, and writes each one's
  // chance given the slots before it. Lowers `count` if fewer are allowed.
  Status sample_slate(Scratch& scratch, Input input, Index& count, Index* slate, double* chances,
                      Mask mask = nullptr, Stakes stakes = {}) const noexcept {
    return with_arms(call(scratch, input, mask), stakes,
                     [&](const auto& arms) { return decisions::sample_slate(arms, count, slate, chances); });
  }
  Status sample_slate(Input input, Index& count, Index* slate, double* chances, Mask mask = nullptr,
                      Stakes stakes = {}) noexcept {
    return sample_slate(scratch(), input, count, slate, chances, mask, stakes);
  }

  // What scores(), probabilities() for the first slot, and sample_slate() give, for one scoring's price.
  // `masks` is null, or has a row for each slot.
  Status answer(Scratch& scratch, Input input, Mask masks, Answer& answer) const noexcept {
    return with_arms(call(scratch, input, masks), [&](const auto& arms) {
      auto all = arms;
      all.mask = nullptr;
      GLB_FAST_TRY(all.shortlist(Bonus::exploring, {Contest::kEveryArm}));
      for (const Contender& arm : scratch.contenders) answer.scores[arm.arm] = arm.score(1);
      Random random = scratch.stream;
      GLB_FAST_TRY(decisions::distribute(arms, random, answer.probabilities));
      return decisions::sample_slate(arms, answer.slots, answer.slate, answer.chances, arms.count());
    });
  }

  // These two are Ranker's, on this input.
  Status scores(Scratch& scratch, Input input, double* scores) const noexcept {
    return decisions::scores(call(scratch, input), scores);
  }
  Status scores(Input input, double* scores) noexcept { return this->scores(scratch(), input, scores); }

  Status rank(Scratch& scratch, Input input, Index& count, Index* best, Mask mask = nullptr,
              Stakes stakes = {}) const noexcept {
    return with_arms(call(scratch, input, mask), stakes,
                     [&](const auto& arms) { return decisions::rank(arms, count, best); });
  }
  Status rank(Input input, Index& count, Index* best, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return rank(scratch(), input, count, best, mask, stakes);
  }

 protected:
  using Ranker::Ranker;

  // The rest is made public by the bandits whose arms each pay one reward, of the options' family.

  // Writes each arm's mean reward.
  Status predict(Scratch& scratch, Input input, double* means) const noexcept {
    return decisions::describe(call(scratch, input), Bonus::none,
                               [&](const Contender& a) { means[a.arm] = mean(options().family, a.mean); });
  }
  Status predict(Input input, double* means) noexcept { return predict(scratch(), input, means); }

  // Writes the ends of each mean's interval at level δ. The options for exploring do not move them.
  Status interval(Scratch& scratch, Input input, double* lows, double* highs) const noexcept {
    return decisions::describe(call(scratch, input), Bonus::confidence, [&](const Contender& a) {
      lows[a.arm] = mean(options().family, a.score(-1));
      highs[a.arm] = mean(options().family, a.score(1));
    });
  }
  Status interval(Input input, double* lows, double* highs) noexcept {
    return interval(scratch(), input, lows, highs);
  }

 private:
  CallOn<Input> call(Scratch& scratch, Input input, Mask mask = nullptr) const noexcept {
    return {model(), scratch, input, mask};
  }
};

using Policy = PolicyOn<Rows>;

}  // namespace glb_fast::detail

namespace glb_fast {
using detail::Policy;  // released under this name
}
