// Watches whether the landmarks still cover the contexts that come, and says which one to give up if not.
#pragma once

#include "glb_fast/features/landmarks/feature_map.hpp"

namespace glb_fast::detail {

class Coverage {
 public:
  explicit Coverage(Index landmarks) : uses_(Vector::Zero(landmarks)) {}

  // A context that comes as the landmarks did is as well explained as each of them is by the others. So about
  // a tenth of such contexts are far. Returns whether the landmarks are in sight of one another.
  bool calibrate(const FeatureMap& map, Vector& buffer) noexcept {
    constexpr double kLeastFar = 0.05;
    constexpr double kOutOfSight = 0.9;
    const Index count = map.size();
    for (Index j = 0; j < count; ++j) buffer[j] = map.isolation(j);
    std::sort(buffer.data(), buffer.data() + count);
    far_ = std::clamp(buffer[count * 9 / 10], kLeastFar, kOutOfSight);
    replaced_ = 0;
    return buffer[count / 2] < kOutOfSight;
  }
  bool needs_calibrating() const noexcept { return replaced_ >= uses_.size(); }

  // How much less of a context is explained than of a usual one, from 0 to 1.
  double strangeness(const Sighting& seen) const noexcept {
    return std::max(0.0, seen.unexplained - far_) / (1 - far_);
  }

  // Counts a context, and forgets those from over about `memory` rounds ago. Returns the landmark that it
  // should replace, or −1.
  Index observe(const Sighting& seen, double memory) noexcept {
    constexpr double kToleratedShare = 0.25;
    constexpr double kLeastEvidence = 8;  // which a tenth hardly reaches by chance
    Index nearest, idlest;
    const double closest = seen.closeness.maxCoeff(&nearest);
    uses_ *= 1 - 1 / memory;
    uses_[nearest] += closest;
    // Page's cumulative sum, so that far contexts count only while they are many.
    const bool is_far = seen.unexplained > far_;
    excess_ = std::max(0.0, excess_ + is_far - kToleratedShare);
    // To outweigh the idlest landmark's uses takes longer the more has been learned. So a burst of strange
    // contexts costs an old model little.
    if (!is_far || excess_ < kLeastEvidence + uses_.minCoeff(&idlest)) return -1;
    uses_[idlest] = excess_;
    excess_ = kLeastEvidence;
    ++replaced_;
    return idlest;
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.non_negatives(uses_.data(), uses_.size());
    archive.non_negative(excess_);
    archive.non_negative(far_);
    archive.expect(far_ < 1);
    archive.count(replaced_, uses_.size());
  }

 private:
  Vector uses_;  // for each landmark, a fading sum of its closeness to the contexts that it was nearest to
  double far_ = 0;
  double excess_ = 0;
  Index replaced_ = 0;  // since calibrating
};

}  // namespace glb_fast::detail
