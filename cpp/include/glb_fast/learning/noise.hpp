// The scale of the rewards, which the practical tuning estimates so that cents and millions behave alike.
//
// The metric is learned at unit dispersion. The estimate widens the radius, and sets how much the prior
// counts against the data.
#pragma once

#include "glb_fast/learning/recipe.hpp"

namespace glb_fast::detail {

class Noise {
 public:
  explicit Noise(const Recipe& recipe) noexcept
      : family_(recipe.family), estimated_(recipe.estimates_noise), dispersion_(recipe.dispersion) {}

  void observe(double reward, double pearson, double discount) noexcept {
    if (family_ == Family::logistic) return;
    count_ += 1;
    // Recent rounds count more, so that the large errors of the first ones fade as 1/t².
    const double rate = std::max(2 / (count_ + 1), 1 - discount);
    pearson_ += rate * (std::min(pearson, square(square(limits::kMagnitude))) - pearson_);
    spread_ = (1 - rate) * (spread_ + rate * square(reward - mean_));
    mean_ += rate * (reward - mean_);
  }

  // The factor on the metric's variances.
  double variance() const noexcept {
    if (!estimated_) return 1;
    if (family_ == Family::poisson) return std::max(1.0, pearson_);
    if (silent()) return 1;
    // The noise is no wider than the rewards themselves, whatever their offset did to the first residuals.
    // The other terms start it wide.
    return std::min(pearson_, spread_) + 4 * spread_ / square(count_ + 1) +
           std::ldexp(power(), 1 - int(std::min(count_, 40.0)));
  }

  // The factor on the prior's precision. A logit must be free to reach the rewards, however large.
  double prior_weight() const noexcept {
    if (family_ == Family::logistic) return 1;
    if (family_ == Family::poisson) return 6 / std::max(6.0, square(std::log1p(mean_)));
    if (!estimated_) return 1 / std::max(power(), dispersion_);
    return silent() ? 1 : std::min(4 * variance() / power(), 2.0);
  }

  // Averages over the rounds of `other`, taken `times` times.
  void pool(const Noise& other, double times) noexcept {
    if (times < 0 || other.count_ == 0) return;  // a common ancestor's rounds do not bias a mean
    count_ += other.count_;
    pearson_ += other.count_ / count_ * (other.pearson_ - pearson_);
    const double share = other.count_ / count_;
    spread_ += share * (other.spread_ - spread_ + (1 - share) * square(other.mean_ - mean_));
    mean_ += share * (other.mean_ - mean_);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    for (double* value : {&count_, &pearson_, &spread_}) archive.non_negative(*value);
    archive.number(mean_);
  }

 private:
  double power() const noexcept { return spread_ + square(mean_); }
  bool silent() const noexcept { return power() < 1 / square(limits::kMagnitude); }

  Family family_;
  bool estimated_;
  double dispersion_;
  double count_ = 0;
  double pearson_ = 0;            // running mean of the steps' Pearson statistics
  double mean_ = 0, spread_ = 0;  // running mean and variance of the rewards
};

}  // namespace glb_fast::detail
