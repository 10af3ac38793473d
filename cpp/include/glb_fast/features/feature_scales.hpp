// Running statistics of the features, which let the practical tuning take raw columns.
//
// A value far outside what its column has shown is left out of them, and its row is trusted less. Each such
// value widens the column's leeway, and each ordinary one narrows it, so a column that has truly moved is
// followed within a few rows. A sentinel is one exact value, so far values that differ but are of like size
// are soon believed too.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

struct FeatureScales {
  using Column = Eigen::ArrayXd;  // padded to whole blocks, as rows must be

  // Rows that are not `centred` are of either sign, as differences are, and deviate from 0.
  FeatureScales(Index width, bool centred)
      : centred(centred),
        origin(Column::Zero(padded(width))),
        sums(origin),
        squares(origin),
        nonzeros(origin),
        departures(origin),
        leeway(origin + 1),
        last_far(origin),
        alike(origin),
        new_squares(origin),
        reviewed(origin),
        width_(width) {}

  Index width() const noexcept { return width_; }
  double mean(Index j) const noexcept { return origin[j] + shift(j); }
  // The mean less the origin.
  double shift(Index j) const noexcept { return sums[j] * per_row(); }

  // The rows in which feature j is present: neither zero nor at its usual value.
  double presences(Index j) const noexcept { return std::min(nonzeros[j], departures[j]); }
  // As a measurement is, and no flag or one-hot arm.
  bool is_nearly_always_present(Index j) const noexcept { return presences(j) > 0.8 * rows; }
  // The mean number of features present in a row, or 1 if that is more.
  double density() const noexcept {
    Block present = Block::Zero();
    for (Index j = 0; j < origin.size(); j += kBlock)
      present += block_at(&nonzeros[j]).min(block_at(&departures[j]));
    return rows > 0 ? std::max(1.0, present.sum() / rows) : 1;
  }

  // The squared deviations of feature j, for each presence. It is 0 while the feature has been constant, and
  // once forgetting has worn its changes away.
  double scale2(Index j) const noexcept {
    const double spread = squares[j] - sums[j] * shift(j);
    return presences(j) > kFaded && spread > kLeastSpread * squares[j] ? spread / presences(j) : 0;
  }
  bool is_dormant(Index j) const noexcept { return squares[j] > 0 && scale2(j) == 0; }

  // Looks at whether the rows are dense, of some width, and of length 1 but for an intercept.
  void note_lengths() noexcept {
    constexpr double kFewestFeatures = 16;
    constexpr double kTolerance = 0.01;
    constexpr double kDense = 0.8;
    const double length2 = (squares + origin * (2 * sums + rows * origin)).sum() / std::max(rows, 1.0);
    const bool dense = density() >= std::max(kFewestFeatures, kDense * double(width()));
    const bool intercept = origin[width() - 1] == 1 && squares[width() - 1] == 0;
    unit_rows = dense && std::abs(length2 - intercept - 1) < kTolerance;
  }

  // How many scales away a value may lie, squared. A scale from a few values may be far too small.
  static double reach2(double presences) noexcept { return presences < 4 ? square(1000.0) : square(10.0); }
  // What a row counts for, from its worst squared deviation over the allowed. It falls faster than the row's
  // leverage grows, so that the wildest rows count for nothing.
  static double trust(double excess2) noexcept { return excess2 > 1 ? 1 / square(excess2) : 1; }

  // Returns the trust that the row deserves, and leaves in `x` what was counted of it. `print` is its
  // fingerprint, if repeats are to be skipped, and otherwise 0.
  double observe(Vector& x, std::uint64_t print, double discount) noexcept {
    const double worst = has_outliers(x) ? drop_outliers(x) : 0;
    count(x, worst > 0 ? 0 : print, discount);
    return trust(worst);
  }

  // Takes a row as it is.
  void count(const Vector& x, std::uint64_t print, double discount) noexcept {
    if (print != 0) {
      std::copy_backward(recent.begin(), recent.end() - 1, recent.end());
      recent[0] = print;
    }
    if (discount < 1) fade(std::max(discount, kQuickestFading));
    for (Index j = 0; j < origin.size(); j += kBlock) {
      const Block value = block_at(&x[j]);
      const Block deviation = value - block_at(&origin[j]);
      block_at(&sums[j]) += deviation;
      block_at(&squares[j]) += deviation.square();
      block_at(&new_squares[j]) += deviation.square();
      block_at(&nonzeros[j]) += signs(value).abs();
      block_at(&departures[j]) += signs(deviation).abs();
    }
    rows += 1;
  }

  // The statistics should describe the arms on offer, not the favourite that is played again and again. So
  // a row need not count if it is zero, or one of the last few that did.
  bool is_repeat(std::uint64_t print) const noexcept {
    return print == 0 || std::count(recent.begin(), recent.end(), print) > 0;
  }

  // Whether the values of feature j since its last review have all been tiny beside its scale. If so, they
  // alone set its scale from now on.
  bool review(Index j) noexcept {
    constexpr double kFewest = 16;
    constexpr double kTiny2 = square(1.0 / 100);
    const double count = departures[j] - reviewed[j];
    if (count < kFewest) return false;
    const double squares_if_so = std::exchange(new_squares[j], 0) / count * departures[j];
    reviewed[j] = departures[j];
    if (!(squares_if_so > 0 && squares_if_so < kTiny2 * squares[j])) return false;
    squares[j] = squares_if_so;
    sums[j] = 0;
    return true;
  }

  void clear() noexcept {
    fade(0);
    origin.setZero();
    leeway.setOnes();
    recent = {};
  }

  // Counts the rows of `other` this many times, which may be negative.
  void pool(const FeatureScales& other, double times) {
    if (rows == 0) origin = other.origin;
    const Column gap = other.origin - origin;
    squares = (squares + times * (other.squares + gap * (2 * other.sums + other.rows * gap))).max(0.0);
    sums += times * (other.sums + other.rows * gap);
    nonzeros = (nonzeros + times * other.nonzeros).max(0.0);
    departures = (departures + times * (gap == 0).select(other.departures, other.rows)).max(0.0);
    rows = std::max(0.0, rows + times * other.rows);
    reviewed = departures;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.non_negative(rows);
    archive.word(recent);
    archive.choice(unit_rows, true);
    for (Column* column : {&origin, &sums, &last_far}) archive.numbers(column->data(), width());
    for (Column* column : {&squares, &nonzeros, &departures, &leeway, &alike})
      archive.non_negatives(column->data(), width());
  }

  template <class Archive>
  void transfer_review(Archive& archive) {
    archive.non_negatives(new_squares.data(), width());
    archive.non_negatives(reviewed.data(), width());
  }

  bool centred;
  bool unit_rows = false;  // as last noted
  double rows = 0;
  std::array<std::uint64_t, 32> recent{};  // fingerprints, newest first
  Column origin;                           // the median of the first rows
  Column sums, squares;                    // of deviations from it, so that offsets cost no digits
  Column nonzeros, departures;             // the counts of values that are not zero, and not the origin
  Column leeway;                           // on squared deviations
  Column last_far, alike;        // the last far deviation, and how many of like size came just before it
  Column new_squares, reviewed;  // the squares since a feature's last review, and its departures until then

 private:
  // A sentinel is in balance when it is one value in seven, and a much rarer one stays out for good.
  static constexpr double kWidening = 16;
  static constexpr double kWideningByARepeat = 4;
  static constexpr double kNarrowing = 0.8;
  static constexpr double kQuickestFading =
      1 - 1.0 / 256;                             // a scale needs many rows, however short the half-life
  static constexpr double kFaded = 1e-3;         // of one presence
  static constexpr double kLeastSpread = 1e-10;  // of the squares: less may be rounding error
  static constexpr double kLikeSize = 10;
  static constexpr double kEnoughAlike = 2;  // so the third in a row is believed

  double per_row() const noexcept { return centred && rows > 0 ? 1 / rows : 0; }

  // A quick test that may err towards yes.
  bool has_outliers(const Vector& x) const noexcept {
    const double reach = reach2(rows);
    const double share = per_row();
    Block room = Block::Zero();
    for (Index j = 0; j < origin.size(); j += kBlock) {
      const Block shift = block_at(&sums[j]) * share;
      const Block deviation = block_at(&x[j]) - block_at(&origin[j]) - shift;
      const Block presence = block_at(&nonzeros[j]).min(block_at(&departures[j])).max(1.0);
      room = room.min(reach * (block_at(&squares[j]) - block_at(&sums[j]) * shift) -
                      deviation.square() * presence);
      room = room.min(1 - block_at(&leeway[j]));
    }
    return room.minCoeff() < 0;
  }

  // Puts the origin in their place, and returns the worst squared deviation over the reach, or 0.
  [[gnu::noinline]] double drop_outliers(Vector& x) noexcept {
    double worst = 0;
    for (Index j = 0; j < width(); ++j) {
      if (x[j] == origin[j]) continue;
      const double scale = scale2(j);
      const double usual = scale > 0 ? scale : square(origin[j]);
      const double excess2 =
          usual > 0 ? square(x[j] - mean(j)) / (usual * reach2(presences(j)) * leeway[j]) : 0;
      const double plain_excess2 = excess2 * leeway[j];  // for the row's trust, which no leeway may raise
      const double widening = x[j] - origin[j] == last_far[j] ? kWideningByARepeat : kWidening;
      leeway[j] = excess2 > 1 ? widening * leeway[j] : std::max(1.0, kNarrowing * leeway[j]);
      if (excess2 > 1 && !believes(j, x[j] - origin[j])) {
        worst = std::max(worst, plain_excess2);
        x[j] = origin[j];
      }
    }
    return worst;
  }

  bool believes(Index j, double far_deviation) noexcept {
    const double before = std::exchange(last_far[j], far_deviation);
    const double size = std::abs(far_deviation);
    if (before == far_deviation) return false;
    alike[j] = size < kLikeSize * std::abs(before) && std::abs(before) < kLikeSize * size ? alike[j] + 1 : 0;
    return alike[j] >= kEnoughAlike;
  }

  void fade(double factor) noexcept {
    rows *= factor;
    for (Column* column : {&sums, &squares, &nonzeros, &departures, &new_squares, &reviewed})
      *column *= factor;
  }

  Index width_;
};

}  // namespace glb_fast::detail
