// The library's own vectors. They are padded with zeros to whole blocks, so no kernel has a tail loop.
#pragma once

#include <Eigen/Core>

#include "glb_fast/limits.hpp"

// For the functions that a small round spends its time in. Each becomes one piece of code, less the rare
// paths that are marked noinline. That is slow to compile, so a build with assertions does without.
#ifdef NDEBUG
#define GLB_FAST_ROUND [[gnu::flatten, gnu::noinline]]
#else
#define GLB_FAST_ROUND
#endif

namespace glb_fast {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

namespace detail {

inline constexpr int kBlock = 4;
using Block = Eigen::Array<double, kBlock, 1>;

constexpr Index padded(Index size) { return (size + kBlock - 1) / kBlock * kBlock; }
inline Vector padded_zeros(Index size) { return Vector::Zero(padded(size)); }

inline Eigen::Map<const Block> block_at(const double* first) { return Eigen::Map<const Block>(first); }
inline Eigen::Map<Block> block_at(double* first) { return Eigen::Map<Block>(first); }

// −1, 0 or 1 for each, but for numbers under 1e-300, which no model can tell from 0.
EIGEN_ALWAYS_INLINE Block signs(const Block& values) { return (values * 1e300).max(-1.0).min(1.0); }

// Of two padded vectors. Eigen's own spends more on alignment and tails than a short product takes.
inline double dot(const Vector& a, const Vector& b) noexcept {
  Block sum = Block::Zero();
  for (Index j = 0; j < a.size(); j += kBlock) sum += block_at(&a[j]) * block_at(&b[j]);
  return sum.sum();
}

// to += factor·from
inline void add_multiple(Vector& to, double factor, const Vector& from) noexcept {
  for (Index j = 0; j < to.size(); j += kBlock) block_at(&to[j]) += factor * block_at(&from[j]);
}

// The sum of each of kBlock arrays. A transpose does them all in fewer shuffles than one sum each.
template <class Lanes>
EIGEN_ALWAYS_INLINE Block sum_each(const Lanes (&arrays)[kBlock]) {
  if constexpr (Lanes::SizeAtCompileTime == kBlock && EIGEN_MAX_STATIC_ALIGN_BYTES >= sizeof(Block)) {
    Eigen::Matrix<double, kBlock, kBlock> square;
    for (int c = 0; c < kBlock; ++c) square.col(c) = arrays[c];
    square.transposeInPlace();
    return (square.col(0) + square.col(1)) + (square.col(2) + square.col(3));
  } else {
    return {arrays[0].sum(), arrays[1].sum(), arrays[2].sum(), arrays[3].sum()};
  }
}

// A few units in the last place of a double, relative to its size.
inline constexpr double kRounding = 1e-15;

// Below this variance, x is zero for all purposes.
inline constexpr double kNegligibleVariance = 1e-200;

constexpr double square(double value) { return value * value; }

}  // namespace detail
}  // namespace glb_fast
