// Turns a field's raw numbers into terms: a standard score for the trend, and hat functions over a few knots
// for the curve. It goes by a sample of the field's distinct values, so neither a sentinel nor a column that
// is mostly zero upsets it.
#pragma once

#include <algorithm>
#include <array>

#include "glb_fast/features/records/keys.hpp"

namespace glb_fast::detail {

class NumberScale {
 public:
  static constexpr int kKnots = 6;
  static constexpr int kTrend = kKnots;
  static constexpr int kBelow = kKnots + 1;
  static constexpr int kAbove = kKnots + 2;
  static constexpr int kTerms = kKnots + 3;

  void observe(double value) noexcept {
    const bool stray = is_stray(value);
    // A column that is mostly zero is judged by its other values.
    const double forgiven = value == 0 && is_binary() ? 0 : kStraysForgiven;
    ++count_;
    strays_ = stray ? strays_ + 1 : std::max(0.0, strays_ - forgiven);
    if (size_ < kSample && is_new(value, size_)) {
      sample_[size_++] = value;
      if (count_ <= kYouth || size_ <= 2) return fit();
    } else if (stray && std::int64_t(strays_) % stride() == 0 && is_new(value, size_)) {
      sample_[oldest_] = value;
      oldest_ = (oldest_ + 1) % kSample;
    }
    // By now half the sample is of the new range, and half of the old.
    if (strays_ >= double(stride()) * kSample / 2) start_anew();
  }

  // Calls emit(term, its value), at most kTermsOfANumber times.
  template <class Emit>
  void encode(double value, Side side, Emit&& emit) const noexcept {
    if (is_binary()) {
      // A context's constant stands for its zeros. An action needs a term of its own to be explored.
      if (value != 0 || side == Side::action) emit(value == lowest_ ? 0 : value == highest_ ? 1 : 2, 1.0);
      return;
    }
    emit(kTrend, std::clamp((value - centre_) / spread_, -kLargestScore, kLargestScore));
    if (value <= knots_.front() || value >= knots_.back()) {
      const int end = value <= knots_.front() ? 0 : kKnots - 1;
      emit(end, 1.0);
      emit(end == 0 ? kBelow : kAbove,
           std::min(std::log1p(std::abs(value - knots_[end]) / spread_), kLargestScore));
      return;
    }
    int left = 0;
    for (int knot = 1; knot < kKnots - 1; ++knot) left += value >= knots_[knot];
    const double share = (value - knots_[left]) / (knots_[left + 1] - knots_[left]);
    emit(left, 1 - share);
    emit(left + 1, share);
  }

  // The two values of a binary field are categories.
  Key key(Key field, int term) const noexcept {
    if (is_binary() && term < 2) return key_of(~field, bits_of(term == 0 ? lowest_ : highest_));
    return key_of(field, term) ^ salt(field) ^ is_binary();
  }
  // What the keys of the terms have in common. Each new start changes it, and so leaves old weights behind.
  Key salt(Key field) const noexcept { return is_binary() ? 0 : key_of(field, kTerms + starts_); }

  // Whether a term means about the same under both.
  bool is_like(const NumberScale& other) const noexcept {
    if (is_binary() || other.is_binary()) return is_binary() && other.is_binary();
    const auto [narrow, wide] = std::minmax(spread_, other.spread_);
    return std::abs(centre_ - other.centre_) < narrow && wide < 3 * narrow;
  }

  std::int64_t count() const noexcept { return count_; }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.count(count_, limits::kRounds);
    archive.count(starts_, limits::kRounds);
    archive.count(size_, kSample);
    archive.count(fitted_, size_);
    archive.count(oldest_, kSample - 1);
    archive.numbers(sample_.data(), size_);
    archive.numbers(knots_.data(), kKnots);
    for (double* value : {&lowest_, &highest_, &centre_}) archive.number(*value);
    archive.positives(&spread_, 1);
    archive.non_negative(strays_);
    archive.expect(std::is_sorted(knots_.begin(), knots_.end()) && strays_ <= double(count_));
  }

 private:
  static constexpr int kSample = 64;
  static constexpr double kLargestScore = 3;
  // While a field is young its weights are loose, and follow the knots as those move. Later the knots stay,
  // until over a quarter of the values keep straying, since to move them is to lose their weights.
  static constexpr int kYouth = 256;
  static constexpr int kGrowth = 4;
  static constexpr double kStraysForgiven = 1.0 / 3;

  bool is_binary() const noexcept { return fitted_ <= 2; }
  bool is_new(double value, int among) const noexcept {
    return std::count(sample_.begin(), sample_.begin() + among, value) == 0;
  }
  // Whether the terms were not made for it: it is out of their range, or they rest on far too few values.
  bool is_stray(double value) const noexcept {
    if (is_binary()) return value != lowest_ && value != highest_;
    return value < lowest_ || value > highest_ || (size_ >= kGrowth * fitted_ && is_new(value, fitted_));
  }
  // Each start waits twice as long as the last, so a timestamp causes few.
  std::int64_t stride() const noexcept { return std::int64_t{1} << std::min<std::int64_t>(starts_, 40); }

  void start_anew() noexcept {
    ++starts_;
    fit();
  }

  [[gnu::noinline]] void fit() noexcept {
    std::array<double, kSample> sorted = sample_;
    std::sort(sorted.begin(), sorted.begin() + size_);
    const auto at = [&](double place) {
      const double below = sorted[int(place)];
      const double above = sorted[std::min(int(place) + 1, size_ - 1)];
      return std::min(above, below + (place - int(place)) * (above - below));
    };
    // The two extremes may be sentinels, and are left beyond the knots if there are values to spare.
    const int spared = size_ >= 2 * kKnots;
    const int last = size_ - 1;
    for (int knot = 0; knot < kKnots; ++knot)
      knots_[knot] = at(spared + double((last - 2 * spared) * knot) / (kKnots - 1));
    constexpr double kDeviationsBetweenQuartiles = 1.349;
    constexpr double kLeastSpread = 1e-250;  // so that scores are finite
    spread_ = std::max((at(0.75 * last) - at(0.25 * last)) / kDeviationsBetweenQuartiles, kLeastSpread);
    centre_ = at(0.5 * last);
    lowest_ = sorted[0];
    highest_ = sorted[last];
    fitted_ = size_;
    strays_ = 0;
  }

  std::array<double, kKnots> knots_{};
  double centre_ = 0;
  double spread_ = 1;
  double lowest_ = 0;
  double highest_ = 0;
  int fitted_ = 0;  // the sample's size when those were set

  int size_ = 0;
  int oldest_ = 0;
  std::int64_t count_ = 0;
  std::int64_t starts_ = 0;
  double strays_ = 0;
  std::array<double, kSample> sample_{};
};

}  // namespace glb_fast::detail
