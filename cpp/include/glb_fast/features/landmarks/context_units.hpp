// Puts a context's columns in units in which distances between contexts mean something.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

class ContextUnits {
 public:
  explicit ContextUnits(Index dim)
      : centres_(padded_zeros(dim)), factors_(centres_), forms_(dim, Form::unmet) {}

  // From some contexts, a column each, in the order that they came. `buffer` has a number for each.
  void measure(Eigen::Ref<const Matrix> contexts, double* buffer) noexcept {
    for (Index j = 0; j < dim(); ++j) {
      Vector::Map(buffer, contexts.cols()) = contexts.row(j);
      measure_column(j, buffer, buffer + contexts.cols());
      Vector::Map(buffer, contexts.cols()) = contexts.row(j);
      see_past_sentinel(j, buffer, buffer + contexts.cols());
    }
  }

  // A column that has not varied takes its first departure for its unit. That moves neither this context nor
  // an earlier one. Returns whether there was such a column. `buffer` is padded.
  bool meet(Rows context, Vector& buffer) noexcept {
    context.copy_padded_to(buffer);
    bool met = false;
    for (Index j = 0; j < dim(); ++j) {
      if (forms_[j] != Form::unmet || buffer[j] == centres_[j]) continue;
      set(j, Form::compressed, std::abs(buffer[j] - centres_[j]));
      met = true;
    }
    return met;
  }

  // `z` is padded.
  void standardise(Rows context, Vector& z) const noexcept {
    context.copy_padded_to(z);
    z -= centres_;
    for (Index j = 0; j < dim(); ++j) {
      z[j] = forms_[j] == Form::unmet ? double(z[j] > 0) - double(z[j] < 0) : z[j] * factors_[j];
      if (forms_[j] == Form::compressed && std::abs(z[j]) > 1)
        z[j] = std::copysign(1 + std::log(std::abs(z[j])), z[j]);
    }
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.numbers(centres_.data(), dim());
    archive.non_negatives(factors_.data(), dim());
    for (Form& form : forms_) archive.choice(form, Form::unmet);
  }

 private:
  // A compressed column is logarithmic beyond one unit, so that its far values do not decide every distance.
  enum class Form : std::uint8_t { plain, compressed, unmet };

  static constexpr double kBeyondOneDeviation = 0.32;  // the share of a normal column that is

  Index dim() const noexcept { return Index(forms_.size()); }

  void measure_column(Index j, double* first, double* last) noexcept {
    constexpr double kHeavyTail = 1.5;  // a normal column has 1, and an exponential one 1.6
    constexpr double kLevelsOfAClock = 4;
    const bool monotone = std::is_sorted(first, last) || std::is_sorted(first, last, std::greater<>());
    std::sort(first, last);
    centres_[j] = first[(last - first - 1) / 2];
    double levels = 1;
    for (const double* value = first + 1; value < last; ++value) levels += value[0] != value[-1];
    forms_[j] = Form::unmet;
    factors_[j] = 0;
    if (levels == 1) return;

    // As for the prior, a column that is seldom present is measured by the rows that have it.
    Eigen::Map<Eigen::ArrayXd> values(first, last - first);
    const auto nonzeros = double((values != 0).count());
    const auto departures = double((values != centres_[j]).count());
    values -= centres_[j];
    const double spread = std::sqrt((values - values.mean()).square().sum() / std::min(nonzeros, departures));
    values = values.abs();
    std::sort(first, last);
    const double typical = last[-1 - Index(departures * kBeyondOneDeviation)];
    // A flag's or a heavy tail's spread says little of what is to come, and a clock will leave its range.
    if (levels == 2 || spread > kHeavyTail * typical) return set(j, Form::compressed, typical);
    set(j, monotone && levels >= kLevelsOfAClock ? Form::compressed : Form::plain, spread);
  }

  // One far value that is common would set the unit, and leave all the others alike. So if the distinct
  // values call for a much smaller one, they decide.
  void see_past_sentinel(Index j, double* first, double* last) noexcept {
    constexpr double kFewestLevels = 6;
    constexpr double kMuchSmaller = 0.2;
    std::sort(first, last);
    last = std::unique(first, last);
    const auto levels = double(last - first);
    if (levels < kFewestLevels) return;
    const double centre = first[(last - first - 1) / 2];
    for (double* value = first; value < last; ++value) *value = std::abs(*value - centre);
    std::sort(first, last);
    const double typical = last[-1 - Index((levels - 1) * kBeyondOneDeviation)];
    if (typical * factors_[j] < kMuchSmaller) {
      centres_[j] = centre;
      set(j, Form::compressed, typical);
    }
  }

  void set(Index j, Form form, double unit) noexcept {
    forms_[j] = form;
    factors_[j] = 1 / std::max(unit, 1 / limits::kMagnitude);
  }

  Vector centres_, factors_;
  std::vector<Form> forms_;
};

}  // namespace glb_fast::detail
