// Sums over rows of bytes, in integers. Eigen has no such products, so AVX2 has its own code.
#pragma once

#include <cstdint>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "glb_fast/numerics/byte_rows.hpp"

namespace glb_fast::detail::kernels {

// A number for each of a few rows.
using RowLanes = Eigen::Array<float, 8, 1>;
inline constexpr int kRowLanes = RowLanes::SizeAtCompileTime;

// For each of kRowLanes rows q = row_at(lane) of `size` bytes: Σ qⱼ·factorⱼ, or with kSquares Σ
// (qⱼ·factorⱼ)². The caller keeps the sums within 31 bits, and a product that is squared within 15.
#ifdef __AVX2__

template <bool kSquares, class RowAt>
EIGEN_ALWAYS_INLINE RowLanes sum_bytes(const RowAt& row_at, Index size,
                                       const std::int16_t* factors) noexcept {
  using Sums [[gnu::vector_size(32)]] = std::int32_t;  // as __m256i, GCC would copy each in every step
  Sums sums[kRowLanes] = {};
  for (Index j = 0; j < size; j += ByteRows::kChunk) {
    const __m256i factor = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(factors + j));
#pragma GCC unroll 8
    for (int r = 0; r < kRowLanes; ++r) {
      __m256i q = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(row_at(r) + j)));
      if constexpr (kSquares) q = _mm256_mullo_epi16(q, factor);
      sums[r] += Sums(_mm256_madd_epi16(q, kSquares ? q : factor));
    }
  }
  // Each step halves the lanes of a row, and doubles the rows of a register.
  const auto pair_up = [](auto a, auto b) {
    return _mm256_add_epi32(_mm256_unpacklo_epi32(__m256i(a), __m256i(b)),
                            _mm256_unpackhi_epi32(__m256i(a), __m256i(b)));
  };
  const __m256i low = pair_up(pair_up(sums[0], sums[2]), pair_up(sums[1], sums[3]));
  const __m256i high = pair_up(pair_up(sums[4], sums[6]), pair_up(sums[5], sums[7]));
  const __m256i all = _mm256_add_epi32(_mm256_permute2x128_si256(low, high, 0x20),
                                       _mm256_permute2x128_si256(low, high, 0x31));
  RowLanes lanes;
  _mm256_storeu_ps(lanes.data(), _mm256_cvtepi32_ps(all));
  return lanes;
}

// Eigen's own is an approximation.
EIGEN_ALWAYS_INLINE RowLanes root(RowLanes lanes) noexcept {
  _mm256_storeu_ps(lanes.data(), _mm256_sqrt_ps(_mm256_loadu_ps(lanes.data())));
  return lanes;
}

// Each float's bits, read as an integer.
EIGEN_ALWAYS_INLINE RowLanes bits_as_numbers(RowLanes lanes) noexcept {
  _mm256_storeu_ps(lanes.data(), _mm256_cvtepi32_ps(_mm256_castps_si256(_mm256_loadu_ps(lanes.data()))));
  return lanes;
}

// A bit for each of the lanes that is not below `least`.
EIGEN_ALWAYS_INLINE std::uint32_t lanes_reaching(const RowLanes& lanes, float least) noexcept {
  return _mm256_movemask_ps(_mm256_cmp_ps(_mm256_loadu_ps(lanes.data()), _mm256_set1_ps(least), _CMP_NLT_UQ));
}

#else

template <bool kSquares, class RowAt>
EIGEN_ALWAYS_INLINE RowLanes sum_bytes(const RowAt& row_at, Index size,
                                       const std::int16_t* factors) noexcept {
  std::int32_t sums[kRowLanes] = {};
  for (int r = 0; r < kRowLanes; ++r) {
    for (Index j = 0; j < size; ++j) {
      const auto q = std::int16_t(kSquares ? row_at(r)[j] * factors[j] : row_at(r)[j]);
      sums[r] += q * (kSquares ? q : factors[j]);
    }
  }
  return Eigen::Array<std::int32_t, kRowLanes, 1>::Map(sums).cast<float>();
}

EIGEN_ALWAYS_INLINE RowLanes root(RowLanes lanes) noexcept {
  for (float& lane : lanes) lane = std::sqrt(lane);
  return lanes;
}

EIGEN_ALWAYS_INLINE RowLanes bits_as_numbers(RowLanes lanes) noexcept {
  Eigen::Array<std::int32_t, kRowLanes, 1> bits;
  std::memcpy(bits.data(), lanes.data(), sizeof bits);
  return bits.cast<float>();
}

EIGEN_ALWAYS_INLINE std::uint32_t lanes_reaching(const RowLanes& lanes, float least) noexcept {
  std::uint32_t bits = 0;
  for (int lane = 0; lane < kRowLanes; ++lane) bits |= std::uint32_t(!(lanes[lane] < least)) << lane;
  return bits;
}

#endif

}  // namespace glb_fast::detail::kernels
