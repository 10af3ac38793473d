// Forgetting: H ← γH at each update. That would wear the prior away too, so its terms are topped up in
// turn, around the current estimate. Each stays between its nominal value and a few times that, and a
// direction without data returns to the prior.
#pragma once

#include "glb_fast/learning/prior.hpp"

namespace glb_fast::detail {

class Forgetting {
 public:
  // Within one period H fades by a factor of e at most.
  explicit Forgetting(const Recipe& recipe) noexcept
      : discount_(recipe.discount),
        period_(Index(discount_ < 1 ? std::clamp(1 / (1 - discount_), 1.0, recipe.dim) : recipe.dim)) {}

  bool active() const noexcept { return discount_ < 1; }

  // What H holds of the prior's term j, over its nominal value: enough to last until its next turn.
  double surplus(Index j) const noexcept {
    return active() ? std::pow(discount_, -double((j - turn_ + period_) % period_)) : 1;
  }

  // Once for each ellipsoid in a round, and then next_round().
  void age(Metric& metric, const Prior& prior, Workspace& work) const noexcept {
    metric.forget(discount_);
    for (Index j = turn_; j < metric.dim(); j += period_) {
      metric.measure(prior.direction(j, work.direction), work.probe);
      metric.add(work.probe, prior.precisions[j] * (std::pow(discount_, double(1 - period_)) - discount_));
    }
  }
  void next_round() noexcept { turn_ = (turn_ + 1) % period_; }

  // Gives an ellipsoid that has followed `before` the surpluses of this schedule, in O(d³).
  void take_over(const Forgetting& before, Ellipsoid& ellipsoid, const Prior& prior,
                 Workspace& work) const noexcept {
    for (Index j = 0; j < ellipsoid.metric.dim(); ++j) {
      const Vector& u = prior.direction(j, work.direction);
      ellipsoid.pull(u, prior.precisions[j] * (surplus(j) - before.surplus(j)), work.probe,
                     u.dot(ellipsoid.centre));
    }
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.count(turn_, period_ - 1);
  }

 private:
  double discount_;
  Index period_, turn_ = 0;  // term j is topped up when turn_ = j mod period_
};

}  // namespace glb_fast::detail
