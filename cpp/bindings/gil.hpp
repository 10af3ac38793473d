// When to let go of the GIL.
#pragma once

#include <Python.h>
#include <unistd.h>

namespace glb_fast::python {

// Holds the GIL until release(), and has it again at the end of its scope.
class Gil {
 public:
  // Costs are in multiplications, roughly. Below this, handing the GIL over takes as long as the work.
  static constexpr double kWorthReleasing = 3e5;
  static constexpr double kLong = 1e9;

  explicit Gil(double cost) {
    if (cost > kWorthReleasing) release();
  }
  Gil(const Gil&) = delete;
  ~Gil() { acquire(); }

  void release() noexcept {
    if (!state_) state_ = PyEval_SaveThread();
  }
  // For a lock: no thread may wait for one while it holds the GIL, which the lock's owner may need.
  auto releaser() noexcept {
    return [this] { release(); };
  }

  // At exit, Python ends a daemon thread that asks for the GIL by unwinding its stack, which would abort the
  // process from a destructor. Such a thread waits for the end here instead.
  void acquire() noexcept {
    if (!state_) return;
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();
    }
    state_ = nullptr;
  }

 private:
  PyThreadState* state_ = nullptr;
};

}  // namespace glb_fast::python
