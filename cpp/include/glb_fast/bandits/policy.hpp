// The calls of a bandit whose decision is one arm. It holds nothing of its own.
//
// With `stakes`, arms are compared by their known values and costs: see common/stakes.hpp.
#pragma once

#include "glb_fast/bandits/ranker.hpp"

namespace glb_fast::detail {

template <class Base, class Input>
class PolicyOn : public Base {
 public:
  Status select(Scratch& scratch, Input input, Index& arm, Mask mask = nullptr,
                Stakes stakes = {}) const noexcept {
    return chooser().select(scratch.parts(), input, arm, mask, stakes);
  }
  Status select(Input input, Index& arm, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return select(this->scratch(), input, arm, mask, stakes);
  }

  // Writes each arm's chance of being selected, and leaves the random stream alone.
  Status probabilities(Scratch& scratch, Input input, double* chances, Mask mask = nullptr,
                       Stakes stakes = {}) const noexcept {
    return chooser().probabilities(scratch.parts(), input, chances, mask, stakes);
  }
  Status probabilities(Input input, double* chances, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return probabilities(this->scratch(), input, chances, mask, stakes);
  }

  // Draws an arm from exactly what probabilities() gives now, and reports its probability for the log.
  Status sample(Scratch& scratch, Input input, Index& arm, double& chance, Mask mask = nullptr,
                Stakes stakes = {}) const noexcept {
    return chooser().sample(scratch.parts(), input, arm, chance, mask, stakes);
  }
  Status sample(Input input, Index& arm, double& chance, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return sample(this->scratch(), input, arm, chance, mask, stakes);
  }

  // Draws up to `count` distinct arms, each as sample() would from those that are left, and writes each one's
  // chance given the slots before it. Lowers `count` if fewer are allowed.
  Status sample_slate(Scratch& scratch, Input input, Index& count, Index* slate, double* chances,
                      Mask mask = nullptr, Stakes stakes = {}) const noexcept {
    return chooser().sample_slate(scratch.parts(), input, count, slate, chances, mask, stakes);
  }
  Status sample_slate(Input input, Index& count, Index* slate, double* chances, Mask mask = nullptr,
                      Stakes stakes = {}) noexcept {
    return sample_slate(this->scratch(), input, count, slate, chances, mask, stakes);
  }

  // Writes each arm's optimistic score.
  Status scores(Scratch& scratch, Input input, double* scores) const noexcept {
    return chooser().scores(scratch.parts(), input, scores);
  }
  Status scores(Input input, double* scores) noexcept { return this->scores(this->scratch(), input, scores); }

  // Writes the best `count` allowed arms, best first, and lowers `count` if there are fewer.
  Status rank(Scratch& scratch, Input input, Index& count, Index* best, Mask mask = nullptr,
              Stakes stakes = {}) const noexcept {
    return chooser().rank(scratch.parts(), input, count, best, mask, stakes);
  }
  Status rank(Input input, Index& count, Index* best, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return rank(this->scratch(), input, count, best, mask, stakes);
  }

 protected:
  using Base::Base;

  // The rest is made public by the bandits whose arms each pay one reward, of the options' family.

  // Writes each arm's mean reward.
  Status predict(Scratch& scratch, Input input, double* means) const noexcept {
    return chooser().predict(scratch.parts(), input, means);
  }
  Status predict(Input input, double* means) noexcept { return predict(this->scratch(), input, means); }

  // Writes the ends of each mean's interval at level δ. The options for exploring do not move them.
  Status interval(Scratch& scratch, Input input, double* lows, double* highs) const noexcept {
    return chooser().interval(scratch.parts(), input, lows, highs);
  }
  Status interval(Input input, double* lows, double* highs) noexcept {
    return interval(this->scratch(), input, lows, highs);
  }

 private:
  const EngineOn<Input>& chooser() const noexcept {
    return static_cast<const EngineOn<Input>&>(Ranker::engine());
  }
};

}  // namespace glb_fast::detail
