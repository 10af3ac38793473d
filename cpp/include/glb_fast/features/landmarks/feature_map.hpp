// Features under which a linear model is a Gaussian process, as far as a few landmark contexts can describe
// one (the Nyström method):
//
//   φ(x) = A·k(x)      kⱼ(x) = exp(−|z(x) − z(landmark j)|²/s)      A·K·Aᵀ = I
//
// Here z standardises a context, and K is the landmarks' own kernel matrix. Each landmark adds one row to A,
// by Gram–Schmidt, and leaves the earlier features as they were.
#pragma once

#include "glb_fast/features/landmarks/context_units.hpp"
#include "glb_fast/identity.hpp"

namespace glb_fast::detail {

// One context as the landmarks see it. It is remembered, since an update often follows its own decision.
struct Sighting {
  Sighting(Index dim, Index landmarks)
      : context(Vector::Zero(landmarks > 0 ? dim : 0)),
        z(padded_zeros(context.size())),
        closeness(Vector::Zero(landmarks)),
        features(closeness),
        direction(closeness) {}

  Vector context, z;
  Vector closeness, features;  // k and φ
  double unexplained = 0;      // 1 − |φ|²: the share of its variance that the features miss
  std::uint64_t map = 0;       // the identity of what it was found under
  Vector direction;            // a buffer, among the features
};

class FeatureMap {
 public:
  FeatureMap(Index dim, Index capacity)
      : units_(capacity > 0 ? dim : 0),
        contexts_(Matrix::Zero(dim, capacity)),
        points_(Matrix::Zero(padded(dim), capacity)),
        whitening_(Matrix::Zero(capacity, capacity)) {}

  Index size() const noexcept { return size_; }
  Index capacity() const noexcept { return contexts_.cols(); }
  bool is_full() const noexcept { return size_ == capacity(); }
  Rows context(Index j) const noexcept { return {&contexts_(0, j), 1, contexts_.rows()}; }

  // A fingerprint of the landmarks as they were first collected.
  std::uint64_t lineage() const noexcept { return lineage_; }

  [[gnu::noinline]] void sight(Rows context, Sighting& seen) const noexcept {
    constexpr double kFarthest = 200;  // keeps products of closenesses clear of the slow subnormal numbers
    if (seen.map == identity_.number() && equals(context, seen.context.data())) return;
    units_.standardise(context, seen.z);
    auto closeness = seen.closeness.head(size_);
    for (Index j = 0; j < size_; ++j) closeness[j] = (points_.col(j) - seen.z).squaredNorm();
    closeness = (-(closeness.array() / bandwidth2_).min(kFarthest)).exp();
    seen.features.noalias() = whitening_.leftCols(size_) * closeness;
    seen.unexplained = std::max(0.0, 1 - seen.features.squaredNorm());
    context.copy_to(seen.context.data());
    seen.map = identity_.number();
  }

  // The landmark that is this very context, or size().
  Index find(Rows context) const noexcept {
    Index j = 0;
    while (j < size_ && !equals(context, &contexts_(0, j))) ++j;
    return j;
  }

  // For every context that is learned from.
  void meet(Rows context, Sighting& work) noexcept {
    if (units_.meet(context, work.z)) identity_ = {};
  }

  // The new landmark gets the first feature that is free.
  void add(Rows context, Sighting& work) noexcept {
    context.copy_to(&contexts_(0, size_));
    lineage_ = scramble(lineage_ + context.fingerprint() + 1);
    extend(work);
  }

  // Takes the units from the landmarks, and s as half the median squared distance between them. Every
  // feature changes.
  void remeasure(Sighting& work) noexcept {
    const Index count = size_;
    units_.measure(contexts_.leftCols(count));
    for (Index j = 0; j < count; ++j) {
      units_.standardise(context(j), work.z);
      points_.col(j) = work.z;
    }
    double* const distances2 = whitening_.data();
    Index pairs = 0;
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < j; ++i) distances2[pairs++] = (points_.col(i) - points_.col(j)).squaredNorm();
    }
    std::nth_element(distances2, distances2 + pairs / 2, distances2 + pairs);
    bandwidth2_ = pairs > 0 && distances2[pairs / 2] / 2 > 0 ? distances2[pairs / 2] / 2 : 1;
    whitening_.setZero();
    for (size_ = 0; size_ < count;) extend(work);
  }

  // Puts a context in the place of landmark j. The features keep their meaning, but for the one along
  // work.direction: a unit vector, which stood for what landmark j alone could describe.
  void replace(Index j, Rows context, Sighting& work) noexcept {
    work.direction = whitening_.col(j);
    work.direction.normalize();  // normalized() would allocate
    for (auto column : whitening_.colwise()) column -= work.direction.dot(column) * work.direction;
    whitening_.col(j).setZero();
    context.copy_to(&contexts_(0, j));
    orthogonalise(j, work);
  }

  // The share of landmark j's variance that the others leave unexplained: 1/(K⁻¹)ⱼⱼ.
  double isolation(Index j) const noexcept { return 1 / whitening_.col(j).squaredNorm(); }

  bool has_landmarks_of(const FeatureMap& other) const noexcept {
    return contexts_ == other.contexts_ && bandwidth2_ == other.bandwidth2_;
  }

  // Orthonormal columns that span the features whose meaning `later` has changed, by replacing landmarks or
  // by new units.
  Matrix freed_by(const FeatureMap& later) const {
    Matrix freed(capacity(), size_);
    Index count = 0;
    for (Index j = 0; j < size_; ++j) {
      if (bandwidth2_ == later.bandwidth2_ && contexts_.col(j) == later.contexts_.col(j)) continue;
      auto direction = freed.col(count) = whitening_.col(j);
      for (Index i = 0; i < count; ++i) direction -= freed.col(i).dot(direction) * freed.col(i);
      direction.normalize();
      ++count;
    }
    return freed.leftCols(count);
  }

  // T such that coefficients Tθ here give what θ gives under `other`, at each of these landmarks.
  Matrix translation_from(const FeatureMap& other) const {
    Sighting seen(contexts_.rows(), capacity());
    Matrix theirs(size_, capacity());
    for (Index j = 0; j < size_; ++j) {
      other.sight(context(j), seen);
      theirs.row(j) = seen.features;
    }
    return whitening_.leftCols(size_) * theirs;
  }

  // The units are transferred apart.
  ContextUnits& units() noexcept { return units_; }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.count(size_, capacity());
    archive.positives(&bandwidth2_, 1);
    archive.word(lineage_);
    for (Index j = 0; j < size_; ++j) {
      archive.numbers(&contexts_(0, j), contexts_.rows());
      archive.numbers(&points_(0, j), contexts_.rows());
      archive.numbers(&whitening_(0, j), size_);
    }
  }

 private:
  static constexpr double kJitter = 1e-6;  // on K's diagonal, for landmarks that nearly coincide

  static bool equals(Rows context, const double* numbers) noexcept {
    return context.visit([&](const auto* data) { return std::equal(data, data + context.dim(), numbers); });
  }

  void extend(Sighting& work) noexcept {
    work.direction.setUnit(size_++);
    orthogonalise(size_ - 1, work);
  }

  // Gives landmark j, which A does not use yet, the feature along work.direction.
  void orthogonalise(Index j, Sighting& work) noexcept {
    work.map = 0;
    sight(context(j), work);
    points_.col(j) = work.z;
    const double scale = 1 / std::sqrt(work.unexplained + kJitter);
    for (Index i = 0; i < size_; ++i)
      whitening_.col(i) += scale * (double(i == j) - whitening_.col(i).dot(work.features)) * work.direction;
    identity_ = {};
  }

  ContextUnits units_;
  Matrix contexts_, points_;  // a column for each landmark: as it came, and standardised
  Matrix whitening_;          // A
  Index size_ = 0;
  double bandwidth2_ = 1;  // s
  std::uint64_t lineage_ = 0;
  Identity identity_;
};

}  // namespace glb_fast::detail
