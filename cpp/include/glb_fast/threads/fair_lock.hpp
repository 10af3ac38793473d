// A lock for many readers or one writer, in which neither side can starve the other: they take turns, all
// waiting readers together and then one writer (the phase-fair ticket lock of Brandenburg and Anderson 2010).
// std::shared_mutex promises no such thing, and glibc's lets a stream of readers shut a writer out.
//
// Each way in takes a `before_waiting`, which is called, perhaps more than once, if it cannot enter at once.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace glb_fast::detail {

class FairLock {
 public:
  template <class Notice>
  void begin_read(Notice&& before_waiting) noexcept {
    const Count writer = arrived_.fetch_add(kReader) & kWriterBits;
    if (writer) wait([&] { return (arrived_ & kWriterBits) != writer; }, before_waiting);
  }
  void end_read() noexcept {
    departed_ += kReader;
    wake();
  }

  // The writers' turn alone. It keeps the other writers out, and no reader waits for it.
  template <class Notice>
  void begin_turn(Notice&& before_waiting) noexcept {
    const Count ticket = tickets_++;
    wait([&] { return served_ == ticket; }, before_waiting);
  }
  void end_turn() noexcept {
    ++served_;
    wake();
  }

  // For the holder of the turn: shuts new readers out, and waits for those inside.
  template <class Notice>
  void begin_write(Notice&& before_waiting) noexcept {
    phase_ ^= kPhase;
    const Count readers = arrived_.fetch_add(kWriting | phase_);
    wait([&] { return departed_ == readers; }, before_waiting);
  }
  void end_write() noexcept {
    arrived_ &= ~kWriterBits;
    wake();
  }

 private:
  using Count = std::uint64_t;
  // The phase tells one write from the next, so a waiting reader sees that its own wait is over.
  static constexpr Count kPhase = 1;
  static constexpr Count kWriting = 2;
  static constexpr Count kWriterBits = kPhase | kWriting;
  static constexpr Count kReader = 4;
  // Most waits are for one decision or one update, which end sooner than a sleeping thread can be woken.
  static constexpr std::chrono::microseconds kSpin{20};

  template <class Ready, class Notice>
  void wait(Ready&& ready, Notice&& before_waiting) noexcept {
    if (!ready()) {
      before_waiting();
      spin_then_sleep(ready);
    }
  }

  template <class Ready>
  [[gnu::noinline]] void spin_then_sleep(Ready ready) noexcept {
    for (const auto end = std::chrono::steady_clock::now() + kSpin; std::chrono::steady_clock::now() < end;) {
      if (ready()) return;
    }
    std::unique_lock lock(sleep_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  void wake() noexcept {
    if (sleepers_ == 0) return;
    {
      const std::lock_guard between_check_and_sleep(sleep_);
    }
    changed_.notify_all();
  }

  // Readers; the low bits of the first tell of a writer
  std::atomic<Count> arrived_{0};
  std::atomic<Count> departed_{0};
  // Writers
  std::atomic<Count> tickets_{0};
  std::atomic<Count> served_{0};
  Count phase_ = 0;
  std::atomic<int> sleepers_{0};
  std::mutex sleep_;
  std::condition_variable changed_;
};

}  // namespace glb_fast::detail
