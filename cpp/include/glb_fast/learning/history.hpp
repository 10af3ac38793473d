// A fingerprint of a model's first observations, by which merging can tell copies of one trained model from
// models that were trained apart. It follows from the data alone, so seeded runs stay equal to the byte.
#pragma once

#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

class History {
 public:
  void observe(Rows features, Index arm, double feedback) noexcept {
    if (distinctive()) return;
    const std::uint64_t row = scramble(features.fingerprint() + std::uint64_t(arm)) + bits_of(feedback);
    const std::uint64_t bit = std::uint64_t{1} << scramble(row) % 64;
    surprises_ += !(seen_ & bit) + (feedback != last_feedback_);
    print_ = scramble(print_ + row), seen_ |= bit, last_feedback_ = feedback;
  }

  // For a model whose observations are not at hand, such as a merged one. Its copies are still told apart
  // from other models.
  void assume(std::uint64_t print) noexcept { print_ = print, surprises_ = kEnoughSurprises; }

  std::uint64_t print() const noexcept { return print_; }
  bool distinctive() const noexcept { return surprises_ >= kEnoughSurprises; }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.word(print_), archive.word(seen_);
    archive.number(last_feedback_);
    archive.count(surprises_, kEnoughSurprises + 1);
  }

 private:
  // Shards of rare clicks may well begin with the same thousand rows, so only surprises count: a new kind of
  // row, or a change of reward. Separate data agree on this many about once in 2²⁴.
  static constexpr int kEnoughSurprises = 24;

  std::uint64_t print_ = 0;
  std::uint64_t seen_ = 0;  // a bit for each kind of row so far
  double last_feedback_ = 0;
  int surprises_ = 0;
};

}  // namespace glb_fast::detail
