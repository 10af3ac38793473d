// Running statistics of the features, which let the practical tuning take raw columns.
//
// A value far outside what its column has shown is left out of them, and its row is trusted less. Each such
// value widens the column's leeway, and each ordinary one narrows it. So a sentinel never gets in, and a
// column that has truly moved does within a few rows.
#pragma once

#include <algorithm>
#include <array>

#include "glb_fast/learning/recipe.hpp"
#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

struct FeatureScales {
  using Column = Eigen::ArrayXd;

  // Rows that are not `centred` are of either sign, as differences are, and deviate from 0.
  FeatureScales(Index width, bool centred)
      : centred(centred),
        origin(Column::Zero(width)),
        sums(origin),
        squares(origin),
        nonzeros(origin),
        departures(origin),
        leeway(origin + 1) {}

  Index width() const noexcept { return origin.size(); }
  double mean(Index j) const noexcept { return origin[j] + shift(j); }
  // The mean less the origin.
  double shift(Index j) const noexcept { return sums[j] * per_row(); }

  // The rows in which feature j is present: neither zero nor at its usual value.
  double presences(Index j) const noexcept { return std::min(nonzeros[j], departures[j]); }
  // The mean number of features present in a row, or 1 if that is more.
  double density() const noexcept {
    return rows > 0 ? std::max(1.0, nonzeros.min(departures).sum() / rows) : 1;
  }

  // The squared deviations of feature j, for each presence. It is 0 while the feature has been constant.
  double scale2(Index j) const noexcept {
    if (!(presences(j) > kFaded)) return 0;
    return std::max(squares[j] - sums[j] * shift(j), kLeastSpread * squares[j]) / presences(j);
  }

  // How many scales away a value may lie, squared. A scale from a few values may be far too small.
  static double reach2(double presences) noexcept { return presences < 4 ? square(1000.0) : square(10.0); }
  // What a row counts for, from its worst squared deviation over the allowed. It falls faster than the row's
  // leverage grows, so that the wildest rows count for nothing.
  static double trust(double excess2) noexcept { return excess2 > 1 ? 1 / square(excess2) : 1; }

  // Returns the trust that the row deserves, and leaves in `x` what was counted of it.
  double observe(const Recipe& recipe, double* x) noexcept {
    const std::uint64_t print = recipe.skips_repeats ? Rows(x, 1, width()).fingerprint() : 0;
    if (recipe.skips_repeats && is_repeat(print)) return 1;
    double worst = 0;
    if (has_outliers(x)) {
      for (Index j = 0; j < width(); ++j) {
        const double scale = scale2(j), usual = scale > 0 ? scale : square(origin[j]);
        const double excess2 =
            usual > 0 ? square(x[j] - mean(j)) / (usual * reach2(presences(j)) * leeway[j]) : 0;
        if (x[j] != origin[j])
          leeway[j] = excess2 > 1 ? kWidening * leeway[j] : std::max(1.0, kNarrowing * leeway[j]);
        if (excess2 > 1 && x[j] != origin[j]) worst = std::max(worst, excess2), x[j] = origin[j];
      }
    }
    count(recipe, x, worst > 0 ? 0 : print);
    return trust(worst);
  }

  // Takes a row as it is. `print` is its fingerprint, or 0.
  void count(const Recipe& recipe, const double* x, std::uint64_t print) noexcept {
    if (print != 0) {
      std::copy_backward(recent.begin(), recent.end() - 1, recent.end());
      recent[0] = print;
    }
    if (recipe.discount < 1) fade(std::max(recipe.discount, kQuickestFading));
    for (Index j = 0; j < width(); ++j) {
      const double deviation = x[j] - origin[j];
      sums[j] += deviation;
      squares[j] += deviation * deviation;
      nonzeros[j] += x[j] != 0 ? 1.0 : 0.0, departures[j] += deviation != 0 ? 1.0 : 0.0;
    }
    rows += 1;
  }

  // The statistics should describe the arms on offer, not the favourite that is played again and again. So
  // a row need not count if it is zero, or one of the last few that did.
  bool is_repeat(std::uint64_t print) const noexcept {
    return print == 0 || std::count(recent.begin(), recent.end(), print) > 0;
  }

  void clear() noexcept { fade(0), origin.setZero(), leeway.setOnes(), recent = {}; }

  // Counts the rows of `other` this many times, which may be negative.
  void pool(const FeatureScales& other, double times) {
    if (rows == 0) origin = other.origin;
    const Column gap = other.origin - origin;
    squares = (squares + times * (other.squares + gap * (2 * other.sums + other.rows * gap))).max(0.0);
    sums += times * (other.sums + other.rows * gap);
    nonzeros = (nonzeros + times * other.nonzeros).max(0.0);
    departures = (departures + times * (gap == 0).select(other.departures, other.rows)).max(0.0);
    rows = std::max(0.0, rows + times * other.rows);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.non_negative(rows);
    archive.word(recent);
    for (Column* column : {&origin, &sums}) archive.numbers(column->data(), width());
    for (Column* column : {&squares, &nonzeros, &departures, &leeway})
      archive.non_negatives(column->data(), width());
  }

  bool centred;
  double rows = 0;
  std::array<std::uint64_t, 32> recent{};  // fingerprints, newest first
  Column origin;                           // the median of the first rows
  Column sums, squares;                    // of deviations from it, so that offsets cost no digits
  Column nonzeros, departures;             // the counts of values that are not zero, and not the origin
  Column leeway;                           // on squared deviations

 private:
  // In balance when one value in fourteen is far out. Rarer ones stay out for good.
  static constexpr double kWidening = 16, kNarrowing = 0.8;
  static constexpr double kQuickestFading =
      1 - 1.0 / 256;                             // a scale needs many rows, however short the half-life
  static constexpr double kFaded = 1e-100;       // presences that are about to underflow
  static constexpr double kLeastSpread = 1e-14;  // of the squares: less is rounding error

  double per_row() const noexcept { return centred && rows > 0 ? 1 / rows : 0; }

  // A quick test that may err towards yes.
  bool has_outliers(const double* x) const noexcept {
    const double reach = reach2(rows);
    const auto deviations = Column::Map(x, width()) - origin;
    const auto shifts = sums * per_row();
    const auto room = reach * (squares - sums * shifts) -
                      (deviations - shifts).square() * nonzeros.min(departures).max(1.0);
    return room.minCoeff() < 0 || leeway.maxCoeff() > 1;
  }

  void fade(double factor) noexcept {
    rows *= factor;
    for (Column* column : {&sums, &squares, &nonzeros, &departures}) *column *= factor;
  }
};

}  // namespace glb_fast::detail
