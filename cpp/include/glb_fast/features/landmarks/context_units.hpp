// Puts a context's columns in units in which distances between contexts mean something.
#pragma once

#include "glb_fast/features/column_scale.hpp"
#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

struct ContextUnits {
  explicit ContextUnits(Index dim) : centres(padded_zeros(dim)), factors(centres), knees(Vector::Ones(dim)) {}

  // From some contexts, a column each.
  void measure(Eigen::Ref<const Matrix> contexts) noexcept {
    for (Index j = 0; j < knees.size(); ++j) {
      ColumnScale scale;
      for (const double value : contexts.row(j)) scale.observe(value);
      scale.measure();
      centres[j] = scale.centre;
      // The spread of a flag, or of a column with a heavy tail, says little of what is to come.
      const double usual = scale.is_binary() ? scale.spread : scale.between_quartiles();
      const bool is_plain = !scale.is_binary() && scale.spread < usual;
      factors[j] =
          scale.is_constant() ? 0 : 1 / std::max(is_plain ? scale.spread : usual, 1 / limits::kMagnitude);
      knees[j] = is_plain ? limits::kMagnitude : 1;
    }
  }

  // A column that has not varied takes its first departure for its unit. That moves neither this context nor
  // an earlier one. Returns whether there was such a column. `buffer` is padded.
  bool meet(Rows context, Vector& buffer) noexcept {
    context.copy_padded_to(buffer);
    bool met = false;
    for (Index j = 0; j < knees.size(); ++j) {
      if (factors[j] > 0 || buffer[j] == centres[j]) continue;
      factors[j] = 1 / std::max(std::abs(buffer[j] - centres[j]), 1 / limits::kMagnitude);
      met = true;
    }
    return met;
  }

  // `z` is padded.
  void standardise(Rows context, Vector& z) const noexcept {
    context.copy_padded_to(z);
    z -= centres;
    for (Index j = 0; j < knees.size(); ++j) {
      z[j] = factors[j] > 0 ? z[j] * factors[j] : double(z[j] > 0) - double(z[j] < 0);
      if (std::abs(z[j]) > knees[j])
        z[j] = std::copysign(knees[j] * (1 + std::log(std::abs(z[j]) / knees[j])), z[j]);
    }
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.numbers(centres.data(), knees.size());
    archive.non_negatives(factors.data(), knees.size());
    archive.positives(knees.data(), knees.size());
  }

  Vector centres;
  Vector factors;  // 0 for a column that has not varied
  Vector knees;  // beyond this many units it is logarithmic, so that far values do not decide every distance
};

}  // namespace glb_fast::detail
