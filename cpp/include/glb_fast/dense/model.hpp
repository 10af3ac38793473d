// All that a dense bandit has learned, as a plain value. Reading it never changes it.
#pragma once

#include <string>
#include <vector>

#include "glb_fast/common/neglect.hpp"
#include "glb_fast/dense/forgetting.hpp"
#include "glb_fast/dense/interface.hpp"
#include "glb_fast/dense/opening.hpp"
#include "glb_fast/dense/prior_choice.hpp"
#include "glb_fast/features/landmarks/coverage.hpp"

namespace glb_fast::detail {

struct DenseModel : DenseSummary {
  // Throws Refusal.
  DenseModel(const Layout& layout, const Options& options)
      : DenseSummary(layout, options),
        recipe(options, layout),
        landmarks(layout.dim, layout.landmarks),
        coverage(layout.landmarks),
        raw(recipe.regularization ? 0 : layout.linear()),
        origin(padded_zeros(layout.width())),
        units(layout),
        opening(recipe, layout),
        prior(1, layout.width(), recipe.regularization.value_or(1)),
        forgetting(recipe),
        noise(options) {
    intact = recipe.proved;
    if (!recipe.regularization) restart();
    ellipsoids.reserve(layout.models);
    for (Index arm = 0; arm < layout.models; ++arm) ellipsoids.push_back(fresh());
  }

  // An ellipsoid that has seen no data.
  Ellipsoid fresh() const {
    Ellipsoid ellipsoid(layout);
    clear(ellipsoid);
    ellipsoid.born = rounds;
    return ellipsoid;
  }

  void add_arm() {
    ellipsoids.push_back(fresh());
    ++layout.models;
    intact = false;  // δ was shared out among the first arms
  }

  void remove_arm(Index arm) noexcept {
    ellipsoids.erase(ellipsoids.begin() + arm);
    --layout.models;
    identity = {};  // caches go by position, and so do the first observations that are kept
    if (rounds > 0) opening.close();
  }

  // Drops all that an ellipsoid knows along a unit vector among the landmarks' features.
  void free_along(Eigen::Ref<const Vector> direction, Ellipsoid& ellipsoid, Workspace& work) const noexcept {
    const Index first = layout.linear();
    work.direction.setZero();
    work.direction.segment(first, layout.landmarks) = direction;
    ellipsoid.reset_along(work.direction, ellipsoid.prior.precisions[first], work.previous, work.probe);
  }

  void choose_prior_into(Prior& chosen) const noexcept {
    choose_prior(recipe, layout, raw, origin, noise, curve_variance(), chosen);
  }

  // After a column has a new measure.
  void follow_columns() noexcept {
    units.follow(layout, raw, origin, recipe.has_level);
    density = density_of(raw);
  }

  // After the rest has been read from a snapshot.
  void restore_what_is_derived() noexcept {
    for (Index j = 0; j < raw.size(); ++j) raw.note_reach(j);
    units.follow(layout, raw, origin, recipe.has_level);
  }

  // Drops all that the ellipsoids have learned, and gives them the prior that the columns call for. About the
  // origin a centred prior is diagonal, so an ellipsoid without data then starts anew in O(d).
  [[gnu::noinline]] void restart() noexcept {
    for (Index j = 0; recipe.centres && j < raw.size(); ++j) origin[j] = raw[j].scale.centre;
    follow_columns();
    choose_prior_into(prior);
    forgetting = Forgetting(recipe);
    for (Ellipsoid& ellipsoid : ellipsoids) clear(ellipsoid);
    identity = {};  // widths may have grown
  }

  void clear(Ellipsoid& ellipsoid) const noexcept {
    const bool is_diagonal = ellipsoid.updates == 0 && !ellipsoid.prior.exchangeable &&
                             ellipsoid.prior.anchors.topRows(layout.width() - 1).isZero(0);
    ellipsoid.prior.repeat(prior);
    ellipsoid.prior.exchangeable = !recipe.regularization && layout.blocks() > 1;
    lay(ellipsoid.prior, forgetting, is_diagonal, ellipsoid.metric);
    ellipsoid.centre.setZero();
    ellipsoid.watch.clear();
    ellipsoid.radius2 = recipe.first_radius2();
    ellipsoid.updates = 0;
    ellipsoid.events = {};
  }

  // Of the curve that the landmarks add to a logit. It starts wide enough for contexts that decide the
  // outcome, and follows the arms' fits.
  double curve_variance() const noexcept {
    constexpr double kFirst = 36;
    constexpr double kWorth = 8;  // the start counts for this many coefficients
    Fit fit;
    for (Index arm = 0; layout.landmarks > 0 && arm < Index(ellipsoids.size()); ++arm)
      fit.add(ellipsoids[arm].fit);
    const double length2 = fit.length2 * noise.slope_weight() / noise.variance();
    return std::min((kWorth * kFirst + length2) / (kWorth + fit.determined), 2 * kFirst);
  }

  // Writes a row to work.x, as the ellipsoids see it.
  const Vector& encode(Rows row, Workspace& work) const noexcept {
    Vector& out = work.x;
    if (layout.landmarks > 0) out.setZero();
    if (layout.linear() > 0) row.copy_padded_to(out);
    raw.fill_missing(out.data());
    if (layout.landmarks > 0) {
      landmarks.sight(row, work.sighting);
      out.segment(layout.linear(), layout.landmarks) = work.sighting.features;
    }
    for (Index j = 0; recipe.centres && j < out.size(); j += kBlock)
      block_at(&out[j]) -= block_at(&origin[j]);
    if (layout.intercept) out[layout.slopes()] = 1;
    return out;
  }
  const Vector& encode_difference(Rows a, Rows b, Workspace& work) const noexcept {
    work.previous = encode(b, work);
    encode(a, work);
    return work.x -= work.previous;
  }

  // θ and H for raw features.
  Vector theta(Index arm) const {
    Vector theta = ellipsoids.at(arm).centre.head(layout.coefficients());
    if (recipe.centres)
      theta[layout.slopes()] -= origin.head(layout.slopes()).dot(theta.head(layout.slopes()));
    return theta;
  }
  Matrix precision(Index arm) const {
    Matrix root = ellipsoids.at(arm).metric.root();
    if (recipe.centres)
      root.leftCols(layout.slopes()) += root.col(layout.slopes()) * origin.head(layout.slopes()).transpose();
    const Matrix precision = root.transpose() * root;
    return precision.selfadjointView<Eigen::Lower>();
  }

  double radius(Bonus bonus, Index arm = 0) const noexcept {
    if (bonus == Bonus::none) return 0;
    const bool exploring = bonus == Bonus::exploring;
    const double scale = exploring ? options.confidence_scale : 1;
    if (exploring && options.radius) return scale * *options.radius;
    switch (recipe.confidence_set) {
      case ConfidenceSet::theorem:
        return scale * std::sqrt(recipe.theorem_radius2(ellipsoids[arm].updates));
      case ConfidenceSet::certified:
        return scale * std::sqrt(ellipsoids[arm].radius2);
      default:
        return scale * (exploring ? median_radius() : recipe.normal_quantile) * std::sqrt(noise.variance());
    }
  }

  // At unit noise.
  double median_radius() const noexcept {
    const double median = recipe.exploration.median();
    if (!recipe.contexts_explore) return median;
    // A context of few features explores less by itself.
    const double features = recipe.regularization ? double(layout.width()) : density;
    return std::sqrt(square(median) + 1 / features);
  }

  // With what it adds in units of β².
  Neglect neglect(Bonus bonus) const noexcept {
    if (bonus != Bonus::exploring || !recipe.draws_radius) return {};
    const double gain = recipe.contexts_explore ? practical::kContextGain : practical::kRowGain;
    return played.rule(gain, square(median_radius()), practical::kUsualRatio);
  }

  bool has_own_noises() const noexcept { return noise.is_estimated && !recipe.regularization; }

  // The factor on the variance of an interval at the row in work.x.
  double relative_noise(Index arm, Workspace& work) const noexcept {
    units.standardise(work.x, 1, work.direction);
    return ellipsoids[arm].watch.relative_noise(work.direction, noise);
  }

  // Of the estimates as they stand.
  std::uint64_t fingerprint() const noexcept {
    auto print = std::uint64_t(rounds);
    for (const Ellipsoid& ellipsoid : ellipsoids)
      print = scramble(print) + Rows(ellipsoid.centre).fingerprint();
    return print;
  }

  Recipe recipe;
  FeatureMap landmarks;
  Coverage coverage;
  Columns raw;    // none under a fixed prior
  Vector origin;  // what the ellipsoids' features are taken from
  StandardUnits units;
  double density = 1;  // the features that a row has
  Opening opening;
  Prior prior;  // of one block, for an ellipsoid that starts now
  PlayedVariance played;
  Forgetting forgetting;
  Noise noise;
  std::vector<Ellipsoid> ellipsoids;  // one, or one for each arm
  Identity identity;
};

}  // namespace glb_fast::detail
