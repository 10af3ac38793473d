// With a fixed radius, an arm that had bad luck at first is never tried again. So an arm whose variance v is
// ρ times that of the arms being played has more added to its β²:
//
//   gain·ln⁺ρ + spikiness·(ρ − 1)⁺/√t
//
// The second term is for rewards such as revenue, where an arm that has paid nothing may yet sell dear.
#pragma once

#include "glb_fast/common/noise.hpp"

namespace glb_fast::detail {

// The rule as it stands, at unit noise. By default it adds nothing.
struct Neglect {
  double operator()(double variance) const noexcept {
    // A logit with a variance of 1 is not known at all.
    const double ratio = std::min(variance, 1.0) * usual_precision;
    return ratio > 1 ? gain * std::log(ratio) + spikes * (ratio - 1) : 0;
  }

  // The factor on a width, if what it adds is in units of β².
  double stretch(double width) const noexcept {
    return square(width) * usual_precision > 1 ? std::sqrt(1 + (*this)(square(width))) : 1;
  }

  // A stretched width grows at most as this power of the width.
  double steepest_growth() const noexcept { return 1 + (spikes > 0 ? std::max(1.0, gain + spikes) : gain); }

  // At least what it adds. A double's bits are its log₂ in fixed point, less up to 0.087.
  double bound(double variance) const noexcept {
    const double ratio = std::max(1.0, std::min(variance, 1.0) * usual_precision);
    const double log2 = double(std::int64_t(bits_of(ratio) - bits_of(1))) * 0x1p-52 + 0.087;
    return gain * M_LN2 * log2 + spikes * (ratio - 1);
  }

  // At least the factor by which a stretch under this rule exceeds that under another.
  double over(const Neglect& other) const noexcept {
    const auto rise = [](double now, double before) { return now > before ? now / before : 1; };
    return std::sqrt(std::max(rise(gain, other.gain), rise(spikes, other.spikes)) *
                     std::pow(rise(usual_precision, other.usual_precision), other.steepest_growth() - 1));
  }

  bool operator==(const Neglect& other) const noexcept {
    return usual_precision == other.usual_precision && gain == other.gain && spikes == other.spikes;
  }

  double usual_precision = 0;
  double gain = 0;
  double spikes = 0;
};

// Follows the variances of the arms that are played. The rule changes four times as the rounds double, so
// that bounds on scores can be kept between calls.
class PlayedVariance {
 public:
  void observe(double variance, std::int64_t rounds, const Noise& noise) noexcept {
    sum_ += std::min(variance, 1.0);
    count_ += 1;
    const std::int64_t quarter = std::int64_t{1} << std::max(61 - __builtin_clzll(rounds), 3);
    if (rounds & (quarter - 1)) return;
    // A duel of an arm with itself has no variance.
    precision_ = sum_ > kNegligibleVariance ? count_ / sum_ : double(rounds);
    spikes_ = practical::kSpikeGain * noise.spikiness() / std::sqrt(double(rounds));
    sum_ = count_ = 0;
  }

  // With what it adds in units of this β². It starts at `ratio` times the played variance.
  Neglect rule(double gain, double radius2, double ratio = 1) const noexcept {
    return {precision_ / ratio, gain / radius2, spikes_ * ratio / radius2};
  }

  template <class Archive>
  void transfer(Archive& archive) {
    for (double* value : {&sum_, &count_, &precision_, &spikes_}) archive.non_negative(*value);
  }

 private:
  double sum_ = 0;
  double count_ = 0;
  double precision_ = 0;
  double spikes_ = 0;
};

}  // namespace glb_fast::detail
