// Every number and choice that follows from a tuning and a kind of bandit. The steps, the scoring and the
// policy ask the recipe, and never which tuning or kind it came from.
#pragma once

#include "glb_fast/common/exploration.hpp"
#include "glb_fast/dense/layout.hpp"
#include "glb_fast/dense/proof_constants.hpp"

namespace glb_fast::detail {

enum class Step { paper, implicit, conjugate, certified };
enum class ConfidenceSet { theorem, certified, normal };

// What the arms of a call are.
enum class Scoring {
  rows,     // rows of features, under one ellipsoid
  per_arm,  // the ellipsoids, under one context
  softmax   // rows of features, each of which yields one of several outcomes
};

struct Recipe {
  // Throws Refusal if these do not go together.
  Recipe(const Options& options, const Layout& layout)
      : family(options.family),
        norm_bound(options.norm_bound),
        dispersion(options.dispersion.value_or(1)),
        step_size(options.step_size.value_or(1)),
        regularization(options.regularization),
        discount(options.discount()),
        thompson(options.explore == Explore::thompson) {
    require(layout.validate());
    require(options.validate());
    dim = double(layout.coefficients());
    log_level = std::log(double(layout.models)) - std::log(options.delta);
    suit_kind(options, layout);
    suit_tuning(options, layout);
  }

  ProofConstants proof() const noexcept { return {family, dim, *norm_bound, dispersion}; }
  double theorem_radius2(double updates) const noexcept {
    return proof().theorem_radius2(step_size, *regularization, log_level, updates);
  }
  // What an ellipsoid holds as β² before any data.
  double first_radius2() const noexcept {
    return step == Step::certified ? proof().certified_radius2(*regularization, log_level) : 0;
  }

  // Learning
  Family family;
  Step step = Step::implicit;
  double dim = 0;                        // d
  std::optional<double> norm_bound;      // S
  double dispersion;                     // g
  double step_size;                      // η
  std::optional<double> regularization;  // λ; empty when the prior follows the features
  double discount;                       // γ
  double least_precision = 0;            // of the conjugate step

  // The prior, where it follows the features
  double level_variance = practical::kLevelVariance;
  bool has_level = true;  // whether rows have a centre, at which it holds the logit
  bool centres = false;   // whether the ellipsoids see features less their origin, which keeps their digits
  bool has_wide_prior = false;  // as a linear model of a context has

  // Intervals
  ConfidenceSet confidence_set = ConfidenceSet::normal;
  bool proved = false;         // whether these options leave the set's proof of coverage intact
  double log_level = 0;        // ln(1/δ), with δ shared out among the first ellipsoids
  double normal_quantile = 0;  // of δ

  // Deciding
  Scoring scoring = Scoring::rows;
  bool scores_differences = false;  // between arms, which then need room of their own
  bool thompson;
  bool draws_radius = false;      // which then grows with neglect, too
  bool contexts_explore = false;  // by themselves, so that the radius is small
  Exploration exploration;

 private:
  void suit_kind(const Options& options, const Layout& layout) {
    const Status clicks =
        check(family == Family::logistic, "family", "be logistic for preferences and choices");
    const Status no_epsilon =
        check(options.epsilon == 0, "epsilon", "be 0 where a decision is several arms", options.epsilon);
    switch (layout.kind) {
      case Kind::contextual:
        scoring = Scoring::per_arm;
        has_wide_prior = !regularization && layout.landmarks == 0;
        least_precision = regularization ? 0 : 1 / practical::kArmVariance;
        if (family == Family::logistic) level_variance = practical::kArmVariance;
        break;
      case Kind::dueling:
        require(clicks);
        require(no_epsilon);
        scores_differences = true;
        has_level = false;  // either arm may come first
        break;
      case Kind::multinomial:
        require(clicks);
        scoring = Scoring::softmax;
        break;
      case Kind::assortment:
        require(clicks);
        require(no_epsilon);
        break;
      default:
        break;
    }
    if (layout.outcomes == 0) return;
    require(check(options.tuning != Tuning::certified, "tuning", "not be certified for a softmax learner"));
    require(
        check(!options.dispersion, "dispersion", "be left out for a softmax learner", options.dispersion));
  }

  void suit_tuning(const Options& options, const Layout& layout) {
    // Neither proof covers a softmax, landmarks, forgetting, or a smaller radius than its own.
    const bool provable = layout.outcomes == 0 && layout.landmarks == 0 && !options.half_life &&
                          !options.radius && options.confidence_scale >= 1;
    switch (options.tuning) {
      case Tuning::theorem:
        step = Step::paper;
        confidence_set = ConfidenceSet::theorem;
        step_size = options.step_size.value_or(proof().theorem_step_size());
        regularization = regularization.value_or(proof().theorem_regularization(step_size));
        proved = provable && step_size == proof().theorem_step_size() &&
                 *regularization >= proof().theorem_regularization(step_size);
        break;
      case Tuning::certified:
        step = Step::certified;
        confidence_set = ConfidenceSet::certified;
        regularization = regularization.value_or(1);
        proved = provable;
        break;
      case Tuning::practical:
        normal_quantile = normal_radius(options.delta);
        centres = layout.intercept && !regularization && !norm_bound;  // a ball is about the raw origin
        if (!options.step_size) step = Step::conjugate;                // a step size asks for mirror descent
        draws_radius = !options.radius && !thompson;
        contexts_explore = draws_radius && scoring == Scoring::per_arm;
        if (draws_radius)
          exploration = Exploration(contexts_explore ? practical::kContextRadius2 : practical::kRowRadius2,
                                    practical::kRadiusSpread);
        break;
    }
  }
};

}  // namespace glb_fast::detail
