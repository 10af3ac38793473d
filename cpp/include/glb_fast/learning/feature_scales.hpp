// Running statistics of the features, and the prior precision that suits each. They let the practical
// tuning take raw columns.
#pragma once

#include <algorithm>
#include <array>

#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

class FeatureScales {
 public:
  // `centred`: the model has its own intercept, so only a feature's spread matters.
  FeatureScales(Index dim, bool centred, double logit_precision)
      : centred_(centred),
        logit_precision_(logit_precision),
        origin_(Vector::Zero(dim)),
        sums_(origin_),
        squares_(origin_),
        nonzeros_(origin_) {}

  // The first row. Sums are taken about it, so that large offsets cost no digits.
  const Vector& origin() const noexcept { return origin_; }
  // The mean number of non-zero features in a row, or 1 if that is more.
  double density() const noexcept { return std::max(1.0, nonzeros_.sum() / std::max(rows_, 1.0)); }
  // The mean row, less the origin.
  auto mean() const noexcept { return sums_ / std::max(rows_, 1.0); }

  // Whether the model has met feature j as anything but zero.
  bool met(Index j) const noexcept { return squares_[j] > 0 || (!centred_ && origin_[j] != 0); }

  // Returns whether the row tells of a feature that is still little known.
  bool observe(const double* x) noexcept {
    const Index dim = origin_.size();
    if (!centred_ && !is_new(x)) return false;
    if (rows_ == 0) std::copy_n(x, dim, origin_.data());
    const double per_row = 1 / std::max(rows_, 1.0);
    bool news = rows_ == 0;
    for (Index j = 0; j < dim; ++j) {
      double shifted = x[j] - origin_[j];
      if (nonzeros_[j] < 64 || squares_[j] == 0) news = news || shifted != 0;
      // One wild value must not set the scale for good, so it counts as ten deviations at most.
      const double centre = centre_of(j, per_row), limit = 100 * spread(j, centre);
      if (square(shifted - centre) * nonzeros_[j] > limit && nonzeros_[j] >= 8 && limit > 0) {
        shifted = centre + std::copysign(std::sqrt(limit / nonzeros_[j]), shifted - centre);
      }
      sums_[j] += shifted;
      squares_[j] += shifted * shifted;
      nonzeros_[j] += x[j] != 0;
    }
    rows_ += 1;
    return news;
  }

  // Writes a precision for each feature, such that the prior's logits are of order 1. A feature not yet
  // met gets the smallest of the others, and so is worth exploring.
  void suggest(double* precisions) const noexcept {
    const Index dim = origin_.size();
    double active = 0;  // non-zero values of the features that vary
    for (Index j = 0; j < dim; ++j) active += squares_[j] > 0 ? nonzeros_[j] : 0;
    const bool varied = active > 0;
    if (!varied) active = nonzeros_.sum();
    const double per_row = 1 / std::max(rows_, 1.0), crowding = centred_ ? 0 : active * square(per_row);

    double least = kNone;
    for (Index j = 0; j < dim; ++j) {
      if (!met(j)) continue;
      // Without an intercept, features that are always there share the logit between them, and a rare one
      // has it to itself. A constant one is an intercept, and may be large.
      const double count = std::max(nonzeros_[j], 1.0);
      const double share =
          varied && squares_[j] == 0 ? 0.1 : logit_precision_ * std::max(1.0, crowding * count);
      precisions[j] =
          std::max(share * spread(j, centre_of(j, per_row)) / count, 1 / square(limits::kMagnitude));
      least = std::min(least, precisions[j]);
    }
    for (Index j = 0; j < dim; ++j) {
      if (!met(j)) precisions[j] = least == kNone ? 1 : least;
    }
  }

  // Counts the rows of `other` this many times, which may be negative.
  void pool(const FeatureScales& other, double times) {
    if (rows_ == 0) origin_ = other.origin_;
    const Eigen::ArrayXd shift = other.origin_ - origin_;
    squares_.array() +=
        times * (other.squares_.array() + shift * (2 * other.sums_.array() + other.rows_ * shift));
    squares_ = squares_.cwiseMax(0);
    sums_.array() += times * (other.sums_.array() + other.rows_ * shift);
    nonzeros_ += times * other.nonzeros_;
    rows_ += times * other.rows_;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.non_negative(rows_);
    archive.word(recent_);
    for (Vector* values : {&origin_, &sums_, &squares_, &nonzeros_})
      archive.numbers(values->data(), values->size());
  }

 private:
  static constexpr double kNone = 1e300;

  // What feature j's deviations are taken from, less the origin: its mean, or zero.
  double centre_of(Index j, double per_row) const noexcept {
    return centred_ ? sums_[j] * per_row : -origin_[j];
  }

  // The sum of squared deviations.
  double spread(Index j, double centre) const noexcept {
    return squares_[j] - centre * (2 * sums_[j] - rows_ * centre);
  }

  // The statistics should describe the arms on offer, not the favourite that is played again and again. So
  // a row does not count if it is zero, or one of the last few that did.
  bool is_new(const double* x) noexcept {
    const std::uint64_t print = Rows(x, 1, origin_.size()).fingerprint();
    if (print == 0 || std::count(recent_.begin(), recent_.end(), print) > 0) return false;
    std::copy_backward(recent_.begin(), recent_.end() - 1, recent_.end());
    recent_[0] = print;
    return true;
  }

  bool centred_;
  double logit_precision_;
  std::array<std::uint64_t, 32> recent_{};  // fingerprints, newest first
  double rows_ = 0;
  Vector origin_, sums_, squares_, nonzeros_;
};

}  // namespace glb_fast::detail
