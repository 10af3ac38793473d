// The scale of the rewards, which the practical tuning estimates so that cents and millions behave alike.
//
// The metric is learned at unit dispersion. The estimate widens the radius, and sets how much the prior
// counts against the data.
#pragma once

#include "glb_fast/common/options.hpp"
#include "glb_fast/common/reward_range.hpp"

namespace glb_fast::detail {

class Noise {
 public:
  explicit Noise(const Options& options) noexcept
      : family_(options.family),
        estimated_(options.tuning == Tuning::practical && !options.dispersion && family_ != Family::logistic),
        dispersion_(options.dispersion.value_or(1)) {}

  bool is_estimated() const noexcept { return estimated_; }

  void observe(double reward, double pearson, double discount) noexcept {
    if (family_ == Family::logistic) return;
    count_ += 1;
    // Recent rounds count more, so that the large errors of the first ones fade as 1/t².
    const double rate = std::max(2 / (count_ + 1), 1 - discount);
    pearson_ += rate * (std::min(pearson, kLargestPearson) - pearson_);
    spread_ = (1 - rate) * (spread_ + rate * square(reward - mean_));
    mean_ += rate * (reward - mean_);
  }

  // The factor on the metric's variances.
  double variance() const noexcept {
    if (!estimated_) return 1;
    if (family_ == Family::poisson) return std::max(1.0, pearson_);
    if (silent()) return 1;
    // The noise is no wider than the rewards themselves, whatever their offset did to the first residuals.
    // The other terms start it wide: the last is all there is to go by at first, and halves with each reward.
    const auto halved = [&](double most) { return std::ldexp(power(), 1 - int(std::min(count_, most))); };
    double left = halved(kHalvings);
    if (left > kShareOfSpread * spread_) left = std::max(kShareOfSpread * spread_, halved(kMostHalvings));
    return std::min(pearson_, spread_) + 4 * spread_ / square(count_ + 1) + left;
  }

  // The factors on the prior's precisions. A logit must be free to reach the rewards' level, however high,
  // and to cross their spread.
  double level_weight() const noexcept {
    if (family_ == Family::logistic) return 1;
    if (family_ == Family::poisson)
      return kOrdinaryLogit2 / std::max(kOrdinaryLogit2, square(std::log1p(mean_)));
    return weight_to_reach(spread_ + kLevelRoom * square(mean_));
  }
  double slope_weight() const noexcept {
    return family_ == Family::gaussian ? weight_to_reach(std::max(spread_, variance())) : 1;
  }

  // For a model that did not keep the rewards' own.
  RewardRange likely_range() const noexcept {
    const double reach = 3 * std::sqrt(spread_);
    return {count_, mean_ - reach, mean_ + reach};
  }

  // Averages over the rounds of `other`.
  void pool(const Noise& other) noexcept {
    if (other.count_ == 0) return;
    count_ += other.count_;
    const double share = other.count_ / count_;
    pearson_ += share * (other.pearson_ - pearson_);
    spread_ += share * (other.spread_ - spread_ + (1 - share) * square(other.mean_ - mean_));
    mean_ += share * (other.mean_ - mean_);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    for (double* value : {&count_, &pearson_, &spread_}) archive.non_negative(*value);
    archive.number(mean_);
  }

 private:
  static constexpr double kLargestPearson = square(square(limits::kMagnitude));  // so that sums stay finite
  // What is left keeps the radius of noiseless rewards above rounding. Under a huge offset that would drown a
  // true noise, so there the halving goes on, down to a share of the spread.
  static constexpr double kHalvings = 40;
  static constexpr double kMostHalvings = 80;
  static constexpr double kShareOfSpread = 0.01;
  static constexpr double kOrdinaryLogit2 = 6;  // counts up to about 10 need no wider prior than clicks

  static constexpr double kLevelRoom =
      10;  // on the squared mean, so that a high level is not pulled towards 0
  static constexpr double kSizesPerDeviation2 = 4;  // rewards reach about two of the prior's deviations
  static constexpr double kFirmest = 2;             // or rewards that are all noise so far would pin θ at 0

  double power() const noexcept { return spread_ + square(mean_); }
  bool silent() const noexcept { return power() < 1 / square(limits::kMagnitude); }

  // For logits that may be as large as the root of `size2`.
  double weight_to_reach(double size2) const noexcept {
    if (!estimated_) return 1 / std::max(size2, dispersion_);
    return silent() ? 1 : std::min(kSizesPerDeviation2 * variance() / size2, kFirmest);
  }

  Family family_;
  bool estimated_;
  double dispersion_;
  double count_ = 0;
  double pearson_ = 0;  // running mean of the steps' Pearson statistics
  double mean_ = 0;     // running mean of the rewards
  double spread_ = 0;   // and their variance
};

}  // namespace glb_fast::detail
