// A model's first few observations. Scales from one or two rows are noise, and a wild value cannot be told
// until others have come. So these are kept, and learned afresh under each new estimate of the scales.
#pragma once

#include "glb_fast/dense/interface.hpp"
#include "glb_fast/dense/recipe.hpp"
#include "glb_fast/features/feature_scales.hpp"

namespace glb_fast::detail {

class Opening {
 public:
  // Enough to spot a wild value, and few enough that learning them all again is no stall.
  static constexpr Index kLength = 8;

  Opening(const Recipe& recipe, const Layout& layout)
      : open_(!recipe.regularization),
        dim_(layout.dim),
        linear_(layout.linear()),
        most_rows_(layout.outcomes > 0 ? layout.outcomes / layout.blocks() : 1),
        features_(Matrix::Zero(layout.dim, open_ ? kLength * most_rows_ : 0)),
        sorted_(features_.cols()),
        excess2_(features_.cols()),
        limits2_(linear_) {}

  bool is_open() const noexcept { return open_; }
  Index size() const noexcept { return size_; }
  void reopen() noexcept {
    open_ = features_.cols() > 0;
    size_ = 0;
  }
  void close() noexcept {
    open_ = false;
    size_ = 0;
  }

  void keep(const Observation& observation) noexcept {
    const Index first = rows_kept();
    observation.rows.copy_to(features_.data() + first * dim_);
    kept_[size_++] = {first + observation.rows.count(), observation.arm, observation.feedback,
                      observation.weight};
  }

  Observation operator[](Index n) const noexcept {
    const Index first = n > 0 ? kept_[n - 1].end : 0;
    return {Rows(features_.data() + first * dim_, kept_[n].end - first, dim_), kept_[n].arm,
            kept_[n].feedback, kept_[n].weight};
  }

  // What its features deserve, after survey().
  double trust(Index n) const noexcept {
    const Index count = (*this)[n].rows.count();
    return count > 0 ? FeatureScales::trust(excess2_.segment(kept_[n].end - count, count).maxCoeff()) : 1;
  }

  // Whether another observation of the same ellipsoid has all the features of this one. For one row each.
  bool is_familiar(Index n) const noexcept {
    for (Index m = 0; m < size_; ++m) {
      const bool lacks = (features_.col(n).array() != 0 && features_.col(m).array() == 0).any();
      if (m != n && kept_[m].arm == kept_[n].arm && !lacks) return true;
    }
    return false;
  }

  // Starts the statistics from the kept rows, without their wild values. `x` is a buffer.
  void survey(const Recipe& recipe, FeatureScales& scales, Vector& x) noexcept {
    const Index rows = rows_kept();
    scales.clear();
    excess2_.setZero();
    x.setZero();
    if (recipe.has_intercept) x[scales.width() - 1] = scales.origin[scales.width() - 1] = 1;
    if (rows == 0) return;
    for (Index j = 0; j < linear_; ++j) {
      auto values = sorted_.head(rows);
      values = features_.row(j).head(rows);
      std::nth_element(values.begin(), values.begin() + (rows - 1) / 2, values.end());
      scales.origin[j] = recipe.anchors ? values[(rows - 1) / 2] : 0;
      values = (values.array() - scales.origin[j]).square();
      limits2_[j] = limit2(values.data(), rows);
    }
    for (Index row = 0; row < rows; ++row) {
      for (Index j = 0; j < linear_; ++j) {
        const double excess2 = square(features_(j, row) - scales.origin[j]) / limits2_[j];
        x[j] = excess2 > 1 ? scales.origin[j] : features_(j, row);
        excess2_[row] = std::max(excess2_[row], excess2);
      }
      const std::uint64_t print = recipe.skips_repeats ? Rows(x.data(), 1, scales.width()).fingerprint() : 0;
      if (!recipe.skips_repeats || !scales.is_repeat(print)) scales.count(x, print, recipe.discount);
    }
  }

  template <class Archive>
  void transfer(Archive& archive, Index arms, Index outcomes) {
    const bool can_open = features_.cols() > 0;
    archive.choice(open_, can_open);
    archive.count(size_, open_ ? kLength - 1 : 0);
    for (Index n = 0, first = 0; n < size_; first = kept_[n++].end) {
      Kept& kept = kept_[n];
      archive.count(kept.end, first + most_rows_);
      archive.count(kept.arm, arms - 1);
      archive.number(kept.feedback);
      archive.non_negative(kept.weight);
      const Index rows = kept.end - first;
      const Index choices = outcomes / most_rows_ * rows;
      archive.expect(outcomes > 0 ? rows >= 0 && kept.feedback >= 0 && kept.feedback <= double(choices)
                                  : rows == 1);
    }
    archive.numbers(features_.data(), rows_kept() * dim_);
  }

 private:
  struct Kept {
    Index end;  // of its rows
    Index arm;
    double feedback, weight;
  };

  Index rows_kept() const noexcept { return size_ > 0 ? kept_[size_ - 1].end : 0; }

  // The squared deviation past which a value is wild: the first in the upper half that is out of the reach of
  // those below it.
  static double limit2(double* deviations2, Index count) noexcept {
    // Most columns are plainly ordinary, and need no sorting: half their values are within reach of the
    // largest.
    const auto all = Eigen::ArrayXd::Map(deviations2, count);
    const double least_in_reach = all.maxCoeff() / FeatureScales::reach2(double(count));
    if (2 * (all > 0 && all < least_in_reach).count() < (all > 0).count())
      return std::numeric_limits<double>::infinity();
    std::sort(deviations2, deviations2 + count);
    const Index zeros = std::upper_bound(deviations2, deviations2 + count, 0.0) - deviations2;
    for (Index k = std::max(zeros + 1, (zeros + count + 1) / 2); k < count; ++k) {
      const double limit = FeatureScales::reach2(double(k - zeros)) * deviations2[k - 1];
      if (deviations2[k] > limit) return limit;
    }
    return std::numeric_limits<double>::infinity();
  }

  bool open_;
  Index dim_;
  Index linear_;
  Index most_rows_;
  Index size_ = 0;
  std::array<Kept, kLength> kept_{};
  Matrix features_;  // a column for each row
  Vector sorted_, excess2_;
  Vector limits2_;  // for each column, the squared deviation past which a value is wild
};

}  // namespace glb_fast::detail
