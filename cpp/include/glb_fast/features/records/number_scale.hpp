// Turns a field's raw numbers into terms: a standard score for the trend, and hat functions over a few knots
// for the curve.
#pragma once

#include "glb_fast/features/column_scale.hpp"
#include "glb_fast/features/records/keys.hpp"

namespace glb_fast::detail {

// No term of a number or a vector is larger than this many of its usual size.
inline constexpr double kLargestScore = 3;

struct NumberScale {
  static constexpr int kKnots = 6;
  static constexpr int kTrend = kKnots;
  static constexpr int kBelow = kKnots + 1;
  static constexpr int kAbove = kKnots + 2;
  static constexpr int kTerms = kKnots + 3;

  // While a field is young its weights are loose, and follow the knots as those move.
  void observe(double value) noexcept {
    if (column.observe(value)) lay_knots();
  }

  // At even quantiles. The two extremes may be sentinels, and are left out if there are values to spare.
  [[gnu::noinline]] void lay_knots() noexcept {
    const int spared = column.size >= 2 * kKnots;
    const int last = column.size - 1;
    for (int knot = 0; knot < kKnots; ++knot) {
      const double place = spared + double((last - 2 * spared) * knot) / (kKnots - 1);
      const double below = column.sample[int(place)];
      const double above = column.sample[std::min(int(place) + 1, last)];
      knots[knot] = std::min(above, below + (place - int(place)) * (above - below));
    }
  }

  // Calls emit(term, its value), at most kTermsOfANumber times.
  template <class Emit>
  void encode(double value, Side side, Emit&& emit) const noexcept {
    if (column.is_binary()) {
      // A context's constant stands for its zeros. An action needs a term of its own to be explored.
      if (value != 0 || side == Side::action)
        emit(value == column.lowest ? 0 : value == column.highest ? 1 : 2, 1.0);
      return;
    }
    emit(kTrend, std::clamp((value - column.centre) / column.spread, -kLargestScore, kLargestScore));
    if (value <= knots.front() || value >= knots.back()) {
      const int end = value <= knots.front() ? 0 : kKnots - 1;
      emit(end, 1.0);
      emit(end == 0 ? kBelow : kAbove,
           std::min(std::log1p(std::abs(value - knots[end]) / column.spread), kLargestScore));
      return;
    }
    int left = 0;
    for (int knot = 1; knot < kKnots - 1; ++knot) left += value >= knots[knot];
    const double share = (value - knots[left]) / (knots[left + 1] - knots[left]);
    emit(left, 1 - share);
    emit(left + 1, share);
  }

  // The two values of a binary field are categories. Each new start changes the keys of any other, and so
  // leaves its old weights behind.
  Key key(Key field, int term) const noexcept {
    if (!column.is_binary()) return key_of(field, term) ^ key_of(field, kTerms + column.starts);
    return term < 2 ? key_of(~field, bits_of(term == 0 ? column.lowest : column.highest))
                    : key_of(field, term) ^ 1;
  }

  // Equal for two that encode() alike.
  std::uint64_t fingerprint() const noexcept {
    const bool is_binary = column.is_binary();
    std::uint64_t print = key_of(is_binary, bits_of(is_binary ? column.lowest : column.centre));
    print = key_of(print, bits_of(is_binary ? column.highest : column.spread));
    for (const double knot : knots) print = key_of(print, bits_of(knot));
    return print;
  }

  // Whether a key means the same under both.
  bool has_terms_of(const NumberScale& other) const noexcept {
    if (column.is_binary() && other.column.is_binary()) return true;
    return knots == other.knots && column.centre == other.column.centre &&
           column.spread == other.column.spread && column.starts == other.column.starts;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    column.transfer(archive);
    archive.numbers(knots.data(), kKnots);
    archive.expect(std::is_sorted(knots.begin(), knots.end()));
  }

  std::array<double, kKnots> knots{};
  ColumnScale column;
};

}  // namespace glb_fast::detail
