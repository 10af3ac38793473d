// The loops that scoring spends its time in. They are written once, on Eigen's fixed-size arrays, and the
// compiler's target decides how wide those are.
//
// They are flattened, since a call to one of Eigen's helpers would spill the registers.
//
// Every arm goes through the same instructions wherever it stands, so equal arms get equal scores.
#pragma once

#include <algorithm>
#include <cstdint>

#include "glb_fast/numerics/dense.hpp"

namespace glb_fast::detail::kernels {

// How many numbers of this type fill a vector register.
template <class Number>
inline constexpr int kLanes = std::max(EIGEN_MAX_STATIC_ALIGN_BYTES, 16) / sizeof(Number);

// Asks for the bytes that lie one page further on, where the processor's own prefetching does not reach.
EIGEN_ALWAYS_INLINE void prefetch_ahead(const void* first, std::size_t bytes) noexcept {
  for (std::size_t line = 0; line < bytes; line += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(first) + 4096 + line));
  }
}

// One pass over the arms: means = xᵀθ and bounds = Σ weightⱼ·xⱼ². Both are written up to a whole block.
template <int kWidth = kLanes<double>, class Input>
[[gnu::flatten]] void sweep(const Input* arms, Index count, Index dim, const double* theta,
                            const double* weights, double* means, double* bounds) noexcept {
  if constexpr (kWidth > 1) {
    if (dim < kWidth) return sweep<kWidth / 2>(arms, count, dim, theta, weights, means, bounds);
  }
  using Lanes = Eigen::Array<double, kWidth, 1>;
  const auto load = [](const auto* first) -> Lanes {
    return Eigen::Array<std::decay_t<decltype(*first)>, kWidth, 1>::Map(first).template cast<double>();
  };
  // A row's last load overlaps the one before it, so the lanes read twice get zero coefficients.
  const Index last = dim - kWidth, overlap = (kWidth - dim % kWidth) % kWidth;
  Lanes last_theta = load(theta + last), last_weights = load(weights + last);
  for (Index lane = 0; lane < overlap; ++lane) last_theta[lane] = last_weights[lane] = 0;

  for (Index k = 0; k < count; k += kBlock) {
    const Input* rows[kBlock];
    Lanes mean[kBlock], bound[kBlock];
    for (int r = 0; r < kBlock; ++r) {
      rows[r] = arms + std::min(k + r, count - 1) * dim;
      const Lanes x = load(rows[r] + last);
      mean[r] = x * last_theta, bound[r] = x * x * last_weights;
    }
    for (Index j = 0; j < last; j += kWidth) {
      prefetch_ahead(arms + k * dim + j * kBlock, kBlock * kWidth * sizeof(Input));
      const Lanes some_theta = load(theta + j), some_weights = load(weights + j);
      for (int r = 0; r < kBlock; ++r) {
        const Lanes x = load(rows[r] + j);
        mean[r] += x * some_theta, bound[r] += x * x * some_weights;
      }
    }
    block_at(means + k) = sum_each(mean), block_at(bounds + k) = sum_each(bound);
  }
}

// A few arms side by side, one in each lane, so that their variances need no sums across lanes.
template <class Number>
class Tile {
 public:
  static constexpr int kArms = 2 * kLanes<Number>;
  using Lanes = Eigen::Array<Number, kArms, 1>;
  using Factor = Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic>;

  explicit Tile(Index dim) : features_(kArms, dim) {}

  // Takes `count` of the arms, at least one. Spare lanes repeat the last.
  template <class Input>
  [[gnu::flatten]] void load(const Input* arms, const Index* chosen, Index count) noexcept {
    constexpr int kSide = kLanes<Number>;
    const Index dim = features_.cols();
    for (int first = 0; first < kArms; first += kSide) {
      const Input* rows[kSide];
      for (int r = 0; r < kSide; ++r) rows[r] = arms + chosen[std::min<Index>(first + r, count - 1)] * dim;
      Number* const out = features_.data() + first;
      for (Index j = 0; dim < kSide && j < dim; ++j) {
        for (int r = 0; r < kSide; ++r) out[j * kArms + r] = Number(rows[r][j]);
      }
      // Squares of a register's width transpose without leaving the registers.
      for (Index next = 0; dim >= kSide && next < dim; next += kSide) {
        const Index j = std::min(next, dim - kSide);
        Eigen::Matrix<Number, kSide, kSide> square;
        for (int r = 0; r < kSide; ++r) {
          square.col(r) = Eigen::Matrix<Input, kSide, 1>::Map(rows[r] + j).template cast<Number>();
        }
        square.transposeInPlace();
        for (int c = 0; c < kSide; ++c)
          Eigen::Matrix<Number, kSide, 1>::Map(out + (j + c) * kArms) = square.col(c);
      }
    }
  }

  // √Σ diagonalⱼ·(Uᵀx)ⱼ², for an upper triangular U that is padded to whole blocks.
  Lanes widths(const Factor& factor, const Number* diagonal) const noexcept {
    const Index dim = features_.cols();
    Lanes total = Lanes::Zero();
    for (Index j = 0; j < dim; j += kBlock) {
      Lanes sums[kBlock] = {Lanes::Zero(), Lanes::Zero(), Lanes::Zero(), Lanes::Zero()};
      for (Index i = 0, end = std::min(j + kBlock, dim); i < end; ++i) {
        const Lanes x = features_.col(i);
        for (int c = 0; c < kBlock; ++c) sums[c] += x * factor(i, j + c);
      }
      for (int c = 0; c < kBlock; ++c) total += diagonal[j + c] * sums[c] * sums[c];
    }
    for (Number& lane : total) lane = std::sqrt(lane);  // Eigen's float sqrt is an approximation
    return total;
  }

 private:
  Eigen::Array<Number, kArms, Eigen::Dynamic> features_;
};

}  // namespace glb_fast::detail::kernels
