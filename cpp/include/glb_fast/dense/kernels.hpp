// The loops that scoring spends its time in. They are written once, on Eigen's fixed-size arrays, and the
// compiler's target decides how wide those are.
//
// They are flattened, since a call to one of Eigen's helpers would spill the registers.
//
// Every arm goes through the same instructions wherever it stands, so equal arms get equal scores.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "glb_fast/numerics/random.hpp"
#include "glb_fast/numerics/vectors.hpp"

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

// One pass over the arms: means = xᵀθ, and if asked, bounds = Σ weightⱼ·xⱼ². Both are written up to a whole
// block.
template <bool kBounds, int kWidth = kLanes<double>, class Input>
[[gnu::flatten]] void sweep(const Input* arms, Index count, Index dim, const double* theta,
                            const double* weights, double* means, double* bounds) noexcept {
  if constexpr (kWidth > 1) {
    if (dim < kWidth) return sweep<kBounds, kWidth / 2>(arms, count, dim, theta, weights, means, bounds);
  }
  using Lanes = Eigen::Array<double, kWidth, 1>;
  const auto load = [](const auto* first) -> Lanes {
    return Eigen::Array<std::decay_t<decltype(*first)>, kWidth, 1>::Map(first).template cast<double>();
  };
  // A row's last load overlaps the one before it, so the lanes read twice get zero coefficients.
  static constexpr double kZerosThenOnes[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
  const Index last = dim - kWidth;
  const Lanes unread = load(kZerosThenOnes + 8 - (-dim & (kWidth - 1)));
  const Lanes last_theta = unread * load(theta + last);
  const Lanes last_weights = kBounds ? Lanes(unread * load(weights + last)) : unread;

  for (Index k = 0; k < count; k += kBlock) {
    const Input* rows[kBlock];
    Lanes mean[kBlock], bound[kBlock];
    for (int r = 0; r < kBlock; ++r) {
      rows[r] = arms + std::min(k + r, count - 1) * dim;
      const Lanes x = load(rows[r] + last);
      mean[r] = x * last_theta;
      bound[r] = x * x * last_weights;
    }
    for (Index j = 0; j < last; j += kWidth) {
      prefetch_ahead(arms + k * dim + j * kBlock, kBlock * kWidth * sizeof(Input));
      const Lanes some_theta = load(theta + j);
      const Lanes some_weights = kBounds ? load(weights + j) : unread;
      for (int r = 0; r < kBlock; ++r) {
        const Lanes x = load(rows[r] + j);
        mean[r] += x * some_theta;
        bound[r] += x * x * some_weights;
      }
    }
    block_at(means + k) = sum_each(mean);
    if constexpr (kBounds) block_at(bounds + k) = sum_each(bound);
  }
}

// A block as the compiler's own vector, for the operations on bits that Eigen lacks.
using Reals [[gnu::vector_size(sizeof(Block))]] = double;
using Words [[gnu::vector_size(sizeof(Block))]] = std::uint64_t;

// Writes reach = means + steepness·widths, up to a whole block. Returns an arm whose reach is the highest of
// the allowed ones, or next to it: each carries its position in its last bits, so that one maximum finds
// both.
inline Index reach(const double* means, const double* widths, double steepness, const std::uint8_t* mask,
                   Index count, double* reach) noexcept {
  constexpr double kLowest = std::numeric_limits<double>::lowest();
  const std::uint64_t last_bits = ~std::uint64_t{0} >> __builtin_clzll(count + kBlock);
  const auto end = std::uint64_t(count);
  Reals highest = kLowest + Reals{};
  Reals some_means;
  Reals some_widths;
  Words positions{0, 1, 2, 3};
  for (Index k = 0; k < count; k += kBlock, positions += kBlock) {
    std::memcpy(&some_means, means + k, sizeof(Reals));
    std::memcpy(&some_widths, widths + k, sizeof(Reals));
    const Reals some = some_means + steepness * some_widths;
    std::memcpy(reach + k, &some, sizeof some);
    Reals tagged = Reals((Words(some) & ~last_bits) | positions);
    if (k + kBlock > count) tagged = positions < end ? tagged : highest;
    if (mask) {
      const auto at = [&](Index lane) { return mask[std::min(k + lane, count - 1)]; };
      tagged = Words{at(0), at(1), at(2), at(3)} != 0 ? tagged : highest;
    }
    highest = tagged > highest ? tagged : highest;
  }
  const double top = std::max(std::max(highest[0], highest[1]), std::max(highest[2], highest[3]));
  return Index(std::min(bits_of(top) & last_bits, end - 1));
}

// Calls visit(position, some) with the upper halves of `size` doubles, two to a word, in some fixed order.
template <class Visit>
EIGEN_ALWAYS_INLINE void for_upper_halves(const double* numbers, Index size, Visit&& visit) noexcept {
  Index j = 0;
  for (Words a, b; j + 2 * kBlock <= size; j += 2 * kBlock) {
    std::memcpy(&a, numbers + j, sizeof a);
    std::memcpy(&b, numbers + j + kBlock, sizeof b);
    visit(j, (a & ~std::uint64_t{0xffffffff}) | b >> 32);
  }
  for (; j < size; ++j) visit(j, std::uint32_t(bits_of(numbers[j]) >> 32));
}

// Keeps four bytes of each number, and says whether the numbers still have them.
inline void copy_halves(const float* numbers, Index size, float* copy) noexcept {
  std::copy_n(numbers, size, copy);
}
inline bool has_halves(const float* numbers, Index size, const float* copy) noexcept {
  return std::memcmp(numbers, copy, size * sizeof(float)) == 0;
}
inline void copy_halves(const double* numbers, Index size, float* copy) noexcept {
  for_upper_halves(numbers, size,
                   [&](Index j, const auto& halves) { std::memcpy(copy + j, &halves, sizeof halves); });
}
[[gnu::flatten]] inline bool has_halves(const double* numbers, Index size, const float* copy) noexcept {
  Words differences{};
  for_upper_halves(numbers, size, [&](Index j, const auto& halves) {
    std::decay_t<decltype(halves)> kept;
    std::memcpy(&kept, copy + j, sizeof kept);
    differences |= halves ^ kept;
  });
  return (differences[0] | differences[1] | differences[2] | differences[3]) == 0;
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
