// Deciding on many requests in one call.
#pragma once

#include <mutex>
#include <thread>

#include "glb_fast/bandits/scratch.hpp"

namespace glb_fast {

// One request of a batch.
template <class Input>
struct Question {
  Input input;
  Mask mask = nullptr;
  Stakes stakes = {};
};

// A scratch for each further thread of a batch. Their own random streams are left as they are.
using Helpers = std::vector<Scratch*>;

namespace detail {

// Threads take runs of requests in turn. Each request gets the random stream that a loop would have brought
// it, which skip(stream) finds without deciding. So the results are the loop's, on any number of threads.
template <class Skip, class Decide>
class SharedBatch {
 public:
  SharedBatch(Index count, Index threads, Random stream, Skip& skip, Decide& decide) noexcept
      : count_(count),
        run_(1 + count / (kRunsEach * threads)),
        stream_(stream),
        skip_(skip),
        decide_(decide) {}

  void work(Scratch& scratch) noexcept {
    scratch.parts().notice_fork();
    const Random own = scratch.parts().stream;
    for (Index first; (first = take_run(scratch)) < count_;) {
      for (Index n = first; n < std::min(first + run_, count_); ++n) {
        if (const Status status = decide_(scratch, n); !status.ok()) fail(status.in_row(n));
      }
    }
    scratch.parts().stream = own;
  }

  // Once all the work has ended.
  const Status& status() const noexcept { return status_; }
  Random stream() const noexcept { return stream_; }

 private:
  static constexpr Index kRunsEach = 16;  // so that a thread that starts late still gets its share

  Index take_run(Scratch& scratch) noexcept {
    const std::lock_guard lock(mutex_);
    if (!status_.ok()) return count_;
    const Index first = next_;
    scratch.parts().stream = stream_;
    for (; next_ < std::min(first + run_, count_); ++next_) skip_(stream_);
    return first;
  }

  void fail(const Status& status) noexcept {
    const std::lock_guard lock(mutex_);
    if (status_.ok() || status.row < status_.row) status_ = status;
  }

  const Index count_, run_;
  std::mutex mutex_;
  Index next_ = 0;
  Random stream_;  // of the next request
  Status status_;
  Skip& skip_;
  Decide& decide_;
};

// Calls decide(a scratch, n) for each request. If one is refused, the random stream is as it was.
template <class Skip, class Decide>
Status decide_many(Scratch& scratch, const Helpers& helpers, Index count, Skip&& skip,
                   Decide&& decide) noexcept {
  scratch.parts().notice_fork();
  const Random start = scratch.parts().stream;
  if (Random probe = start; helpers.empty() || count < 2 || !skip(probe)) {
    for (Index n = 0; n < count; ++n) {
      if (const Status status = decide(scratch, n); !status.ok()) {
        scratch.parts().stream = start;
        return status.in_row(n);
      }
    }
    return {};
  }

  SharedBatch<Skip, Decide> batch(count, 1 + Index(helpers.size()), start, skip, decide);
  std::vector<std::thread> threads;
  try {
    for (Scratch* helper : helpers) threads.emplace_back([&batch, helper] { batch.work(*helper); });
  } catch (const std::exception&) {
    // The threads that did start do all the work.
  }
  batch.work(scratch);
  for (std::thread& thread : threads) thread.join();
  if (batch.status().ok()) scratch.parts().stream = batch.stream();
  return batch.status();
}

}  // namespace detail
}  // namespace glb_fast
