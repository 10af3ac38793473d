// A fingerprint of a model's first observations, by which merging can tell copies of one trained model from
// models that were trained apart. It follows from the data alone, so seeded runs stay equal to the byte.
#pragma once

#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

class History {
 public:
  void observe(Rows features, Index arm, double feedback) noexcept {
    if (!distinctive()) observe(features.fingerprint(), arm, feedback);
  }
  void observe(std::uint64_t features, Index arm, double feedback) noexcept {
    if (distinctive()) return;
    const std::uint64_t row = scramble(features + std::uint64_t(arm)) + bits_of(feedback);
    const std::uint64_t bit = std::uint64_t{1} << scramble(row) % 64;
    new_rows_ += !(seen_ & bit);
    changes_ += feedback != last_feedback_;
    print_ = scramble(print_ + row);
    seen_ |= bit;
    last_feedback_ = feedback;
  }

  // For a model whose observations are not at hand, such as a merged one. Its copies are still told apart
  // from other models.
  void assume(std::uint64_t print) noexcept {
    print_ = print;
    changes_ = kEnoughSurprises;
  }

  std::uint64_t print() const noexcept { return print_; }
  bool distinctive() const noexcept {
    return new_rows_ + changes_ >= kEnoughSurprises && changes_ >= kEnoughChanges;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.word(print_);
    archive.word(seen_);
    archive.number(last_feedback_);
    archive.count(new_rows_, 64);
    archive.count(changes_, kEnoughSurprises);
  }

 private:
  // Shards of rare clicks may well begin with the same thousand rows, so only surprises count: a new kind of
  // row, or a change of reward. Workers with one seed also play the same new rows until their rewards differ.
  static constexpr int kEnoughSurprises = 24;
  static constexpr int kEnoughChanges = 8;

  std::uint64_t print_ = 0;
  std::uint64_t seen_ = 0;  // a bit for each kind of row so far
  double last_feedback_ = 0;
  int new_rows_ = 0;
  int changes_ = 0;
};

}  // namespace glb_fast::detail
