// The one way to measure a column of raw numbers: by a sample of its distinct values, so that a sentinel
// counts once however often it comes.
//
// The measure follows the sample through the column's first values, and is then held still. It is taken anew
// if values keep straying from those that it was taken on.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "glb_fast/numerics/random.hpp"
#include "glb_fast/numerics/vectors.hpp"
#include "glb_fast/practical.hpp"

namespace glb_fast::detail {

// The counts at which something that is still settling is worked out again: 1, 2, 3, 4, 8, 16, …
constexpr bool is_milestone(std::int64_t count) { return count <= 4 || (count & (count - 1)) == 0; }

struct ColumnScale {
  // Returns whether the measure has changed.
  bool observe(double value) noexcept {
    if (count < practical::kYouth) return observe_young(value);
    // A column that is mostly zero is judged by its other values.
    const double forgiven = value == 0 ? 0 : practical::kForgiveness;
    strays = std::max(0.0, strays + (is_stray(value) ? 1 : -forgiven));
    const double noticed = is_constant() ? 0 : practical::kSample / 8;
    return strays > noticed && observe_straying(value);
  }

  bool is_constant() const noexcept { return measured <= 1; }
  bool is_binary() const noexcept { return measured <= 2; }

  // What may be stored of a value, so that a snapshot holds nobody's number. It keeps its leading digits
  // whatever the grain. The two values of a binary column are categories, and stay as they are.
  double blurred(double value) const noexcept {
    const double step = blur_at(value);
    return step > kNegligibleVariance ? std::nearbyint(value / step) * step : value;
  }
  double blur_at(double value) const noexcept {
    if (grain == 0) return 0;
    return grain * std::min(1.0, power_of_two_within(value / grain) * practical::kPrecisionKept);
  }

  // Just after measure(). For a normal column it is 1.35 spreads.
  double between_quartiles() const noexcept { return sample[size - 1 - size / 4] - sample[size / 4]; }

  // From the samples of several, evenly.
  static ColumnScale pooled(const std::vector<const ColumnScale*>& parts) {
    ColumnScale whole;
    std::vector<double> values;
    for (const ColumnScale* part : parts) {
      if (part->count == 0) continue;
      values.insert(values.end(), part->sample.begin(), part->sample.begin() + part->size);
      whole.count += part->count;
      whole.presence += (part->presence - whole.presence) * part->count / whole.count;
    }
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    whole.count = std::min(whole.count, practical::kYouth);
    whole.size = int(std::min<std::size_t>(values.size(), practical::kSample));
    for (int n = 0; n < whole.size; ++n)
      whole.sample[n] = values[n * (values.size() - 1) / std::max(whole.size - 1, 1)];
    if (whole.size > 0) whole.measure();
    return whole;
  }

  // Sorts the sample, too.
  [[gnu::noinline]] void measure() noexcept {
    coarsen();
    measured = size;
    strays = 0;
    lowest = sample[0] - grain;
    highest = sample[size - 1] + grain;
    centre = presence < 0.5 && !is_constant() ? 0 : sample[(size - 1) / 2];
    reach = practical::kReach * practical::kSample / size * believed_deviation();

    double squares = 0;
    int within_reach = 0;
    tiny = HUGE_VAL;
    for (int n = 0; n < size; ++n) {
      if (sample[n] != 0) tiny = std::min(tiny, std::abs(sample[n]) / 2);
      if (std::abs(sample[n] - centre) > reach) continue;
      squares += square(sample[n] - centre);
      ++within_reach;
    }
    tiny = std::min(tiny, limits::kMagnitude);
    spread = is_constant() ? 0 : std::sqrt(squares / std::max(within_reach - 1, 1));
    if (!is_constant()) spread = std::max(spread, 1 / limits::kMagnitude);
  }

  // Sorts the sample, and rounds it by the usual gap between its values. The grain never gets finer.
  void coarsen() noexcept {
    std::sort(sample.begin(), sample.begin() + size);
    if (size <= 2) return;
    std::array<double, practical::kSample> gaps;
    for (int n = 1; n < size; ++n) gaps[n - 1] = sample[n] - sample[n - 1];
    const auto median = gaps.begin() + (size - 2) / 2;
    std::nth_element(gaps.begin(), median, gaps.begin() + size - 1);
    const double wanted = *median * practical::kPrecisionKept;
    if (grain == 0) grain = std::max(wanted, kNegligibleVariance);
    while (3 * grain < wanted) grain *= 3;  // by an odd factor, so that no value falls halfway
    for (int n = 0; n < size; ++n) sample[n] = blurred(sample[n]);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.count(count, practical::kYouth);
    archive.count(starts, limits::kRounds);
    archive.count(waited, limits::kRounds);
    archive.count(size, practical::kSample);
    archive.count(oldest, practical::kSample - 1);
    archive.count(measured, practical::kSample);
    archive.numbers(sample.data(), size);
    for (double* value : {&centre, &lowest, &highest}) archive.number(*value);
    for (double* value : {&spread, &reach, &tiny, &presence, &strays, &grain}) archive.non_negative(*value);
    archive.expect((spread > 0 || is_constant()) && (size > 0 || count == 0));
  }

  // The measure
  double centre = 0;  // the median, or 0 if most values are
  double reach = 0;   // a value further from the centre is far
  double lowest = 0;  // a value strays if it is outside these two, or nearer to 0 than `tiny`
  double highest = 0;
  double tiny = 0;
  int measured = 0;  // on this many values

  int count = 0;      // of the values, as far as the end of its youth
  double strays = 0;  // less what the other values have forgiven

  double spread = 0;    // the root mean square of the deviations that are not far
  double presence = 0;  // the share of values that are not 0
  double grain = 0;     // of blurred values
  std::int64_t starts = 0;
  std::int64_t waited = 0;  // values that came while it strayed
  int size = 0;
  int oldest = 0;  // the place of the next value, once the sample is full
  std::array<double, practical::kSample> sample{};

 private:
  static double power_of_two_within(double value) noexcept {
    const std::uint64_t exponent = bits_of(value) & 0x7ff0000000000000;
    std::memcpy(&value, &exponent, sizeof value);
    return value;
  }

  bool is_stray(double value) const noexcept {
    if (is_binary()) return (value != lowest) & (value != highest);
    return (value < lowest) | (value > highest) | ((value != 0) & (std::abs(value) < tiny));
  }

  [[gnu::noinline]] bool observe_young(double value) noexcept {
    ++count;
    note_presence(value);
    const bool added = size < practical::kSample && add(value, size);
    const bool due = (added && is_milestone(size)) || count == practical::kYouth;
    if (due) measure();
    return due;
  }

  // Each start waits twice as long as the last, so a timestamp causes few.
  [[gnu::noinline]] bool observe_straying(double value) noexcept {
    const std::int64_t stride = std::int64_t{1} << std::min<std::int64_t>(starts, 40);
    note_presence(value);
    if (++waited % stride == 0 && add(value, size < practical::kSample ? size : oldest))
      oldest = (oldest + 1) % practical::kSample;
    // By then the sample is of recent values alone.
    if (!is_constant() && strays < 2 * double(stride) * practical::kSample) return false;
    starts += !is_constant();
    measure();
    return true;
  }

  void note_presence(double value) noexcept {
    presence += ((value != 0) - presence) / std::min(count, practical::kSample);
  }

  // Unless the sample has it.
  bool add(double value, int place) noexcept {
    value = blurred(value);
    if (std::count(sample.begin(), sample.begin() + size, value) > 0) return false;
    sample[place] = value;
    if (place == size && ++size == 3) coarsen();
    return true;
  }

  // The largest in the sorted sample, but for those that may be sentinels.
  double believed_deviation() const noexcept {
    int low = 0;
    int high = size - 1;
    for (int doubted = std::min(practical::kSentinels, (size - 1) / 2); doubted > 0; --doubted) {
      if (centre - sample[low] > sample[high] - centre) {
        ++low;
      } else {
        --high;
      }
    }
    return std::max(centre - sample[low], sample[high] - centre);
  }
};

}  // namespace glb_fast::detail
