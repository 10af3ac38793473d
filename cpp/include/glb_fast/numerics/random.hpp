// A learner's random stream: SplitMix64, whose whole state is one word of a snapshot.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <random>

#include "glb_fast/limits.hpp"

namespace glb_fast::detail {

// 2⁶⁴ over the golden ratio: its multiples spread evenly over all words.
inline constexpr std::uint64_t kGoldenWord = 0x9e3779b97f4a7c15;

inline std::uint64_t scramble(std::uint64_t word) noexcept {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

inline std::uint64_t bits_of(double value) noexcept {
  std::uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

class Random {
 public:
  explicit Random(std::uint64_t seed = 0) noexcept : state_(scramble(seed)) {}

  // Without a seed, from the operating system.
  static Random from(std::optional<std::uint64_t> seed) {
    if (seed) return Random(*seed);
    std::random_device entropy;
    return Random(std::uint64_t{entropy()} << 32 | entropy());
  }

  std::uint64_t word() noexcept { return scramble(state_ += kGoldenWord); }

  // Strictly between 0 and 1.
  double uniform() noexcept { return (double(std::int64_t(word() >> 12)) + 0.5) * 0x1p-52; }

  double exponential() noexcept { return -std::log(uniform()); }

  // Marsaglia's polar method.
  double normal() noexcept {
    for (;;) {
      const double u = 2 * uniform() - 1;
      const double v = 2 * uniform() - 1;
      const double norm2 = u * u + v * v;
      if (norm2 < 1) return u * std::sqrt(-2 * std::log(norm2) / norm2);
    }
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.word(state_);
  }

 private:
  std::uint64_t state_;
};

// A word that is new in each forked process.
inline std::uint64_t fork_salt() noexcept {
  static std::atomic<std::uint64_t> salt{0};
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
    const auto now = std::uint64_t(std::chrono::steady_clock::now().time_since_epoch().count());
    salt = scramble(scramble(salt + now) + std::uint64_t(getpid()));
  });
  return salt.load(std::memory_order_relaxed);
}

// The z with P(|N(0, 1)| > z) = level, by bisection.
inline double normal_radius(double level) noexcept {
  double low = 0;
  double high = 40;
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::sqrt(2.0)) > level ? low : high) = middle;
  }
  return high;
}

}  // namespace glb_fast::detail
