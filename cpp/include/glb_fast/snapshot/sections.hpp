// The sections of a snapshot of format 3, in their order. What a released one holds never changes. A new part
// goes last, in an added_section, whose result says whether the snapshot is from before it. A dense learner
// is any but a RecordBandit.
//
//   BLUE  the constructor's arguments: class, dim, options, labels, payoffs, categorical, max_memory
//   LMKS  with landmarks: their number
//   TALY  metadata, rounds, alarms, and whether the proof still holds
//   RAND  the random stream, if there is a seed
//   HIST  a fingerprint of the first observations, for merging
//   NOIS  the estimate of the noise
//   PLAY  the variance of what has been played lately
//   CHNG  changes
//   COLS  the columns that its features are made from, as JSON, if it knows them
//   SEEN  the logs that it has learned, as JSON
//   FORG  dense: the stride and the turn in the schedule of forgetting
//   SCAL  dense: each column's measure, blurred sample and sentinels
//   OPEN  dense: the first observations, blurred, until there have been 256
//   NEXT  dense: the prior of a new arm
//   PRIO  dense: the prior that each model holds
//   ELLI  dense: θ and H of each model
//   FLDS  of records: the fields' names, and the measure and blurred sample of each numeric one
//   GRPS  of records: the prior of each pair of fields
//   WGTS  of records: the weights, under 64-bit hashes of their categories
//   WTCH  the sums of each coefficient's or weight's errors, and its noise. For records, first whether the
//         table has lost a weight
//   LAST  of records: what the last row changed, if it had a weight above 1
//   LINE  dense: when each model was added, and its counts of clicks, misses, updates and changes
//   LAND  with landmarks: their contexts as they came, their units and features, and how well they cover
//         recent contexts
//   CURV  with landmarks: the size of each arm's curve, and its totals at each landmark while those are
//         collected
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
