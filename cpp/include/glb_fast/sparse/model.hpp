// All that a RecordBandit has learned, as a plain value. Reading it never changes it.
#pragma once

#include "glb_fast/common/exploration.hpp"
#include "glb_fast/common/neglect.hpp"
#include "glb_fast/sparse/constants.hpp"
#include "glb_fast/sparse/interface.hpp"
#include "glb_fast/sparse/weights.hpp"

namespace glb_fast::detail {

// What follows from the options.
struct SparseRecipe {
  // Throws Refusal.
  explicit SparseRecipe(const Options& options) {
    require(options.validate());
    require(check(options.tuning == Tuning::practical && options.explore == Explore::ucb &&
                      !options.norm_bound && !options.regularization && !options.step_size &&
                      !options.radius && !options.dispersion,
                  "the options of a RecordBandit",
                  "be among family, epsilon, confidence_scale, delta, half_life and seed"));
    discount = options.discount();
    normal_quantile = normal_radius(options.delta);
  }

  double discount;         // γ
  double normal_quantile;  // of δ
  Exploration exploration{practical::kRecordRadius2, practical::kRecordSpread};
  static constexpr bool thompson = false;
};

// The last row, if it had a weight above 1. Counted clicks and misses come as two such rows. Weights without
// covariances cannot take back what the first alone told them, so the two are learned again as one.
struct LastTotal {
  static constexpr Index kMostPairs = 1024;

  template <class Archive>
  void transfer(Archive& archive) {
    auto count = Index(before.size());
    archive.count(count, kMostPairs);
    if (count != Index(before.size())) before.resize(count);
    archive.word(print);
    archive.number(reward);
    archive.non_negative(weight);
    for (auto& [evidence, errors] : before) {
      archive.non_negative(evidence.precision);
      archive.number(evidence.natural_mean);
      errors.transfer(archive);
    }
  }

  std::uint64_t print = 0;  // of its pairs
  double reward = 0;
  double weight = 0;
  Reserved<std::pair<Evidence, Watched>> before{kMostPairs};  // of each pair; empty if there is no such row
};

struct SparseModel : SparseSummary {
  // Throws Refusal.
  SparseModel(const Options& options, const RecordOptions& record_options)
      : SparseSummary(options, validated(record_options)),
        recipe(options),
        noise(options),
        fields(for_fields()),
        weights(max_memory - fields.most_bytes() - for_groups(), for_groups(), options.family) {}

  double radius(Bonus bonus) const noexcept {
    if (bonus == Bonus::none) return 0;
    const double at_unit_noise = bonus != Bonus::confidence
                                     ? options.confidence_scale * recipe.exploration.median()
                                     : recipe.normal_quantile;
    return at_unit_noise * std::sqrt(noise.variance());
  }

  // Of the estimates as they stand.
  std::uint64_t fingerprint() const noexcept {
    auto print = std::uint64_t(rounds);
    for (const Weight& weight : weights.table) print += key_of(weight.key, bits_of(weight.natural_mean));
    return print;
  }

  SparseRecipe recipe;
  Noise noise;
  PlayedVariance played;
  Fields fields;
  Weights weights;
  LastTotal last_total;
  Identity identity;

 private:
  static const RecordOptions& validated(const RecordOptions& options) {
    require(options.validate());
    return options;
  }

  // A snapshot must fit the room that it had, so no share of the memory may shrink in a later release.
  Index for_fields() const noexcept { return std::min<Index>(max_memory / 8, 32 << 20); }
  Index for_groups() const noexcept { return std::min<Index>(max_memory / 16, 4 << 20); }
};

}  // namespace glb_fast::detail
