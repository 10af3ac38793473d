// Forgetting: H ← γH at each update. That would wear the prior away too, so its terms are topped up in
// turn, around the current estimate. Each stays between its nominal value and a few times that, and a
// direction without data returns to the prior.
//
// Every ellipsoid ages, whether it was played or not. So many of them age in strides of several updates.
#pragma once

#include "glb_fast/dense/ellipsoid.hpp"
#include "glb_fast/dense/recipe.hpp"

namespace glb_fast::detail {

class Forgetting {
 public:
  // Within one period H fades by a factor of e at most.
  explicit Forgetting(const Recipe& recipe, Index stride = 1) noexcept
      : stride_(stride),
        discount_(std::pow(recipe.discount, double(stride))),
        period_(Index(discount_ < 1 ? std::clamp(1 / (1 - discount_), 1.0, recipe.dim) : recipe.dim)) {}

  // The largest power of two with which an update ages two ellipsoids on average, and a stride forgets at
  // most a twelfth. Few ellipsoids age at every update.
  static Index stride_for(const Recipe& recipe, Index ellipsoids) noexcept {
    constexpr Index kFew = 64;
    constexpr double kLeastKept = 11.0 / 12;
    Index stride = 1;
    while (ellipsoids >= kFew && 4 * stride <= ellipsoids &&
           std::pow(recipe.discount, 2.0 * double(stride)) >= kLeastKept)
      stride *= 2;
    return stride;
  }

  bool active() const noexcept { return discount_ < 1; }
  Index stride() const noexcept { return stride_; }
  double discount() const noexcept { return discount_; }  // of a stride

  // Counts an update, and returns whether that ends a stride.
  bool count_update() noexcept {
    waited_ = waited_ + 1 < stride_ ? waited_ + 1 : 0;
    return waited_ == 0;
  }

  // What H holds of a term, over its nominal value: enough to last until its coefficient's next turn.
  double surplus(const Prior& prior, Index term) const noexcept {
    return active() ? std::pow(discount_, -double((prior.coefficient(term) - turn_ + period_) % period_)) : 1;
  }

  // The precision of a term's own logit, given the later blocks.
  double held(const Prior& prior, Index term) const noexcept {
    return prior.precisions[term] * surplus(prior, term) *
           prior.factor(prior.coefficient(term) / prior.width());
  }

  // Once for each ellipsoid in a stride, and then next_turn().
  void age(Ellipsoid& ellipsoid, Workspace& work) const noexcept {
    const Prior& prior = ellipsoid.prior;
    const double share = std::pow(discount_, double(1 - period_)) - discount_;
    const auto top_up = [&](Index term) {
      if (prior.precisions[term] == 0) return;
      ellipsoid.metric.measure(prior.direction(term, work.direction), work.probe);
      ellipsoid.metric.add(work.probe, prior.precisions[term] * share);
    };
    ellipsoid.metric.forget(discount_);
    for (Index j = turn_; j < prior.size(); j += period_) {
      top_up(j);
      if ((j + 1) % prior.width() == 0) top_up(prior.size() + j / prior.width());
    }
  }
  void next_turn() noexcept { turn_ = (turn_ + 1) % period_; }

  // Gives one term of the prior another precision. Taking away more than all but a thousandth at once would
  // cancel too many digits.
  void change_term(Ellipsoid& ellipsoid, Index term, double precision, Workspace& work) const noexcept {
    constexpr double kSteepestFall = 1e-3;
    Prior& prior = ellipsoid.prior;
    const double before = prior.precisions[term];
    prior.precisions[term] = std::max(precision, kSteepestFall * before);
    const double change = (prior.precisions[term] - before) * surplus(prior, term);
    ellipsoid.pull(prior.direction(term, work.direction), change, work.probe);
  }

  // Gives an ellipsoid that has followed `before` the surpluses of this schedule, in O(d³).
  void take_over(const Forgetting& before, Ellipsoid& ellipsoid, Workspace& work) const noexcept {
    const Prior& prior = ellipsoid.prior;
    for (Index term = 0; term < prior.terms(); ++term) {
      const double change = prior.precisions[term] * (surplus(prior, term) - before.surplus(prior, term));
      const Vector& u = prior.direction(term, work.direction);
      if (change != 0) ellipsoid.pull(u, change, work.probe, u.dot(ellipsoid.centre));
    }
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.count(turn_, period_ - 1);
  }
  // Comes before transfer().
  template <class Archive>
  void transfer_stride(Archive& archive, const Recipe& recipe) {
    Index stride = stride_;
    archive.count(stride, limits::kContextualArms);
    archive.expect(stride >= 1 && stride <= stride_for(recipe, limits::kContextualArms));
    if (stride != stride_) *this = Forgetting(recipe, stride);
    archive.count(waited_, stride_ - 1);
  }

 private:
  Index stride_;
  Index waited_ = 0;  // updates since the last stride ended
  double discount_;
  // Coefficient j has its turn when turn_ = j mod period_
  Index period_;
  Index turn_ = 0;
};

// Makes a metric that of the prior alone. `is_diagonal` says that it is so at present, which can save O(d²).
inline void lay(const Prior& prior, const Forgetting& forgetting, bool is_diagonal, Metric& metric) noexcept {
  const Index width = prior.width();
  if (!is_diagonal) metric.uncouple();
  for (Index block = 0; block < prior.anchors.cols(); ++block) {
    const auto held = [&](Index term) { return forgetting.held(prior, term); };
    metric.lay_block(block * width, prior.anchors.col(block), held(prior.size() + block), held);
    if (prior.exchangeable) metric.pass_on_block(block * width, width, 1 / (prior.later_logits(block) + 1));
  }
}

}  // namespace glb_fast::detail
