// One bandit for many threads. Each call here gives a pointer that holds its lock for as long as it lives:
//
//   Concurrent<GLBOMD> bandit(GLBOMD(dim));
//   Scratch scratch = bandit.read()->new_scratch();     // one for each deciding thread
//   bandit.read()->select(scratch, arms, arm);
//   bandit.write()->update(x, reward);
//
// A thread must let go of one such pointer before it asks for the next.
#pragma once

#include "glb_fast/bandits/merge.hpp"
#include "glb_fast/snapshot/file.hpp"
#include "glb_fast/threads/fair_lock.hpp"

namespace glb_fast {
namespace detail {

struct Unnoticed {
  void operator()() const noexcept {}
};

template <void (FairLock::*... kEnds)() noexcept>
struct Unlock {
  FairLock* lock;
  void operator()(const void*) const noexcept { ((lock->*kEnds)(), ...); }
};

}  // namespace detail

template <class Bandit = Ranker>
class Concurrent {
 public:
  using Reading = std::unique_ptr<const Bandit, detail::Unlock<&detail::FairLock::end_read>>;
  using Holding = std::unique_ptr<const Bandit, detail::Unlock<&detail::FairLock::end_turn>>;
  using Writing =
      std::unique_ptr<Bandit, detail::Unlock<&detail::FairLock::end_write, &detail::FairLock::end_turn>>;

  explicit Concurrent(std::unique_ptr<Bandit> bandit) : bandit_(std::move(bandit)) {}
  explicit Concurrent(Bandit&& bandit) : Concurrent(std::make_unique<Bandit>(std::move(bandit))) {}

  // For deciding. Any number of threads read at once, and none sees half an update.
  template <class Notice = detail::Unnoticed>
  Reading read(Notice&& before_waiting = {}) const noexcept {
    lock_.begin_read(before_waiting);
    return {bandit_.get(), {&lock_}};
  }

  // For a long look, such as a snapshot. Updates wait for it, and decisions go on, which they would not
  // behind a long read() with an update waiting.
  template <class Notice = detail::Unnoticed>
  Holding hold(Notice&& before_waiting = {}) const noexcept {
    lock_.begin_turn(before_waiting);
    return {bandit_.get(), {&lock_}};
  }

  // For any change. It waits for the reads that have begun, and no later ones.
  template <class Notice = detail::Unnoticed>
  Writing write(Notice&& before_waiting = {}) noexcept {
    return upgrade(hold(before_waiting), before_waiting);
  }

  // Goes on from a hold to a change, with no other update between.
  template <class Notice = detail::Unnoticed>
  Writing upgrade(Holding held, Notice&& before_waiting = {}) noexcept {
    lock_.begin_write(before_waiting);
    held.release();
    return {bandit_.get(), {&lock_}};
  }

  void save(const std::string& path) const {
    save_from([&] { return hold(); }, path);
  }

 private:
  std::unique_ptr<Bandit> bandit_;
  mutable detail::FairLock lock_;
};

// Returns use(the bandits, the base or null), while they are all held.
template <class Bandit, class Use>
auto hold_all(const std::vector<const Concurrent<Bandit>*>& bandits, const Concurrent<Bandit>* base,
              Use&& use) {
  // Each once, and in the order of their addresses, so that two such calls cannot wait for each other.
  std::map<const Concurrent<Bandit>*, typename Concurrent<Bandit>::Holding> held;
  for (const auto* bandit : bandits) held[bandit];
  if (base) held[base];
  for (auto& [bandit, holding] : held) holding = bandit->hold();
  std::vector<const Ranker*> plain;
  for (const auto* bandit : bandits) plain.push_back(held[bandit].get());
  return use(plain, base ? held[base].get() : nullptr);
}

}  // namespace glb_fast
