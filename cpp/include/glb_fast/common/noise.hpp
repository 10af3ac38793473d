// The scale of the rewards, which the practical tuning estimates so that cents and millions behave alike.
//
// Variances are learned at unit noise. The estimate widens the radius, and sets how much the prior counts
// against the data. Every reward counts in it, however large.
#pragma once

#include "glb_fast/common/options.hpp"
#include "glb_fast/common/step.hpp"

namespace glb_fast::detail {

struct Noise {
  explicit Noise(const Options& options) noexcept
      : family(options.family),
        is_estimated(options.tuning == Tuning::practical && !options.dispersion &&
                     family != Family::logistic),
        dispersion(options.dispersion.value_or(1)) {}

  void observe_reward(double reward, double discount) noexcept {
    if (family == Family::logistic) return;
    count = discount * count + 1;
    const double share = 1 / count;
    spread = (1 - share) * (spread + share * square(reward - mean));
    mean += share * (reward - mean);
  }

  void observe_step(const LogitStep& step, double discount) noexcept {
    degrees = discount * degrees + step.degrees;
    squares = discount * squares + step.residual2;
    fourths = discount * fourths + square(step.residual2);
  }
  void forget_steps() noexcept { degrees = squares = fourths = 0; }

  // The factor on variances. Until there are residuals, the rewards' own spread stands in for them.
  double variance() const noexcept {
    if (!is_estimated) return 1;
    if (family == Family::poisson) return std::max(1.0, squares / (degrees + 1));
    return (squares + first_variance() / (degrees + 1)) / (degrees + 1);
  }

  // The square of the size of the rewards that make the noise: of a click, or of a sale among many zeros.
  double size2() const noexcept {
    if (!is_estimated) return 1;
    return std::max(variance(), squares > 0 ? fourths / squares : 0);
  }
  // The excess kurtosis of real rewards: 0 for normal noise, and about 1/p if a share p of them are not 0.
  double spikiness() const noexcept {
    return family == Family::gaussian ? std::max(0.0, size2() / variance() - 3) : 0;
  }

  // The factors on the prior's precisions. A logit must be free to reach the rewards' level, however high,
  // and to cross their spread.
  double level_weight() const noexcept {
    if (family == Family::logistic) return 1;
    if (family == Family::poisson) return 1 / (1 + square(std::log1p(mean)) / practical::kLevelVariance);
    return weight_to_reach(first_variance() + practical::kLevelVariance * square(mean));
  }
  double slope_weight() const noexcept {
    return family == Family::gaussian ? weight_to_reach(first_variance()) : 1;
  }

  void pool(const Noise& other) noexcept {
    if (other.count == 0) return;
    count += other.count;
    const double share = other.count / count;
    spread += share * (other.spread - spread + (1 - share) * square(other.mean - mean));
    mean += share * (other.mean - mean);
    degrees += other.degrees;
    squares += other.squares;
    fourths += other.fourths;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    for (double* value : {&count, &spread, &degrees, &squares, &fourths}) archive.non_negative(*value);
    archive.number(mean);
  }

  // Rewards that have all been alike show only their size, or not even that.
  double first_variance() const noexcept {
    constexpr double kLeast = 1 / square(limits::kMagnitude);
    if (spread > kLeast) return spread;
    return square(mean) > kLeast ? square(mean) : 1;
  }

  Family family;
  bool is_estimated;
  double dispersion;
  // Of the rewards
  double count = 0;
  double mean = 0;
  double spread = 0;  // their variance
  // Sums over the steps
  double degrees = 0;
  double squares = 0;
  double fourths = 0;

 private:
  // For logits that may be as large as the root of `size2`, about half of which is noise.
  double weight_to_reach(double size2) const noexcept {
    if (!is_estimated) return 1 / std::max(size2, dispersion);
    return 2 * std::min(variance() / size2, 1.0);
  }
};

}  // namespace glb_fast::detail
