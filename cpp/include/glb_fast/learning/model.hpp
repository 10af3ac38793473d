// All that a bandit has learned, as a plain value. Reading it never changes it.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "glb_fast/learning/adaptation.hpp"
#include "glb_fast/learning/history.hpp"
#include "glb_fast/learning/noise.hpp"

namespace glb_fast::detail {

// Tells a cache which model it was made for. A copy goes its own way, and so is another.
class Identity {
 public:
  Identity() = default;
  Identity(const Identity&) noexcept {}
  Identity& operator=(const Identity&) noexcept { return number_ = ++last_, *this; }

  std::uint64_t number() const noexcept { return number_; }

 private:
  static inline std::atomic<std::uint64_t> last_{0};
  std::uint64_t number_ = ++last_;
};

// What a decision multiplies an arm's width by.
enum class Bonus { none, exploring, confidence };

struct Model {
  // Throws Refusal.
  Model(const Layout& layout, const Options& options)
      : layout(layout),
        options(options),
        recipe(options, layout),
        prior(recipe, layout),
        scales(prior.anchor.size(), recipe.centres, recipe.logit_precision),
        adaptation(prior),
        forgetting(recipe),
        noise(recipe),
        intact(recipe.proved) {
    ellipsoids.reserve(layout.models);
    for (Index arm = 0; arm < layout.models; ++arm) ellipsoids.push_back(fresh());
  }

  // An ellipsoid that has seen no data.
  Ellipsoid fresh() const {
    const Index size = layout.coefficients();
    const auto held = [&](Index j) { return prior.precisions[j] * forgetting.surplus(j); };
    Ellipsoid ellipsoid(size);
    for (Index j = 0; j < size; ++j) ellipsoid.metric.set_lone_precision(j, held(j));
    if (prior.centred) {
      Probe probe(size);
      Vector u = padded_zeros(size);
      ellipsoid.pull(prior.direction(size - 1, u), held(size - 1), probe);
      u.head(size - 1).setZero();
      ellipsoid.pull(u, -held(size - 1), probe);
    }
    ellipsoid.radius2 = recipe.first_radius2();
    return ellipsoid;
  }

  // Writes a row as the ellipsoids see it.
  const Vector& encode(Rows row, Vector& out) const noexcept {
    row.copy_to(out.data());
    if (layout.intercept) out[layout.dim] = 1;
    if (prior.centred) out.head(layout.dim) -= scales.origin();
    return out;
  }

  // θ and H for raw features.
  Vector theta(Index arm) const {
    Vector theta = ellipsoids.at(arm).centre.head(layout.coefficients());
    if (prior.centred) theta[layout.dim] -= scales.origin().dot(theta.head(layout.dim));
    return theta;
  }
  Matrix precision(Index arm) const {
    Matrix root = ellipsoids.at(arm).metric.root();
    if (prior.centred) root.leftCols(layout.dim) += root.col(layout.dim) * scales.origin().transpose();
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
        const double density = recipe.regularization ? double(prior.anchor.size()) : scales.density();
        return scale * (exploring ? recipe.exploration.median(density) : recipe.normal_quantile) *
               std::sqrt(noise.variance());
    }
  }

  // Each part is a section of the snapshot, in the order of format 1. A new part goes last, in an
  // added_section, which says what a model from before it gets.
  template <class Archive>
  void transfer(Archive& archive, Random& stream) {
    archive.section("META", [&] { archive.text(metadata, limits::kMetadataBytes); });
    archive.section("TALY", [&] {
      archive.count(rounds, limits::kRounds);
      archive.count(alarms, limits::kRounds);
      archive.choice(intact, true);
      archive.non_negative(recipe.log_level);  // set by the number of arms at the start
    });
    archive.section("RAND", [&] { stream.transfer(archive); });
    archive.section("NOIS", [&] { noise.transfer(archive); });
    archive.section("FORG", [&] { forgetting.transfer(archive); });
    archive.section("PRIO", [&] { prior.transfer(archive); });
    archive.section("SCAL", [&] { scales.transfer(archive); });
    archive.section("ADAP", [&] { adaptation.transfer(archive); });
    archive.section("ELLI", [&] {
      for (Ellipsoid& ellipsoid : ellipsoids) ellipsoid.transfer(archive);
    });
    if (!archive.added_section("HIST", [&] { history.transfer(archive); }) && rounds > 0) {
      history.assume(fingerprint());
    }
  }

  // Of the estimates as they stand.
  std::uint64_t fingerprint() const noexcept {
    auto print = std::uint64_t(rounds);
    for (const Ellipsoid& ellipsoid : ellipsoids)
      print = scramble(print) + Rows(ellipsoid.centre).fingerprint();
    return print;
  }

  Layout layout;
  Options options;
  Recipe recipe;
  std::vector<double> payoffs;  // of a multinomial bandit's outcomes

  Prior prior;
  FeatureScales scales;
  Adaptation adaptation;
  Forgetting forgetting;
  Noise noise;
  History history;
  std::vector<Ellipsoid> ellipsoids;  // one, or one for each arm

  std::int64_t rounds = 0, alarms = 0;
  bool intact;  // whether the options and the data so far leave the proof of coverage intact
  std::string metadata;
  Identity identity;
};

}  // namespace glb_fast::detail
