// What a user can set.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <tuple>

#include "glb_fast/numerics/family.hpp"

namespace glb_fast {

enum class Tuning { practical, theorem, certified };
enum class Explore { ucb, thompson };

// An empty option is left to the tuning.
struct Options {
  Family family = Family::logistic;
  Tuning tuning = Tuning::practical;
  std::optional<double> norm_bound;      // S ≥ |θ*|; optional under the practical tuning alone
  std::optional<double> regularization;  // λ: the prior precision is λI
  std::optional<double> step_size;       // η
  std::optional<double> radius;          // a fixed β
  double confidence_scale = 1;           // multiplies β; 0 is greedy
  double delta = 0.05;                   // failure level of the confidence set and of intervals
  std::optional<double> dispersion;      // g
  Explore explore = Explore::ucb;
  double epsilon = 0;                 // share of decisions spread evenly over the allowed arms
  std::optional<double> half_life;    // forgetting, in updates
  std::optional<std::uint64_t> seed;  // empty: from the operating system

  Status validate() const noexcept {
    GLB_FAST_TRY(check_scale("norm_bound", norm_bound));
    GLB_FAST_TRY(check_scale("regularization", regularization));
    GLB_FAST_TRY(check_scale("step_size", step_size));
    GLB_FAST_TRY(check_scale("dispersion", dispersion));
    GLB_FAST_TRY(check(half_life.value_or(1) >= 1, "half_life", "be at least 1", half_life));
    GLB_FAST_TRY(check_scale("half_life", half_life));
    GLB_FAST_TRY(check_non_negative("radius", radius.value_or(0)));
    GLB_FAST_TRY(check_non_negative("confidence_scale", confidence_scale));
    GLB_FAST_TRY(check(delta > 0 && delta < 1, "delta", "lie strictly between 0 and 1", delta));
    GLB_FAST_TRY(check(epsilon >= 0 && epsilon <= 1, "epsilon", "lie in [0, 1]", epsilon));
    GLB_FAST_TRY(check(norm_bound || tuning == Tuning::practical, "norm_bound",
                       "be given for the theorem and certified tunings"));
    GLB_FAST_TRY(check(!step_size || tuning != Tuning::certified, "step_size",
                       "be left out under the certified tuning, which has none", step_size));
    if (family == Family::poisson && norm_bound > limits::kPoissonLogit) {
      return {Code::over_limit, "norm_bound", "be, for Poisson rewards, at most", norm_bound,
              limits::kPoissonLogit};
    }
    return {};
  }

  // γ, by which each update multiplies what the earlier ones taught.
  double discount() const noexcept { return half_life ? std::exp2(-1 / *half_life) : 1; }

  // Whether it reopens what surprises it. A fixed prior or bound asks for a plain fit, and a half-life for
  // steady forgetting.
  bool follows_change() const noexcept {
    return tuning == Tuning::practical && !regularization && !norm_bound && !half_life;
  }

  // Whether both turn the same data into the same model.
  bool learns_like(const Options& other) const noexcept {
    const auto learning = [](const Options& o) {
      return std::tie(o.family, o.tuning, o.norm_bound, o.regularization, o.step_size, o.delta, o.dispersion,
                      o.half_life);
    };
    return learning(*this) == learning(other);
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.choice(family, Family::gaussian);
    archive.choice(tuning, Tuning::certified);
    archive.choice(explore, Explore::thompson);
    for (auto* value : {&norm_bound, &regularization, &step_size, &radius, &dispersion, &half_life}) {
      archive.maybe(*value);
    }
    for (auto* value : {&confidence_scale, &delta, &epsilon}) archive.number(*value);
    archive.maybe(seed);
  }

 private:
  static Status check_scale(const char* name, std::optional<double> value) noexcept {
    const bool usable = !value || (*value >= 1 / limits::kMagnitude && *value <= limits::kMagnitude);
    return check(usable, name, "be positive, between 1e-50 and 1e50", value);
  }
};

namespace detail {

// Calls visit(name, field) for every option, as Python and C name it.
template <class AnyOptions, class Visit>
void for_each_option(AnyOptions& options, Visit&& visit) {
  visit("family", options.family);
  visit("tuning", options.tuning);
  visit("norm_bound", options.norm_bound);
  visit("regularization", options.regularization);
  visit("step_size", options.step_size);
  visit("radius", options.radius);
  visit("confidence_scale", options.confidence_scale);
  visit("delta", options.delta);
  visit("dispersion", options.dispersion);
  visit("explore", options.explore);
  visit("epsilon", options.epsilon);
  visit("half_life", options.half_life);
  visit("seed", options.seed);
}

// The names of an option's values, in the order of their numbers.
constexpr auto value_names(Family) { return std::array{"logistic", "poisson", "gaussian"}; }
constexpr auto value_names(Tuning) { return std::array{"practical", "theorem", "certified"}; }
constexpr auto value_names(Explore) { return std::array{"ucb", "thompson"}; }

}  // namespace detail

enum class Kind { shared, contextual, dueling, multinomial, assortment, records };

}  // namespace glb_fast
