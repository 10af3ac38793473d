// The sections of a snapshot of format 2, in their order. What a released one holds never changes. A new part
// goes last, in an added_section, whose result says whether the snapshot is from before it.
#pragma once

#include "glb_fast/dense/model.hpp"
#include "glb_fast/sparse/model.hpp"

namespace glb_fast::detail {

// `log_level` is ln(1/δ), with δ shared out among the arms that there were at the start.
template <class Archive>
void transfer_tallies(Archive& archive, Summary& summary, double& log_level) {
  archive.text(summary.metadata, limits::kMetadataBytes);
  archive.count(summary.rounds, limits::kRounds);
  archive.count(summary.alarms, limits::kRounds);
  archive.choice(summary.intact, true);
  archive.non_negative(log_level);
}

// For a snapshot without them. They are exact unless the model forgets.
inline void assume_counts(DenseModel& model) noexcept {
  for (Ellipsoid& part : model.ellipsoids)
    part.count = std::llround(std::min(part.updates, double(model.rounds)));
}

template <class Archive, class Model>
void transfer_first_sections(Archive& archive, Model& model, Random& stream, double& log_level) {
  archive.section("TALY", [&] { transfer_tallies(archive, model, log_level); });
  archive.section("RAND", [&] { stream.transfer(archive); });
  archive.section("NOIS", [&] { model.noise.transfer(archive); });
  archive.section("RANG", [&] { model.range.transfer(archive); });
}

template <class Archive>
void transfer_columns(Archive& archive, Summary& summary) {
  archive.added_section("COLS", [&] { archive.text(summary.columns, limits::kMetadataBytes); });
}

template <class Archive>
void transfer_sections(Archive& archive, SparseModel& model, Random& stream) {
  double log_level = -std::log(model.options.delta);
  transfer_first_sections(archive, model, stream, log_level);
  archive.section("HIST", [&] { model.history.transfer(archive); });
  archive.section("FLDS", [&] { model.fields.transfer(archive); });
  archive.section("GRPS", [&] { model.weights.groups.transfer(archive, model.fields.size()); });
  archive.section("WGTS", [&] { model.weights.transfer(archive); });
  transfer_columns(archive, model);
}

template <class Archive>
void transfer_sections(Archive& archive, DenseModel& model, Random& stream) {
  const Layout& layout = model.layout;
  const auto for_each_ellipsoid = [&](const char* tag, auto&& transfer_part) {
    archive.section(tag,
                    [&] { std::for_each(model.ellipsoids.begin(), model.ellipsoids.end(), transfer_part); });
  };
  transfer_first_sections(archive, model, stream, model.recipe.log_level);
  archive.section("FORG", [&] { model.forgetting.transfer(archive); });
  archive.section("SCAL", [&] { model.scales.transfer(archive); });
  archive.section("OPEN", [&] { model.opening.transfer(archive, layout.models, layout.outcomes); });
  archive.section("ADAP", [&] { model.adaptation.transfer(archive); });
  for_each_ellipsoid("PRIO", [&](Ellipsoid& part) { part.prior.transfer(archive); });
  for_each_ellipsoid("PUSH", [&](Ellipsoid& part) { part.pushes.transfer(archive, layout.coefficients()); });
  for_each_ellipsoid("ELLI", [&](Ellipsoid& part) { part.transfer(archive); });
  for_each_ellipsoid("LINE", [&](Ellipsoid& part) {
    archive.count(part.born, limits::kRounds);
    archive.non_negative(part.events.hits);
    archive.non_negative(part.events.misses);
  });
  archive.section("HIST", [&] { model.history.transfer(archive); });
  const bool counted = archive.added_section("CNTS", [&] {
    for (Ellipsoid& part : model.ellipsoids) archive.count(part.count, limits::kRounds);
  });
  if (!counted) assume_counts(model);
  const bool reviewed = archive.added_section("REVW", [&] { model.scales.transfer_review(archive); });
  if (!reviewed) model.scales.reviewed = model.scales.departures;
  if (layout.landmarks > 0) {
    archive.section("LAND", [&] {
      model.landmarks.transfer(archive);
      model.coverage.transfer(archive);
    });
    for_each_ellipsoid("CURV", [&](Ellipsoid& part) {
      archive.non_negative(part.fit.length2);
      archive.non_negative(part.fit.determined);
      archive.numbers(part.totals.data(), part.totals.size());
    });
  }
  transfer_columns(archive, model);
}

}  // namespace glb_fast::detail
