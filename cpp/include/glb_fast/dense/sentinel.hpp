// A far value that repeats. It may be a code for "missing", such as −999, or a real value such as the price
// of one luxury item, and only the rewards can tell. So its rows get a stand-in, which starts at the column's
// centre and moves when their errors call for that.
#pragma once

#include <algorithm>

#include "glb_fast/common/step.hpp"
#include "glb_fast/numerics/vectors.hpp"

namespace glb_fast::detail {

struct Sentinel {
  // Takes in a step whose logit rises by `slope` with the stand-in.
  void observe(double slope, const LogitStep& step, double noise) noexcept {
    const double error = slope * step.error / noise;
    // The errors' own squares keep a few rare clicks from passing for evidence.
    const double more = (3 * square(slope) * step.information / noise + square(error)) / 4;
    if (!std::isfinite(information + more)) return;
    errors += error;
    information += more;
  }

  bool is_surprised() const noexcept {
    return information > 0 && square(errors) > practical::kSurprise * information;
  }

  // Newton's step, but never further out than the value itself.
  void move(double centre) noexcept {
    const double furthest = std::abs(value - centre);
    offset = std::clamp(offset + errors / information, -furthest, furthest);
  }

  void forget_errors() noexcept {
    errors = 0;
    information = 0;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    for (double* number : {&value, &offset, &errors}) archive.number(*number);
    archive.non_negative(information);
  }

  double value = 0;   // blurred
  double offset = 0;  // of the stand-in from the centre
  // The log likelihood's slope and curvature in the offset, since it last moved
  double errors = 0;
  double information = 0;
};

}  // namespace glb_fast::detail
