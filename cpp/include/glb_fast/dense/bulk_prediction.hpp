// Every contextual arm's mean reward in many contexts, as a product of matrices that allocates nothing.
#pragma once

#include "glb_fast/dense/scratch.hpp"

namespace glb_fast::detail {

// As mean(), to the last digit or two.
template <class Logits>
EIGEN_ALWAYS_INLINE Logits means_of(Family family, const Logits& logits) noexcept {
  constexpr double kLargestExponent = 708;  // whose exponential is still a normal number
  if (family == Family::gaussian) return logits;
  if (family == Family::poisson) return logits.min(limits::kPoissonLogit).exp();
  return (1 + (-logits).min(kLargestExponent).exp()).inverse();
}

// The arms go side by side in a panel, which stays in the first cache while a batch of contexts passes it.
[[gnu::flatten]] inline void predict_in_bulk(const DenseModel& model, DenseScratch& scratch, Rows contexts,
                                             double* means) noexcept {
  constexpr Index kSide = ArmPanel::RowsAtCompileTime;
  using Lanes = Eigen::Array<double, kSide, 1>;
  const Index arms = model.layout.models;
  const Index width = model.layout.width();
  Matrix& batch = scratch.batch;
  ArmPanel& panel = scratch.panel;
  for (Index first = 0; first < contexts.count(); first += batch.cols()) {
    const Index count = std::min(batch.cols(), contexts.count() - first);
    for (Index n = 0; n < count; ++n)
      batch.col(n) = model.encode(contexts[first + n], scratch.work).head(width);

    for (Index arm = 0; arm < arms; arm += kSide) {
      const Index side = std::min(kSide, arms - arm);
      for (Index lane = 0; lane < side; ++lane)
        panel.row(lane) = model.ellipsoids[arm + lane].centre.head(width).transpose();
      for (Index n = 0; n < count; ++n) {
        Lanes logits = Lanes::Zero();
        for (Index j = 0; j < width; ++j) logits += batch(j, n) * panel.col(j);
        const Lanes some = means_of(model.options.family, logits);
        double* const out = means + (first + n) * arms + arm;
        if (side == kSide) {
          Lanes::Map(out) = some;
        } else {
          std::copy_n(some.data(), side, out);
        }
      }
    }
  }
}

}  // namespace glb_fast::detail
