// All that a decision writes to: a random stream, buffers, and the caches of pruning. With a scratch each,
// any number of threads can decide on one const bandit.
#pragma once

#include "glb_fast/common/engine.hpp"

namespace glb_fast {

// Ranker::new_scratch makes one. It serves any bandit of the same class and sizes, one call at a time.
class Scratch {
 public:
  Scratch(std::unique_ptr<detail::AnyScratch> parts, Index arms, std::optional<std::uint64_t> seed)
      : parts_(std::move(parts)) {
    reserve(arms);
    reseed(seed);
  }

  // Makes room for calls with this many arms. More than that are refused, so that no call allocates.
  void reserve(Index arms) { parts_->reserve(arms); }
  Index capacity() const noexcept { return parts_->capacity(); }

  // Restarts the random stream; without a seed, from the operating system.
  void reseed(std::optional<std::uint64_t> seed = {}) { parts_->reseed(seed); }

  // For the library's own use.
  detail::AnyScratch& parts() noexcept { return *parts_; }
  const detail::AnyScratch& parts() const noexcept { return *parts_; }

 private:
  std::unique_ptr<detail::AnyScratch> parts_;
};

}  // namespace glb_fast
