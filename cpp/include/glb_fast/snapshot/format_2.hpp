// Reads the state in a snapshot of format 2. Its estimates stay as they are, and what its rules kept of the
// columns and the rewards becomes what the present ones keep.
#pragma once

#include "glb_fast/snapshot/archive.hpp"
#include "glb_fast/snapshot/sections.hpp"

namespace glb_fast::detail {

inline void skip_numbers(Archive<Input>& archive, Index count) {
  archive.copy(nullptr, count * sizeof(double));
}

// The noise was a running mean of Pearson statistics. These sums give the variance that it gave.
inline void read_running_noise(Archive<Input>& archive, Noise& noise) {
  double pearson;
  for (double* value : {&noise.count, &pearson, &noise.spread}) archive.non_negative(*value);
  archive.number(noise.mean);
  if (!noise.is_estimated || noise.count == 0) return;
  if (noise.family == Family::poisson) {
    noise.degrees = noise.count * std::abs(noise.mean);
    noise.squares = pearson * (noise.degrees + 1);
    return;
  }
  const double power = noise.spread + square(noise.mean);
  const auto halved = [&](double most) { return std::ldexp(power, 1 - int(std::min(noise.count, most))); };
  const double left = std::min(halved(40), std::max(0.01 * noise.spread, halved(80)));
  const double variance = std::min(pearson, noise.spread) + 4 * noise.spread / square(noise.count + 1) + left;
  noise.degrees = noise.count;
  noise.squares =
      std::max(0.0, variance * (noise.degrees + 1) - noise.first_variance() / (noise.degrees + 1));
}

// A dense model's columns were known by the sums of their deviations from an origin.
struct ColumnSums {
  static constexpr Index kFingerprintBytes = 256;  // of recent rows

  explicit ColumnSums(Index width)
      : origin(Eigen::ArrayXd::Zero(width)),
        sums(origin),
        squares(origin),
        nonzeros(origin),
        departures(origin),
        coupled(width) {}

  // The model must have its prior.
  void give_to(DenseModel& model) const noexcept {
    for (Index j = 0; j < model.raw.size(); ++j) {
      if (model.recipe.centres) model.origin[j] = origin[j];
      if (model.rounds > 0) model.raw[j].scale = scale_of(j, model);
    }
    model.raw.forget_far_values();
    model.density = density_of(model.raw);
  }

  double rows = 0;
  Eigen::ArrayXd origin, sums, squares;
  Eigen::ArrayXd nonzeros, departures;  // the counts of values that were not 0, and not the origin
  std::vector<std::uint8_t> coupled;    // whether data or an anchor tied its coefficients to the others

 private:
  // With a sample of values that would give these sums: two for a flag, and otherwise evenly spaced ones.
  ColumnScale scale_of(Index j, const DenseModel& model) const noexcept {
    ColumnScale scale;
    scale.count = practical::kYouth;
    scale.presence = std::min(1.0, nonzeros[j] / std::max(rows, 1.0));
    const double shift = model.recipe.has_level ? sums[j] / std::max(rows, 1.0) : 0;
    const double mean = origin[j] + shift;
    const double variance = (squares[j] - sums[j] * shift) / std::max(rows, 1.0);
    const bool is_idle = coupled[j] && origin[j] == model.origin[j];  // it had varied, long ago
    if (!(variance > 0) && !is_idle) {
      scale.sample[scale.size++] = origin[j];
    } else if (std::abs(variance - square(mean) * (1 / scale.presence - 1)) < 1e-9 * variance) {
      scale.sample[scale.size++] = 0;
      scale.sample[scale.size++] = mean / scale.presence;
    } else {
      const double present = std::max(std::min(nonzeros[j], departures[j]), 1e-3) / std::max(rows, 1.0);
      const double spread = std::sqrt(variance > 0 ? variance / present : model.prior.precisions[j]);
      for (; scale.size < practical::kSample; ++scale.size)
        scale.sample[scale.size] =
            mean + spread * std::sqrt(12.0) * ((scale.size + 0.5) / practical::kSample - 0.5);
    }
    scale.measure();
    return scale;
  }
};

// For a snapshot without them. They are exact unless the model forgets.
inline void assume_counts(DenseModel& model) noexcept {
  for (Ellipsoid& part : model.ellipsoids)
    part.count = std::llround(std::min(part.updates, double(model.rounds)));
}

template <class Model>
void read_first_sections(Archive<Input>& archive, Model& model, Random& stream, double& log_level) {
  archive.section("TALY", [&] { transfer_tallies(archive, model, log_level); });
  archive.section("RAND", [&] { stream.transfer(archive); });
  archive.section("NOIS", [&] { read_running_noise(archive, model.noise); });
  archive.section("RANG", [&] { skip_numbers(archive, 3); });
}

inline void read_columns_text(Archive<Input>& archive, Summary& summary) {
  archive.added_section("COLS", [&] { archive.text(summary.columns, limits::kMetadataBytes); });
}

// Its terms stay as they were, and its sample is blurred.
inline void read_number_scale(Archive<Input>& archive, NumberScale& scale) {
  ColumnScale& column = scale.column;
  std::int64_t count = 0;
  int measured = 0;
  double centre, spread, lowest, highest;
  archive.count(count, limits::kRounds);
  archive.count(column.starts, limits::kRounds);
  archive.count(column.size, practical::kSample);
  archive.count(measured, column.size);
  skip_numbers(archive, 1);
  archive.numbers(column.sample.data(), column.size);
  archive.numbers(scale.knots.data(), NumberScale::kKnots);
  for (double* value : {&lowest, &highest, &centre}) archive.number(*value);
  archive.positives(&spread, 1);
  skip_numbers(archive, 1);
  archive.expect(column.size > 0);
  column.count = int(std::min<std::int64_t>(count, practical::kYouth));
  column.presence = 1;
  column.measure();
  column.measured = measured;
  column.centre = centre;
  column.spread = spread;
  if (!column.is_binary()) return;
  column.lowest = lowest;
  column.highest = highest;
}

inline void read_format_2(Archive<Input>& archive, SparseModel& model, Random& stream) {
  double log_level;
  read_first_sections(archive, model, stream, log_level);
  archive.section("HIST", [&] { model.history.transfer(archive); });
  archive.section("FLDS", [&] {
    model.fields.transfer(archive, [&](NumberScale& scale) { read_number_scale(archive, scale); });
  });
  transfer_weights(archive, model);
  model.weights.is_whole = false;
  read_columns_text(archive, model);
}

inline ColumnSums read_column_sums(Archive<Input>& archive, Index width) {
  ColumnSums sums(width);
  archive.non_negative(sums.rows);
  archive.copy(nullptr, ColumnSums::kFingerprintBytes + 1);
  archive.numbers(sums.origin.data(), width);
  archive.numbers(sums.sums.data(), width);
  skip_numbers(archive, width);
  for (auto* column : {&sums.squares, &sums.nonzeros, &sums.departures})
    archive.non_negatives(column->data(), width);
  skip_numbers(archive, 2 * width);
  return sums;
}

// Up to seven observations were kept. Of a duel that was the difference, which is now a row against zeros.
inline void read_opening(Archive<Input>& archive, DenseModel& model) {
  const Layout& layout = model.layout;
  const Index most_rows = layout.outcomes > 0 ? layout.outcomes / layout.blocks() : 1;
  bool is_open = false;
  Index size = 0;
  archive.choice(is_open, model.opening.is_open());
  archive.count(size, is_open ? 7 : 0);
  std::vector<Observation> kept;
  for (Index first = 0, end = 0; Index(kept.size()) < size; first = end) {
    archive.count(end, first + most_rows);
    archive.expect(layout.outcomes > 0 ? end >= first : end == first + 1);
    Observation& next =
        kept.emplace_back(Observation{{static_cast<double*>(nullptr), end - first, 0}, 0, 0, 0});
    archive.count(next.arm, layout.models - 1);
    archive.number(next.feedback);
    archive.non_negative(next.weight);
  }
  for (Observation& observation : kept) {
    const Index stored = observation.rows.count();
    Matrix features = Matrix::Zero(layout.dim, stored + model.recipe.scores_differences);
    archive.numbers(features.data(), layout.dim * stored);
    observation.rows = Rows(features.data(), features.cols(), layout.dim);
    if (!model.opening.is_full()) model.opening.keep(observation);
  }
  if (!is_open || model.opening.is_full()) model.opening.close();
}

// The scales start from the observations that are kept, as a new model's would have.
inline void measure_opening(DenseModel& model) noexcept {
  for (Index j = 0; j < model.raw.size(); ++j) model.raw[j] = {};
  for (Index n = 0; n < model.opening.size(); ++n) {
    const Rows rows = model.opening[n].rows;
    for (Index row = 0; row < rows.count(); ++row) model.raw.measure(rows[row], [](Index, double, double) {});
  }
}

// A column was plain, or logarithmic beyond one unit, or had not varied.
inline void read_context_units(Archive<Input>& archive, ContextUnits& units) {
  archive.numbers(units.centres.data(), units.knees.size());
  archive.non_negatives(units.factors.data(), units.knees.size());
  for (double& knee : units.knees) {
    std::uint8_t form = 0;
    archive.choice(form, std::uint8_t{2});
    knee = form == 0 ? limits::kMagnitude : 1;
  }
}

inline void read_format_2(Archive<Input>& archive, DenseModel& model, Random& stream) {
  const Layout& layout = model.layout;
  ColumnSums sums(0);
  read_first_sections(archive, model, stream, model.recipe.log_level);
  archive.section("FORG", [&] { model.forgetting.transfer(archive); });
  archive.section("SCAL", [&] { sums = read_column_sums(archive, layout.width()); });
  archive.section("OPEN", [&] { read_opening(archive, model); });
  archive.section("ADAP", [&] {
    model.prior.transfer(archive);
    archive.copy(sums.coupled.data(), layout.width());
  });
  sums.give_to(model);
  if (model.opening.is_open()) measure_opening(model);
  transfer_ellipsoids(archive, model, "PRIO", [&](Ellipsoid& part) { part.prior.transfer(archive); });
  transfer_ellipsoids(archive, model, "PUSH",
                      [&](Ellipsoid&) { skip_numbers(archive, 2 * layout.coefficients() + 1); });
  transfer_ellipsoids(archive, model, "ELLI", [&](Ellipsoid& part) { part.transfer(archive); });
  transfer_ellipsoids(archive, model, "LINE", [&](Ellipsoid& part) { transfer_lineage(archive, part); });
  archive.section("HIST", [&] { model.history.transfer(archive); });
  const bool counted = archive.added_section("CNTS", [&] {
    for (Ellipsoid& part : model.ellipsoids) archive.count(part.count, limits::kRounds);
  });
  if (!counted) assume_counts(model);
  archive.added_section("REVW", [&] { skip_numbers(archive, 2 * layout.width()); });
  transfer_landmarks(archive, model, [&](ContextUnits& units) { read_context_units(archive, units); });
  read_columns_text(archive, model);
}

}  // namespace glb_fast::detail
