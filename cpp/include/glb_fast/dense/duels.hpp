// Deciding between pairs, under a model of their differences. DuelingBandit describes each call.
#pragma once

#include "glb_fast/common/decisions.hpp"
#include "glb_fast/dense/row_arms.hpp"

namespace glb_fast::detail {

class Duels {
 public:
  Duels(const DenseModel& model, DenseScratch& scratch) noexcept : model_(model), scratch_(scratch) {}

  Status best(const Offer& arms, Index& arm, Mask mask = nullptr) const noexcept {
    GLB_FAST_TRY(list_means(arms, mask));
    arm = scratch_.contenders.best(0).arm;
    return {};
  }

  Status select(const Offer& arms, Index& leader, Index& challenger, Mask mask = nullptr) const noexcept {
    GLB_FAST_TRY(list_means(arms, mask));
    Random random = scratch_.stream;
    leader = scratch_.contenders.best(0, random.word()).arm;
    const auto leading = model_.encode(arms[leader], scratch_.work).head(model_.layout.dim);
    Allowed{arms.count(), nullptr, nullptr, arms.candidates}.for_each([&](Index arm) {
      auto difference = scratch_.differences.col(arm);
      arms[arm].copy_to(difference.data());
      model_.raw.fill_missing(difference.data());
      difference -= leading;
    });

    Offer rows(scratch_.differences.data(), arms.count(), model_.layout.dim);
    rows.candidates = arms.candidates;
    rows.present = arms.present;
    const RowArms differences{{{model_, scratch_, rows, mask}}, false};
    double multiplier;
    GLB_FAST_TRY(decisions::explore(differences, 1, random, multiplier));
    challenger = scratch_.contenders.best(multiplier, random.word()).arm;
    scratch_.stream = random;
    return {};
  }

  Status query(const Offer& arms, Index& first, Index& second, Mask mask = nullptr) const noexcept {
    const Index offered = arms.candidates ? arms.candidates.count : arms.count();
    GLB_FAST_TRY(check_count("the number of arms in a query", offered, 0, limits::kArmsPerQuery));
    GLB_FAST_TRY(list_means(arms, mask, Contest::kEveryArm));
    const Contenders& contenders = scratch_.contenders;
    GLB_FAST_TRY(check_count("the number of allowed arms", contenders.size(), 2, limits::kArmsPerQuery));

    const Metric& metric = model_.ellipsoids[0].metric;
    Matrix& whitened = scratch_.differences;
    for (const Contender& a : contenders) {
      metric.measure(model_.encode(arms[a.arm], scratch_.work), scratch_.work.probe);
      whitened.col(a.arm) =
          metric.diagonal().cwiseSqrt().cwiseProduct(scratch_.work.probe.whitened).head(model_.layout.dim);
    }
    double most = -1;
    first = contenders.begin()[0].arm;
    second = contenders.begin()[1].arm;
    for (const Contender* a = contenders.begin(); a != contenders.end(); ++a) {
      for (const Contender* b = a + 1; b != contenders.end(); ++b) {
        const double variance = (whitened.col(a->arm) - whitened.col(b->arm)).squaredNorm();
        if (variance / 2 <= most) continue;  // μ′ is at most 1/4
        const double gain = variance * std::sqrt(slope(Family::logistic, a->mean - b->mean));
        if (gain > most) {
          most = gain;
          first = a->arm;
          second = b->arm;
        }
      }
    }
    return {};
  }

  Status predict(Rows a, Rows b, double* probabilities) const noexcept {
    for (Index n = 0; n < a.count(); ++n) {
      const Vector& x = model_.encode_difference(a[n], b[n], scratch_.work);
      probabilities[n] = mean(Family::logistic, x.dot(model_.ellipsoids[0].centre));
    }
    return {};
  }

  // One row after the other.
  Rows pair(Rows a, Rows b) const noexcept {
    a.copy_to(&scratch_.differences(0, 0));
    b.copy_to(&scratch_.differences(0, 1));
    return {scratch_.differences.data(), 2, model_.layout.dim};
  }

 private:
  Status list_means(const Offer& arms, Mask mask, Index places = 1) const noexcept {
    const RowArms call{{{model_, scratch_, arms, mask}}};
    GLB_FAST_TRY(call.check_arms());
    return call.shortlist(Bonus::none, {places});
  }

  const DenseModel& model_;
  DenseScratch& scratch_;
};

}  // namespace glb_fast::detail
