// The watch of common/surprise.hpp, on the coefficients of one ellipsoid.
#pragma once

#include <vector>

#include "glb_fast/common/surprise.hpp"
#include "glb_fast/dense/columns.hpp"
#include "glb_fast/dense/layout.hpp"

namespace glb_fast::detail {

// Features in standard units: z = (x − shift·(the constant feature))/unit. Without a constant feature they
// are taken from 0.
class StandardUnits {
 public:
  explicit StandardUnits(const Layout& layout)
      : shifts_(padded_zeros(layout.width())), factors_(shifts_), width_(layout.width()) {}

  // `origin` has been taken from the features already. Differences of rows have no `level`.
  void follow(const Layout& layout, const Columns& columns, const Vector& origin, bool level) noexcept {
    constant_ = layout.intercept ? layout.slopes() : -1;
    double size = 1;
    for (Index j = 0; level && constant_ < 0 && j < columns.size(); ++j) {
      if (!columns[j].scale.is_constant() || std::abs(columns[j].scale.centre) < kLeast) continue;
      constant_ = j;
      size = columns[j].scale.centre;
    }
    factors_.head(width_).setOnes();
    for (Index j = 0; j < columns.size(); ++j) {
      const double centre = level ? columns[j].scale.centre - origin[j] : 0;
      const bool shifted = constant_ >= 0 && j != constant_;
      const double unit = std::sqrt(square(columns[j].scale.spread) + (shifted ? 0 : square(centre)));
      shifts_[j] = shifted ? centre / size : 0;
      factors_[j] = unit >= kLeast ? 1 / unit : 0;
    }
  }

  // Of each block of coefficients, or −1.
  Index constant() const noexcept { return constant_; }

  void standardise(const Vector& x, Index blocks, Vector& z) const noexcept {
    for (Index first = 0; first < blocks * width_; first += width_) {
      const double constant = constant_ < 0 ? 0 : x[first + constant_];
      Index j = 0;
      for (; blocks == 1 && j < width_; j += kBlock)
        block_at(&z[j]) = (block_at(&x[j]) - constant * block_at(&shifts_[j])) * block_at(&factors_[j]);
      for (; j < width_; ++j) z[first + j] = (x[first + j] - constant * shifts_[j]) * factors_[j];
    }
  }

  // Writes the change in θ that raises one standard coefficient by 1, and leaves the others.
  void direction(Index coefficient, Vector& out) const noexcept {
    const Index j = coefficient % width_;
    out.setZero();
    if (constant_ >= 0) out[coefficient - j + constant_] = -shifts_[j] * factors_[j];
    out[coefficient] = factors_[j];
  }

 private:
  static constexpr double kLeast = 1 / limits::kMagnitude;

  Vector shifts_, factors_;
  Index width_;
  Index constant_ = -1;
};

class Watch {
 public:
  explicit Watch(Index coefficients)
      : blocks_(padded(coefficients) / kBlock), threshold_(surprise_among(coefficients)) {
    clear();
  }

  void clear() noexcept {
    const Block zero = Block::Zero();
    std::fill(blocks_.begin(), blocks_.end(), Watched{{zero, zero}, {zero, zero}});
  }

  // Returns whether any coefficient is surprised.
  bool observe(const Vector& z, const LogitStep& step, const Noise& noise, double discount) noexcept {
    const double pooled = noise.variance();
    const double size2 = noise.size2();
    const double per_size = noise.is_estimated ? 1 / std::sqrt(size2) : 1;
    Block most = Block::Zero();
    for (std::size_t n = 0; n < blocks_.size(); ++n) {
      const Block some = within(limits::kMagnitude, block_at(&z[n * kBlock]));
      Block own = Block::Ones();
      if (noise.is_estimated) {
        blocks_[n].noise.observe(some, step, discount);
        own = blocks_[n].noise.variance(pooled, size2);
      }
      blocks_[n].surprise.observe(some, step, own, per_size);
      most = most.max(blocks_[n].surprise.excess(threshold_));
    }
    return most.maxCoeff() > 0;
  }

  // After a surprise: calls reopen(coefficient, its sum of errors) for each whose errors lean one way, and
  // clears their sums.
  template <class Reopen>
  [[gnu::noinline]] void take_suspects(Reopen&& reopen) noexcept {
    for (Index j = 0; j < Index(blocks_.size()) * kBlock; ++j) {
      if (!((*this)[j].excess(practical::kLean) > 0)) continue;
      reopen(j, std::exchange(blocks_[j / kBlock].surprise.sum[j % kBlock], 0));
    }
  }

  Surprise<double> operator[](Index j) const noexcept {
    const Surprise<Block>& some = blocks_[j / kBlock].surprise;
    return {some.sum[j % kBlock], some.variance[j % kBlock]};
  }
  void forget_errors() noexcept {
    for (Watched& some : blocks_) some.surprise = {Block::Zero(), Block::Zero()};
  }

  // The noise of a row, over the pooled one. A feature that has been seen little has the most say.
  double relative_noise(const Vector& z, const Noise& noise) const noexcept {
    const double pooled = noise.variance();
    const double size2 = noise.size2();
    Block total = Block::Zero();
    Block says = Block::Zero();
    for (std::size_t n = 0; n < blocks_.size(); ++n) {
      const OwnNoise<Block>& own = blocks_[n].noise;
      const Block say = block_at(&z[n * kBlock]).square() / (own.degrees + size2 / pooled);
      total += say * own.variance(pooled, size2);
      says += say;
    }
    const double ratio = total.sum() / says.sum() / pooled;
    return std::isfinite(ratio) ? ratio : 1;
  }

  void pool_noise(const Watch& other) noexcept {
    for (std::size_t n = 0; n < blocks_.size(); ++n) {
      blocks_[n].noise.squares += other.blocks_[n].noise.squares;
      blocks_[n].noise.degrees += other.blocks_[n].noise.degrees;
    }
  }

  // The noises of another's coefficients, which go to these places.
  void take_in(const Watch& other, const std::vector<Index>& places) noexcept {
    for (Index j = 0; j < Index(places.size()); ++j) {
      const OwnNoise<Block>& from = other.blocks_[j / kBlock].noise;
      OwnNoise<Block>& to = blocks_[places[j] / kBlock].noise;
      to.squares[places[j] % kBlock] = from.squares[j % kBlock];
      to.degrees[places[j] % kBlock] = from.degrees[j % kBlock];
    }
  }

  template <class Archive>
  void transfer(Archive& archive) {
    for (Watched& some : blocks_) {
      archive.numbers(some.surprise.sum.data(), kBlock);
      for (Block* numbers : {&some.surprise.variance, &some.noise.squares, &some.noise.degrees})
        archive.non_negatives(numbers->data(), kBlock);
    }
  }

 private:
  struct Watched {
    Surprise<Block> surprise;
    OwnNoise<Block> noise;
  };

  std::vector<Watched> blocks_;
  double threshold_;
};

}  // namespace glb_fast::detail
