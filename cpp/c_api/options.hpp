// Options and labels, between C and the core.
#pragma once

#include "glb_fast.h"
#include "glb_fast/bandits/blueprint.hpp"

namespace glb_fast::c {

using namespace detail;

inline Label to_label(glb_label label) { return label.text ? Label(label.text) : Label(label.number); }

// Null labels number the arms from 0.
inline std::vector<Label> to_labels(const glb_label* labels, size_t arms) {
  require(check_count("the number of arms", Index(arms), 1, limits::kContextualArms));
  std::vector<Label> names;
  for (size_t arm = 0; arm < arms; ++arm) names.push_back(labels ? to_label(labels[arm]) : std::int64_t(arm));
  return names;
}

inline std::vector<double> to_payoffs(const double* payoffs, size_t outcomes) {
  require(check_count("the number of payoffs", Index(outcomes), 2, limits::kOutcomes));
  return {payoffs, payoffs + outcomes};
}

inline Index to_whole(const char* name, double value, Index most) {
  if (value >= 0 && value <= double(most) && value == std::floor(value)) return Index(value);
  throw Refusal({Code::invalid_value, name, "be a whole number from 0 to", value, double(most)});
}

// Every option is a double in C: an enumerator's number, or GLB_AUTO for an empty one.
template <class Field>
Field to_field(const char* name, double value) {
  constexpr Index kExactInDouble = Index{1} << 53;
  if constexpr (std::is_enum_v<Field>) {
    return Field(to_whole(name, value, value_names(Field{}).size() - 1));
  } else if constexpr (std::is_same_v<Field, double>) {
    return value;
  } else if constexpr (std::is_same_v<Field, std::uint64_t>) {
    return to_whole(name, value, kExactInDouble);
  } else {
    return value == GLB_AUTO ? Field() : to_field<typename Field::value_type>(name, value);
  }
}

template <class Field>
double from_field(const Field& field) {
  if constexpr (std::is_scalar_v<Field>) {
    return double(field);
  } else {
    return field ? double(*field) : GLB_AUTO;
  }
}

// Calls use(field) for the option of this name.
template <class AnyOptions, class Use>
void with_option(AnyOptions& options, std::string_view wanted, Use&& use) {
  bool found = false;
  for_each_option(options, [&](const char* name, auto& field) {
    if (name == wanted) {
      found = true;
      use(field);
    }
  });
  if (!found) throw std::invalid_argument("unknown option '" + std::string(wanted) + "'");
}

inline void set_option(Options& options, const char* name, double value) {
  with_option(options, name,
              [&](auto& field) { field = to_field<std::decay_t<decltype(field)>>(name, value); });
}

inline void set_option(Blueprint& blueprint, const char* name, double value) {
  const auto names = [&](std::string_view wanted, Kind kind) {
    return name == wanted && blueprint.layout.kind == kind;
  };
  if (names("arms", Kind::contextual)) {
    blueprint.labels = to_labels(nullptr, to_whole(name, value, limits::kContextualArms));
  } else if (names("intercept", Kind::contextual)) {
    blueprint.layout.intercept = to_whole(name, value, 1);
  } else if (names("landmarks", Kind::contextual)) {
    blueprint.layout.landmarks = to_whole(name, value, limits::kLandmarks);
  } else if (names("size", Kind::assortment)) {
    blueprint.layout.outcomes = to_whole(name, value, limits::kOutcomes);
  } else if (names("max_memory", Kind::records)) {
    blueprint.record_options.max_memory = to_whole(name, value, limits::kStateBytes);
  } else {
    set_option(blueprint.options, name, value);
  }
}

inline Options to_options(const glb_options* given) {
  Options options;
  if (!given) return options;
  const std::pair<const char*, double> fields[] = {{"family", given->family},
                                                   {"tuning", given->tuning},
                                                   {"explore", given->explore},
                                                   {"norm_bound", given->norm_bound},
                                                   {"regularization", given->regularization},
                                                   {"step_size", given->step_size},
                                                   {"radius", given->radius},
                                                   {"dispersion", given->dispersion},
                                                   {"half_life", given->half_life},
                                                   {"confidence_scale", given->confidence_scale},
                                                   {"delta", given->delta},
                                                   {"epsilon", given->epsilon}};
  for (const auto& [name, value] : fields) set_option(options, name, value);
  if (given->seeded) options.seed = given->seed;
  return options;
}

}  // namespace glb_fast::c
