// The watch on each coefficient or weight. One whose errors keep one sign is wrong, whether the world has
// changed or its first rows misled it. What the data said of it is dropped. With z its feature in standard
// units, and e and h the step's error and information:
//
//   S = fS + ze      I = f²I + z²(3h + e²)/4      f = 1 − min(1, z²h)/window      a surprise if S² > k(I + 1)
//
// Errors are in units of a reward's size, and h has the coefficient's own noise. The e² in I keeps one
// wild reward or heavy weight from being a surprise.
//
// `Numbers` is a double, or a Block of them.
#pragma once

#include "glb_fast/common/noise.hpp"

namespace glb_fast::detail {

inline double within(double limit, double number) noexcept { return std::clamp(number, -limit, limit); }
inline Block within(double limit, const Block& numbers) noexcept { return numbers.max(-limit).min(limit); }

// The noise of the rows that a coefficient is in. An offer that sells seldom and dear has more than others.
template <class Numbers>
struct OwnNoise {
  void observe(const Numbers& z, const LogitStep& step, double discount) noexcept {
    squares = discount * squares + z * z * step.residual2;
    degrees = discount * degrees + z * z * step.degrees;
  }

  // It starts from the pooled noise, with the weight of one reward of the usual size.
  Numbers variance(double pooled, double size2) const noexcept {
    return (squares + size2) / (degrees + size2 / pooled);
  }

  Numbers squares;
  Numbers degrees;
};

// The k of a surprise, which chance reaches as seldom among this many coefficients as for one.
inline double surprise_among(Index count) noexcept {
  return practical::kSurprise + 2 * std::log(double(count));
}

template <class Numbers>
struct Surprise {
  // `noise` is the coefficient's own, and `per_size` is one over the size of a reward.
  void observe(const Numbers& z, const LogitStep& step, const Numbers& noise, double per_size) noexcept {
    constexpr double kLargest = 1e10;  // so that the sums fit in a float, whatever the input
    const Numbers error = within(kLargest, Numbers(z * (step.error * per_size)));
    const Numbers information =
        within(kLargest, Numbers(z * z * noise * (step.information * square(per_size))));
    const Numbers fading = 1 - within(1, information) * (1 / practical::kWindow);
    sum = fading * sum + error;
    variance = fading * fading * variance + (3 * information + error * error) * 0.25;
  }

  // Positive if the errors keep one sign by more than this many squared deviations.
  Numbers excess(double deviations2) const noexcept { return sum * sum - deviations2 * (variance + 1); }

  Numbers sum;       // S
  Numbers variance;  // I
};

}  // namespace glb_fast::detail
