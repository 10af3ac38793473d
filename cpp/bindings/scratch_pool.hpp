// Gives each of the calls that overlap a scratch. The GIL guards it.
#pragma once

#include <list>
#include <utility>

#include "glb_fast/glb_fast.hpp"

namespace glb_fast::python {

class ScratchPool {
 public:
  explicit ScratchPool(Scratch& own) : own_(own) {}

  // A call that overlaps no other gets the bandit's own scratch, so that seeded runs repeat.
  class Lease {
   public:
    explicit Lease(ScratchPool& pool) : pool_(pool), has_own_(!std::exchange(pool.own_taken_, true)) {
      if (has_own_) return;
      if (pool.spares_.empty()) pool.spares_.emplace_back();
      spare_.splice(spare_.end(), pool.spares_, pool.spares_.begin());
    }
    Lease(const Lease&) = delete;
    ~Lease() {
      if (has_own_) pool_.own_taken_ = false;
      pool_.spares_.splice(pool_.spares_.begin(), spare_);
    }

    // Under the bandit's lock. Needs no GIL.
    Scratch& scratch(const Ranker& bandit, Index arms) {
      Scratch& scratch = has_own_ ? pool_.own_ : spare_.front() ? *spare_.front() : make_spare(bandit);
      if (arms > scratch.capacity()) grow(scratch, arms);
      return scratch;
    }

   private:
    // By a share at least, so that a catalogue that gains an arm at a time seldom needs more.
    [[gnu::noinline]] static void grow(Scratch& scratch, Index arms) {
      scratch.reserve(std::max(arms, std::min(scratch.capacity() * 5 / 4, limits::kArmsPerCall)));
    }

    [[gnu::noinline]] Scratch& make_spare(const Ranker& bandit) {
      return spare_.front().emplace(bandit.new_scratch());
    }

    ScratchPool& pool_;
    bool has_own_;
    std::list<std::optional<Scratch>> spare_;
  };

  // So that a forked process that reseeds repeats none of its parent's streams.
  void drop_spares() noexcept { spares_.clear(); }

 private:
  Scratch& own_;
  bool own_taken_ = false;
  std::list<std::optional<Scratch>> spares_;  // a list, since handing a node back cannot fail
};

}  // namespace glb_fast::python
