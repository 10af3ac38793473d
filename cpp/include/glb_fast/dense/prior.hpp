// The prior's share of the metric, as a sum of terms precision·uuᵀ. Each coefficient has a term along its own
// axis. Each block of coefficients has one more along its anchor, a typical row, which holds the logit there.
//
// So the axes need only say how far the logit changes from row to row, and a column's offset does not matter.
// One term changes by one rank-one update, in O(d²).
//
// The blocks of a softmax are logits against outcome 0. So that this outcome is like any other, as under a
// Dirichlet, an exchangeable prior has each block's terms speak of its difference from the mean of the later
// ones and that 0.
#pragma once

#include "glb_fast/numerics/metric.hpp"

namespace glb_fast::detail {

struct Prior {
  // precision·I
  Prior(Index blocks, Index width, double precision)
      : precisions(Vector::Zero(blocks * width + blocks)), anchors(Matrix::Zero(width, blocks)) {
    precisions.head(size()).setConstant(precision);
  }

  Index size() const noexcept { return anchors.size(); }
  Index width() const noexcept { return anchors.rows(); }
  Index terms() const noexcept { return precisions.size(); }

  // Gives each block the terms of a prior of one block.
  void repeat(const Prior& one) noexcept {
    for (Index first = 0; first < size(); first += width())
      precisions.segment(first, width()) = one.precisions.head(width());
    precisions.tail(anchors.cols()).setConstant(one.precisions[width()]);
    anchors.colwise() = one.anchors.col(0);
  }

  // The coefficient that a term goes with: its own, or an anchor's last.
  Index coefficient(Index term) const noexcept {
    return term < size() ? term : (term - size() + 1) * width() - 1;
  }

  // How many logits a block is compared with the mean of, and the factor that this puts on its precisions.
  double later_logits(Index block) const noexcept { return double(anchors.cols() - block); }
  double factor(Index block) const noexcept { return exchangeable ? 2 / (1 + 1 / later_logits(block)) : 1; }

  // Writes a term's u.
  const Vector& direction(Index term, Vector& out) const noexcept {
    const Index block = coefficient(term) / width();
    out.setZero();
    auto own = out.segment(block * width(), width());
    if (term < size()) {
      out[term] = 1;
    } else {
      own = anchors.col(block);
    }
    if (!exchangeable) return out;
    own *= std::sqrt(factor(block));
    for (Index other = block + 1; other < anchors.cols(); ++other)
      out.segment(other * width(), width()) = -own / later_logits(block);
    return out;
  }

  // A matrix whose rows r give the prior's precision as Σrrᵀ.
  Matrix root() const {
    Matrix root(terms(), size());
    Vector u(size());
    for (Index term = 0; term < terms(); ++term)
      root.row(term) = std::sqrt(precisions[term]) * direction(term, u);
    return root;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.choice(exchangeable, true);
    archive.non_negatives(precisions.data(), terms());
    archive.numbers(anchors.data(), size());
  }

  bool exchangeable = false;
  Vector precisions;  // of the axes, then of the anchors
  Matrix anchors;     // a column for each block
};

}  // namespace glb_fast::detail
