// The three ways to an arm's width under one ellipsoid, from the cheapest to the exact one.
#pragma once

#include "glb_fast/common/contenders.hpp"
#include "glb_fast/common/neglect.hpp"
#include "glb_fast/dense/float_screen.hpp"
#include "glb_fast/dense/width_bound.hpp"

namespace glb_fast::detail {

// An arm's score is xᵀθ + radius·(its width under the metric, stretched by the neglect).
struct ScoreRule {
  const Vector& theta;
  const Metric& metric;
  double radius;
  Neglect neglect;
};

struct WidthTools {
  using Tile = kernels::Tile<double>;

  explicit WidthTools(Index dim) : bound(dim), screen(dim), tile(dim) {}

  // Of up to a tile of these rows. Every score's width comes from here, so equal arms tie.
  Tile::Lanes exact(const Metric& metric, Rows rows, const Index* chosen, Index count) noexcept {
    rows.visit([&](const auto* data) { tile.load(data, chosen, count); });
    computed += count;
    return tile.widths(metric.factor(), metric.diagonal().data()).unaryExpr(&coarsened);
  }

  // The same in single precision, after screen.prepare().
  FloatScreen::Tile::Lanes rough(Rows rows, const Index* chosen, Index count) noexcept {
    rows.visit([&](const auto* data) { screen.tile.load(data, chosen, count); });
    computed += count;
    return screen.widths();
  }

  WidthBound bound;
  FloatScreen screen;
  Tile tile;
  std::int64_t computed = 0;  // widths in either precision, over all calls

 private:
  // Rounds away the last 8 bits. Then a fresh learner sees arms of one length as tied, and does not always
  // play the one with the largest rounding error.
  static double coarsened(double width) noexcept {
    const std::uint64_t bits = (bits_of(width) + 0x80) & ~std::uint64_t{0xff};
    std::memcpy(&width, &bits, sizeof bits);
    return width;
  }
};

}  // namespace glb_fast::detail
