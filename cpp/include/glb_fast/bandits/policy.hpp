// The calls of a bandit whose decision is one arm. It holds nothing of its own.
//
// With `stakes`, arms are compared by their known values and costs: see common/stakes.hpp.
#pragma once

#include "glb_fast/bandits/many.hpp"
#include "glb_fast/bandits/ranker.hpp"

namespace glb_fast::detail {

template <class Base, class Input>
class PolicyOn : public Base {
 public:
  Status select(Scratch& scratch, const Input& input, Index& arm, Mask mask = nullptr,
                Stakes stakes = {}) const noexcept {
    return chooser().select(scratch.parts(), input, arm, mask, stakes);
  }
  Status select(const Input& input, Index& arm, Mask mask = nullptr, Stakes stakes = {}) noexcept {
    return select(this->scratch(), input, arm, mask, stakes);
  }

  // Writes each arm's chance of being selected, and leaves the random stream alone.
  Status probabilities(Scratch& scratch, const Input& input, double* chances, Mask mask = nullptr,
                       Stakes stakes = {}) const noexcept {
    return chooser().probabilities(scratch.parts(), input, chances, mask, stakes);
  }
  Status probabilities(const Input& input, double* chances, Mask mask = nullptr,
                       Stakes stakes = {}) noexcept {
    return probabilities(this->scratch(), input, chances, mask, stakes);
  }

  // Draws an arm from exactly what probabilities() gives now, and reports its probability for the log.
  Status sample(Scratch& scratch, const Input& input, Index& arm, double& chance, Mask mask = nullptr,
                Stakes stakes = {}) const noexcept {
    return chooser().sample(scratch.parts(), input, arm, chance, mask, stakes);
  }
  Status sample(const Input& input, Index& arm, double& chance, Mask mask = nullptr,
                Stakes stakes = {}) noexcept {
    return sample(this->scratch(), input, arm, chance, mask, stakes);
  }

  // The same as a loop of select() or sample() on the Questions ask(0) to ask(count − 1), which any thread
  // may call for. Each helper adds a thread, but for Thompson sampling, and only that allocates. A refusal
  // gives the request as its row.
  template <class Ask>
  Status select_many(Scratch& scratch, Index count, Ask&& ask, Index* arms,
                     const Helpers& helpers = {}) const noexcept {
    const auto skip = [&](Random& stream) { return chooser().skip(Decision::select, stream); };
    return decide_many(scratch, helpers, count, skip, [&](Scratch& own, Index n) {
      const Question<Input>& asked = ask(n);
      return select(own, asked.input, arms[n], asked.mask, asked.stakes);
    });
  }
  template <class Ask>
  Status sample_many(Scratch& scratch, Index count, Ask&& ask, Index* arms, double* chances,
                     const Helpers& helpers = {}) const noexcept {
    const auto skip = [&](Random& stream) { return chooser().skip(Decision::sample, stream); };
    return decide_many(scratch, helpers, count, skip, [&](Scratch& own, Index n) {
      const Question<Input>& asked = ask(n);
      return sample(own, asked.input, arms[n], chances[n], asked.mask, asked.stakes);
    });
  }

  // Draws up to `count` distinct arms, each as sample() would from those that are left, and writes each one's
  // chance given the slots before it. Lowers `count` if fewer are allowed.
  Status sample_slate(Scratch& scratch, const Input& input, Index& count, Index* slate, double* chances,
                      Mask mask = nullptr, Stakes stakes = {}) const noexcept {
    return chooser().sample_slate(scratch.parts(), input, count, slate, chances, mask, stakes);
  }
  Status sample_slate(const Input& input, Index& count, Index* slate, double* chances, Mask mask = nullptr,
                      Stakes stakes = {}) noexcept {
    return sample_slate(this->scratch(), input, count, slate, chances, mask, stakes);
  }

  // Writes each arm's optimistic score.
  Status scores(Scratch& scratch, const Input& input, double* scores) const noexcept {
    return chooser().scores(scratch.parts(), input, scores);
  }
  Status scores(const Input& input, double* scores) noexcept {
    return this->scores(this->scratch(), input, scores);
  }

  // Writes the best `count` allowed arms, best first, and lowers `count` if there are fewer.
  Status rank(Scratch& scratch, const Input& input, Index& count, Index* best, Mask mask = nullptr,
              Stakes stakes = {}) const noexcept {
    return chooser().rank(scratch.parts(), input, count, best, mask, stakes);
  }
  Status rank(const Input& input, Index& count, Index* best, Mask mask = nullptr,
              Stakes stakes = {}) noexcept {
    return rank(this->scratch(), input, count, best, mask, stakes);
  }

 protected:
  using Base::Base;

  // The rest is made public by the bandits whose arms each pay one reward, of the options' family.

  // Writes each arm's mean reward.
  Status predict(Scratch& scratch, const Input& input, double* means) const noexcept {
    return chooser().predict(scratch.parts(), input, means);
  }
  Status predict(const Input& input, double* means) noexcept {
    return predict(this->scratch(), input, means);
  }

  // Writes the ends of each mean's interval at level δ. The options for exploring do not move them.
  Status interval(Scratch& scratch, const Input& input, double* lows, double* highs) const noexcept {
    return chooser().interval(scratch.parts(), input, lows, highs);
  }
  Status interval(const Input& input, double* lows, double* highs) noexcept {
    return interval(this->scratch(), input, lows, highs);
  }

 private:
  const EngineOn<Input>& chooser() const noexcept {
    return static_cast<const EngineOn<Input>&>(Ranker::engine());
  }
};

}  // namespace glb_fast::detail
