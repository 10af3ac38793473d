// The metric H of an ellipsoid, held as factors of its inverse: H⁻¹ = U·D·Uᵀ, with U unit upper
// triangular and D diagonal and positive.
//
// A Sherman–Morrison update on the factors (Bierman's form) costs O(d²) as it does on H⁻¹ itself, but
// cannot lose positive definiteness, touches half the memory, and leaves a square root at hand for
// widths and draws.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "glb_fast/numerics/random.hpp"
#include "glb_fast/numerics/vectors.hpp"

namespace glb_fast::detail {

// One vector x as a metric sees it.
struct Probe {
  explicit Probe(Index dim) : whitened(padded_zeros(dim)), solved(padded_zeros(dim)) {}

  Vector whitened;      // Uᵀx
  Vector solved;        // H⁻¹x, after Metric::solve or Metric::add
  double variance = 0;  // xᵀH⁻¹x
  Index start = 0;      // x is zero before this block, and so is Uᵀx
};

class Metric {
 public:
  // H = I
  explicit Metric(Index dim)
      : dim_(dim), factor_(Matrix::Identity(padded(dim), padded(dim))), diagonal_(padded_zeros(dim)) {
    diagonal_.head(dim).setOnes();
  }

  Index dim() const noexcept { return dim_; }
  const Matrix& factor() const noexcept { return factor_; }
  const Vector& diagonal() const noexcept { return diagonal_; }

  // Between any two moments, no variance has grown by more than exp(the change in this).
  double log_growth() const noexcept { return log_growth_; }
  double widening_since(double log_growth) const noexcept {
    return log_growth == log_growth_ ? 1 : std::exp((log_growth_ - log_growth) / 2);
  }
  // Roughly the sum of the gains in ln det H.
  double information() const noexcept { return information_; }

  // Returns xᵀH⁻¹x.
  [[gnu::flatten]] double measure(const Vector& x, Probe& probe) const noexcept {
    const Index size = diagonal_.size();
    const double* const factor = factor_.data();
    Index start = 0;
    for (; start < size && (block_at(&x[start]) == 0).all(); start += kBlock) {
      block_at(&probe.whitened[start]).setZero();
    }
    // Against the direction of add(), so that each begins on what the other left of a large U in the cache.
    for (Index j = size - kBlock; j >= start; j -= kBlock) {
      Block sums[kBlock] = {Block::Zero(), Block::Zero(), Block::Zero(), Block::Zero()};
      for (Index i = start; i <= j; i += kBlock) {
        for (int c = 0; c < kBlock; ++c) sums[c] += block_at(factor + (j + c) * size + i) * block_at(&x[i]);
      }
      block_at(&probe.whitened[j]) = sum_each(sums);
    }
    // A loop of its own, since a sum in the order above would round differently from released results.
    Block variance = Block::Zero();
    for (Index j = start; j < size; j += kBlock) {
      const Block whitened = block_at(&probe.whitened[j]);
      variance += block_at(&diagonal_[j]) * whitened * whitened;
    }
    probe.start = start;
    return probe.variance = variance.sum();
  }

  // Finds H⁻¹x for a measured x.
  void solve(Probe& probe) const noexcept {
    multiply([&](Index j) { return diagonal_[j] * probe.whitened[j]; }, probe.solved);
  }

  // out = Hx
  void apply(const Vector& x, Vector& out) const noexcept {
    out = x;
    divide_by_factor(out);
    for (Index j = 0; j < dim_; ++j) out[j] = out[j] / diagonal_[j] - factor_.col(j).head(j).dot(out.head(j));
  }

  // √(xᵀHx), which uses up x.
  double length(Vector& x) const noexcept {
    divide_by_factor(x);
    return std::sqrt((x.head(dim_).array().square() / diagonal_.head(dim_).array()).sum());
  }

  // A draw from N(0, H⁻¹).
  void draw(Random& random, Vector& out) const noexcept {
    multiply([&](Index j) { return j < dim_ ? std::sqrt(diagonal_[j]) * random.normal() : 0.0; }, out);
  }

  // H += weight·xxᵀ for a measured x, which also finds H⁻¹x under the old H. A negative weight needs
  // 1 + weight·variance > 0.
  void add(Probe& probe, double weight) noexcept {
    double* solved = probe.solved.data();
    probe.solved.setZero();
    // 1 + weight·(the variance in the columns so far)
    double gain = 1;
    double inverse_gain = 1;
    for (Index j = probe.start; j < diagonal_.size(); j += kBlock) {
      double scaled[kBlock] = {};
      double shear[kBlock] = {};
      for (int c = 0; c < kBlock && j + c < dim_; ++c) {
        const double whitened = probe.whitened[j + c];
        const double previous_gain = gain;
        scaled[c] = diagonal_[j + c] * whitened;
        shear[c] = -weight * whitened * inverse_gain;
        gain += weight * (scaled[c] * whitened);
        inverse_gain = 1 / gain;
        diagonal_[j + c] *= previous_gain * inverse_gain;
      }
      double* const columns = &factor_(0, j);
      const Index stride = factor_.rows();
      for (Index i = 0; i <= j; i += kBlock) {
        Block sum = block_at(solved + i);
        for (int c = 0; c < kBlock; ++c) {
          const Block old = block_at(columns + c * stride + i);
          block_at(columns + c * stride + i) = old + shear[c] * sum;
          sum += scaled[c] * old;
        }
        block_at(solved + i) = sum;
      }
    }
    if (weight < 0) log_growth_ += std::log(inverse_gain);
    if (weight > 0) information_ += 1 - inverse_gain;
  }

  // H⁻¹ += variance·vvᵀ (Agee and Turner's form), which uses up v. It is not counted in log_growth().
  void widen(Vector& v, double variance) noexcept {
    for (Index j = dim_ - 1; j >= 0; --j) {
      const double wider = diagonal_[j] + variance * square(v[j]);
      v.head(j) -= v[j] * factor_.col(j).head(j);
      factor_.col(j).head(j) += variance * v[j] / wider * v.head(j);
      variance *= diagonal_[j] / wider;
      diagonal_[j] = wider;
    }
  }

  // These three build a metric from nothing. The first sets U = I.
  void uncouple() noexcept {
    for (Index j = 1; j < dim_; ++j) factor_.col(j).head(j).setZero();
  }

  // Gives the coordinates from `first` on a diagonal of precision(j), plus weight·aaᵀ. This is add() from a
  // diagonal H, in closed form, so the last precision may be 0. It takes O(d) if `a` is zero but for its last
  // entry.
  template <class Precision>
  void lay_block(Index first, Eigen::Ref<const Vector> a, double weight, Precision&& precision) noexcept {
    const Index size = a.size();
    auto diagonal = diagonal_.segment(first, size);
    auto factor = factor_.block(first, first, size, size);
    const bool coupled = !a.head(size - 1).isZero(0);
    auto solved = factor.col(size - 1);  // a over the precisions, until the last column's own turn
    for (Index j = 0; j < size; ++j) {
      const double own = precision(first + j);
      if (coupled) factor.col(j).head(j) = -weight * a[j] * solved.head(j);
      if (coupled && j < size - 1) solved[j] = a[j] / own;
      diagonal[j] = 1 / (own + weight * square(a[j]));
      weight *= own * diagonal[j];  // what is left of it, once this coordinate is free
    }
  }

  // Makes every earlier block of this size move by a share of what this one does.
  void pass_on_block(Index first, Index size, double share) noexcept {
    for (Index row = 0; row < first; row += size)
      factor_.block(row, first, size, size) = share * factor_.block(first, first, size, size);
  }

  // For H = I. Its coordinates at `places`, which rise, become another metric's. The rest get these
  // precisions.
  void take_in(const Metric& other, const std::vector<Index>& places, const Vector& precisions) {
    diagonal_.head(dim_) = precisions.head(dim_).cwiseInverse();
    diagonal_(places) = other.diagonal_.head(other.dim_);
    factor_(places, places) = other.factor_.topLeftCorner(other.dim_, other.dim_);
  }

  // H *= discount
  void forget(double discount) noexcept {
    diagonal_ /= discount;
    log_growth_ -= std::log(discount);
  }

  // Sets H's entry for a coordinate that no other is coupled to.
  void set_lone_precision(Index j, double precision) noexcept {
    const double change = -std::log(precision * diagonal_[j]);
    (change > 0 ? log_growth_ : information_) += std::abs(change);
    diagonal_[j] = 1 / precision;
  }

  // The diagonal of H⁻¹.
  void variances(Vector& out) const noexcept {
    out.setZero();
    for (Index j = 0; j < dim_; ++j) out.head(j + 1) += diagonal_[j] * factor_.col(j).head(j + 1).cwiseAbs2();
  }

  // A matrix whose rows r give H as Σrrᵀ, in O(d³).
  Matrix root() const {
    Matrix root = Matrix::Identity(dim_, dim_);
    factor_.topLeftCorner(dim_, dim_).triangularView<Eigen::UnitUpper>().solveInPlace(root);
    return diagonal_.head(dim_).cwiseSqrt().cwiseInverse().asDiagonal() * root;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.positives(diagonal_.data(), dim_);
    for (Index j = 1; j < dim_; ++j) archive.numbers(&factor_(0, j), j);
  }

 private:
  // x = U⁻¹x
  void divide_by_factor(Vector& x) const noexcept {
    for (Index j = dim_ - 1; j > 0; --j) x.head(j) -= x[j] * factor_.col(j).head(j);
  }

  // out = U·(entry(0), entry(1), …)
  template <class Entry>
  void multiply(Entry&& entry, Vector& out) const noexcept {
    out.setZero();
    for (Index j = 0; j < diagonal_.size(); j += kBlock) {
      double entries[kBlock];
      for (int c = 0; c < kBlock; ++c) entries[c] = entry(j + c);
      for (Index i = 0; i <= j; i += kBlock) {
        Block sum = block_at(&out[i]);
        for (int c = 0; c < kBlock; ++c) sum += entries[c] * block_at(&factor_(i, j + c));
        block_at(&out[i]) = sum;
      }
    }
  }

  Index dim_;
  Matrix factor_;    // U
  Vector diagonal_;  // D
  double log_growth_ = 0;
  double information_ = 0;
};

}  // namespace glb_fast::detail
