// All that a dense bandit has learned, as a plain value. Reading it never changes it.
#pragma once

#include <string>
#include <vector>

#include "glb_fast/common/reward_range.hpp"
#include "glb_fast/dense/adaptation.hpp"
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
        scales(layout.width(), recipe.anchors),
        opening(recipe, layout),
        adaptation(Prior(1, layout.width(), recipe.regularization.value_or(1))),
        forgetting(recipe),
        noise(options) {
    intact = recipe.proved;
    if (!recipe.regularization) restart({}, 0, false);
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

  void choose_prior_into(Prior& prior, const Events& seen, double fitted) noexcept {
    scales.note_lengths();
    choose_prior(recipe, layout, scales, noise, seen, fit(), fitted, adaptation.target, prior);
  }

  // Drops all that the ellipsoids have learned, and gives them the prior that the statistics call for. About
  // the origin a centred prior is diagonal, so an ellipsoid without data then starts anew in O(d).
  [[gnu::noinline]] void restart(const Events& seen, double fitted, bool about_origin) noexcept {
    choose_prior_into(adaptation.target, seen, fitted);
    if (about_origin) adaptation.target.anchors.topRows(layout.slopes()).setZero();
    adaptation.uncouple();
    forgetting = Forgetting(recipe);
    for (Ellipsoid& ellipsoid : ellipsoids) clear(ellipsoid);
    identity = {};  // widths may have grown
  }

  void clear(Ellipsoid& ellipsoid) const noexcept {
    const bool is_diagonal = ellipsoid.updates == 0 && !ellipsoid.prior.exchangeable &&
                             ellipsoid.prior.anchors.topRows(layout.width() - 1).isZero(0);
    adaptation.copy_target(ellipsoid.prior);
    ellipsoid.prior.exchangeable = !recipe.regularization && layout.blocks() > 1;
    lay(ellipsoid.prior, forgetting, is_diagonal, ellipsoid.metric);
    ellipsoid.centre.setZero();
    ellipsoid.pushes.clear();
    ellipsoid.radius2 = recipe.first_radius2();
    ellipsoid.updates = 0;
    ellipsoid.events = {};
  }

  // These two are of all the ellipsoids.
  Fit fit() const noexcept {
    Fit total;
    for (Index arm = 0; layout.landmarks > 0 && arm < Index(ellipsoids.size()); ++arm)
      total.add(ellipsoids[arm].fit);
    return total;
  }
  Events events() const noexcept {
    Events total;
    for (const Ellipsoid& ellipsoid : ellipsoids) total.add(ellipsoid.events);
    return total;
  }

  // The sum of the variances of measurements' terms in a logit, under the estimate, where the prior heeds
  // that.
  double fitted_variance() const noexcept {
    if (recipe.scoring == Scoring::per_arm || recipe.family != Family::logistic) return 0;
    double sum = 0;
    for (Index j = 0; j < layout.width(); ++j) {
      if (!scales.is_nearly_always_present(j)) continue;
      for (Index term = j; term < layout.coefficients(); term += layout.width())
        sum += square(ellipsoids[0].centre[term]) * scales.scale2(j);
    }
    return sum / double(layout.blocks());
  }

  // With `centres`, what the ellipsoids' features are taken from.
  auto origin() const noexcept { return scales.origin.head(layout.slopes()).matrix(); }

  // Writes a row with its intercept, as the scales see it. The landmarks' features need no scale, and are 0.
  Vector& complete(Rows row, Vector& out) const noexcept {
    if (layout.landmarks > 0) out.setZero();
    if (layout.linear() > 0) row.copy_padded_to(out);
    if (layout.intercept) out[layout.slopes()] = 1;
    return out;
  }

  // Writes a row to work.x, as the ellipsoids see it.
  const Vector& encode(Rows row, Workspace& work) const noexcept {
    Vector& out = complete(row, work.x);
    if (layout.landmarks > 0) {
      landmarks.sight(row, work.sighting);
      out.segment(layout.linear(), layout.landmarks) = work.sighting.features;
    }
    if (!recipe.centres) return out;
    for (Index j = 0; j < out.size(); j += kBlock) block_at(&out[j]) -= block_at(&scales.origin[j]);
    out[layout.slopes()] = 1;
    return out;
  }

  // θ and H for raw features.
  Vector theta(Index arm) const {
    Vector theta = ellipsoids.at(arm).centre.head(layout.coefficients());
    if (recipe.centres) theta[layout.slopes()] -= origin().dot(theta.head(layout.slopes()));
    return theta;
  }
  Matrix precision(Index arm) const {
    Matrix root = ellipsoids.at(arm).metric.root();
    if (recipe.centres) root.leftCols(layout.slopes()) += root.col(layout.slopes()) * origin().transpose();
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

  // The features that a context has, as far as that is known.
  double density() const noexcept {
    return recipe.regularization ? double(layout.width()) : scales.density();
  }

  // At unit noise.
  double median_radius() const noexcept {
    const double median = recipe.exploration.median();
    if (!recipe.contexts_explore) return median;
    // A sparse context explores less by itself. So does a very wide one, under the narrow prior that it gets.
    const double density = this->density();
    const double excess = recipe.regularization ? 1 : Recipe::excess_width(density);
    constexpr double kBesideLandmarks = 0.25;  // whose many features make every width larger
    return median * std::sqrt(std::max(Recipe::kEnoughFeatures / density,
                                       layout.landmarks > 0 ? kBesideLandmarks : excess));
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
  FeatureScales scales;
  RewardRange range;
  Opening opening;
  Adaptation adaptation;
  Forgetting forgetting;
  Noise noise;
  std::vector<Ellipsoid> ellipsoids;  // one, or one for each arm
  Identity identity;
};

}  // namespace glb_fast::detail
