// Rows of features rounded to a byte each, for a first look that reads little:
//
//   x = centre + unit·step·(bytes + error), entry by entry, where no error is above kError
//
// A column has a centre and a unit, so that raw features round well. A row has a step.
#pragma once

#include <cfloat>
#include <vector>

#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

class ByteRows {
 public:
  static constexpr Index kGroup = 32;  // rows are stored in whole groups, the last filled up with zeros
  static constexpr Index kChunk = 16;  // and each in whole chunks of bytes
  static constexpr int kLargest = 127;
  static constexpr double kError = 0.501;
  // A row that would need more is all zeros, with an infinite step. So products in float stay finite.
  static constexpr double kLargestStep = 1e9;

  // Measures the columns of these rows, and holds none yet.
  explicit ByteRows(Rows rows)
      : stride_((rows.dim() + kChunk - 1) / kChunk * kChunk),
        centres_(rows.dim()),
        units_(rows.dim()),
        extents_(rows.dim()) {
    rows.visit([&](const auto* data) { measure_columns(data, rows.count()); });
  }

  Index stride() const noexcept { return stride_; }
  const std::int8_t* bytes(Index row) const noexcept {
    return reinterpret_cast<const std::int8_t*>(lines_.data()) + row * stride_;
  }
  const float* steps() const noexcept { return steps_.data(); }
  const float* norms4() const noexcept { return norms4_.data(); }  // of each row's bytes
  double centre(Index column) const noexcept { return centres_[column]; }
  double unit(Index column) const noexcept { return units_[column]; }
  // No row that was ever stored lies more units from the column's centre.
  double extent(Index column) const noexcept { return extents_[column]; }

  void make_room(Index rows) {
    const Index stored = (rows + kGroup - 1) / kGroup * kGroup;
    lines_.resize(stored * stride_ / sizeof(Line));
    steps_.resize(stored, float(1 / kLargestStep));
    norms4_.resize(stored);
  }

  void store(Index row, Rows x) noexcept {
    auto* const bytes = reinterpret_cast<std::int8_t*>(lines_.data()) + row * stride_;
    x.visit([&](const auto* values) {
      const auto standard = [&](Index j) { return (values[j] - centres_[j]) / units_[j]; };
      double largest = 0;
      for (Index j = 0; j < x.dim(); ++j) {
        largest = std::max(largest, std::abs(standard(j)));
        extents_[j] = std::max(extents_[j], std::abs(standard(j)));
      }
      const double step = std::max(largest / kLargest, 1 / kLargestStep);
      steps_[row] = step < kLargestStep ? float(step) : HUGE_VALF;
      const double per_step = 1 / double(steps_[row]);
      for (Index j = 0; j < x.dim(); ++j) {
        const double steps = standard(j) * per_step;
        bytes[j] = std::int8_t(steps + std::copysign(0.5, steps));
      }
    });
    std::int64_t fourths = 0;
    for (Index j = 0; j < x.dim(); ++j) fourths += bytes[j] * bytes[j] * bytes[j] * bytes[j];
    norms4_[row] = std::sqrt(std::sqrt(float(fourths)));
  }

 private:
  struct alignas(64) Line {  // of the cache, so that a row lies in as few as it can
    std::int8_t bytes[64];
  };

  // Any centres and units give true bounds. These give tight ones, whatever the outliers: a sample's median,
  // and the geometric mean of the distances from it that are not 0.
  template <class Number>
  void measure_columns(const Number* data, Index count) {
    constexpr Index kSample = 101;
    constexpr double kLeastUnit = 1e-100;
    constexpr double kUnitOfAConstant = 1e-3;  // so that it costs the bounds of the others nothing
    const auto dim = Index(centres_.size());
    std::vector<double> sample(std::min(count, kSample));
    for (Index j = 0; j < dim; ++j) {
      for (std::size_t n = 0; n < sample.size(); ++n) sample[n] = data[n * count / sample.size() * dim + j];
      const auto middle = sample.begin() + sample.size() / 2;
      std::nth_element(sample.begin(), middle, sample.end());
      centres_[j] = *middle;
    }

    // A double's bits are its log₂ in fixed point, nearly.
    std::vector<std::uint64_t> logs(dim);
    std::vector<std::uint64_t> distances(dim);
    for (const Number* row = data; row != data + count * dim; row += dim) {
      for (Index j = 0; j < dim; ++j) {
        const std::uint64_t log = bits_of(std::abs(row[j] - centres_[j])) >> 32;
        logs[j] += log;
        distances[j] += log != 0;
      }
    }
    for (Index j = 0; j < dim; ++j) {
      double unit = kUnitOfAConstant * (centres_[j] == 0 ? 1 : std::abs(centres_[j]));
      if (distances[j] > 0) unit = std::exp2(double(logs[j] / distances[j]) * 0x1p-20 - (DBL_MAX_EXP - 1));
      units_[j] = std::max(unit, kLeastUnit);
      if (std::abs(centres_[j]) < units_[j]) centres_[j] = 0;  // it would only loosen the bounds on widths
    }
  }

  Index stride_;
  std::vector<double> centres_, units_, extents_;
  std::vector<Line> lines_;
  std::vector<float> steps_, norms4_;
};

}  // namespace glb_fast::detail
