// The sections of a snapshot of format 3, in their order. What a released one holds never changes. A new part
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

template <class Archive, class Model>
void transfer_first_sections(Archive& archive, Model& model, Random& stream, double& log_level) {
  archive.section("TALY", [&] { transfer_tallies(archive, model, log_level); });
  archive.section("RAND", [&] { stream.transfer(archive); });
  archive.section("HIST", [&] { model.history.transfer(archive); });
  archive.section("NOIS", [&] { model.noise.transfer(archive); });
  archive.section("PLAY", [&] { model.played.transfer(archive); });
  archive.section("CHNG", [&] { archive.count(model.changes, limits::kRounds); });
  archive.section("COLS", [&] { archive.text(model.columns, limits::kMetadataBytes); });
  archive.section("SEEN", [&] { archive.text(model.seen, limits::kMetadataBytes); });
}

template <class Archive>
[[gnu::flatten]] void transfer_weights(Archive& archive, SparseModel& model) {
  archive.section("GRPS", [&] { model.weights.groups.transfer(archive, model.fields.size()); });
  archive.section("WGTS", [&] { model.weights.transfer(archive); });
}

template <class Archive>
void transfer_sections(Archive& archive, SparseModel& model, Random& stream) {
  double log_level = -std::log(model.options.delta);
  transfer_first_sections(archive, model, stream, log_level);
  archive.section("FLDS", [&] {
    model.fields.transfer(archive, [&](NumberScale& scale) { scale.transfer(archive); });
    model.fields.transfer_categories(archive);
  });
  transfer_weights(archive, model);
  archive.section("WTCH", [&] { model.weights.transfer_watch(archive); });
  archive.section("LAST", [&] { model.last_total.transfer(archive); });
}

template <class Archive, class TransferPart>
void transfer_ellipsoids(Archive& archive, DenseModel& model, const char* tag, TransferPart&& transfer_part) {
  archive.section(tag,
                  [&] { std::for_each(model.ellipsoids.begin(), model.ellipsoids.end(), transfer_part); });
}

template <class Archive>
void transfer_lineage(Archive& archive, Ellipsoid& part) {
  archive.count(part.born, limits::kRounds);
  archive.non_negative(part.events.hits);
  archive.non_negative(part.events.misses);
}

// With transfer_units(the landmarks' units).
template <class Archive, class TransferUnits>
void transfer_landmarks(Archive& archive, DenseModel& model, TransferUnits&& transfer_units) {
  if (model.layout.landmarks == 0) return;
  archive.section("LAND", [&] {
    transfer_units(model.landmarks.units());
    model.landmarks.transfer(archive);
    model.coverage.transfer(archive);
  });
  transfer_ellipsoids(archive, model, "CURV", [&](Ellipsoid& part) {
    archive.non_negative(part.fit.length2);
    archive.non_negative(part.fit.determined);
    archive.numbers(part.totals.data(), part.totals.size());
  });
}

template <class Archive>
void transfer_sections(Archive& archive, DenseModel& model, Random& stream) {
  const Layout& layout = model.layout;
  transfer_first_sections(archive, model, stream, model.recipe.log_level);
  archive.section("FORG", [&] {
    model.forgetting.transfer_stride(archive, model.recipe);
    model.forgetting.transfer(archive);
  });
  archive.section("SCAL", [&] {
    model.raw.transfer(archive);
    archive.positives(&model.density, 1);
    archive.numbers(model.origin.data(), layout.width());
  });
  archive.section("OPEN", [&] { model.opening.transfer(archive, layout.models, layout.outcomes); });
  archive.section("NEXT", [&] { model.prior.transfer(archive); });
  transfer_ellipsoids(archive, model, "PRIO", [&](Ellipsoid& part) { part.prior.transfer(archive); });
  transfer_ellipsoids(archive, model, "ELLI", [&](Ellipsoid& part) { part.transfer(archive); });
  transfer_ellipsoids(archive, model, "WTCH", [&](Ellipsoid& part) { part.watch.transfer(archive); });
  transfer_ellipsoids(archive, model, "LINE", [&](Ellipsoid& part) {
    transfer_lineage(archive, part);
    archive.count(part.count, limits::kRounds);
    archive.count(part.changes, limits::kRounds);
  });
  transfer_landmarks(archive, model, [&](ContextUnits& units) { units.transfer(archive); });
}

}  // namespace glb_fast::detail
