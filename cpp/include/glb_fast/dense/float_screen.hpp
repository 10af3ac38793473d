// Widths in single precision, at twice the speed, with a margin that makes them upper bounds.
//
// Let F = U·√D, u = 2⁻²⁴, and b ≥ √Σ(H⁻¹)ᵢᵢxᵢ², as a WidthBound is. Rounding the inputs and the d-term sums
// moves Fᵀx by at most (d + 4)u·‖|F|ᵀ|x|‖ ≤ (d + 4)u·Σ|xᵢ|√(H⁻¹)ᵢᵢ ≤ (d + 4)u·√d·b. Summing its squares
// adds less than that again. An overflow gives an infinity or a NaN, and neither prunes an arm.
#pragma once

#include "glb_fast/dense/kernels.hpp"
#include "glb_fast/numerics/metric.hpp"

namespace glb_fast::detail {

class FloatScreen {
 public:
  using Tile = kernels::Tile<float>;

  explicit FloatScreen(Index dim)
      : tile(dim),
        factor_(Tile::Factor::Zero(padded(dim), padded(dim))),
        ones_(Eigen::VectorXf::Ones(padded(dim))),
        margin_(2 * double(dim + 4) * 0x1p-24 * std::sqrt(double(dim))) {}

  // Whether a bound with these weights keeps every underflow below kUnderflow, or well within the margin.
  static bool suits(const Vector& weights, Index dim) noexcept {
    return weights.head(dim).minCoeff() > 1e-30 && weights.maxCoeff() < 1e30;
  }

  void prepare(const Metric& metric) noexcept {
    for (Index j = 0; j < metric.dim(); ++j) {
      const double scale = std::sqrt(metric.diagonal()[j]);
      for (Index i = 0; i <= j; i += kBlock) {
        factor_.col(j).segment<kBlock>(i) = (scale * block_at(&metric.factor()(i, j))).eval().cast<float>();
      }
    }
  }

  // Of the arms in the tile.
  Tile::Lanes widths() const noexcept { return tile.widths(factor_, ones_.data()); }

  double upper_bound(float width, double bound) const noexcept {
    return width + margin_ * bound + kUnderflow;
  }

  Tile tile;

 private:
  static constexpr double kUnderflow = 1e-15;

  Tile::Factor factor_;
  Eigen::VectorXf ones_;
  double margin_;
};

}  // namespace glb_fast::detail
