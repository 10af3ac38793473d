// A catalogue that one Python thread may change while others decide on it. The GIL guards it.
#pragma once

#include <memory>

namespace glb_fast::python {

// A call holds on to the state that it began with. A change is made in place, unless a call is holding that.
template <class Catalogue>
class CopyOnWrite {
 public:
  explicit CopyOnWrite(Catalogue catalogue) : state_(std::make_shared<Catalogue>(std::move(catalogue))) {}

  std::shared_ptr<const Catalogue> read() const noexcept { return state_; }

  // No Python code may run while the result is in use.
  Catalogue& write() {
    if (state_.use_count() > 1) state_ = std::make_shared<Catalogue>(state_->successor());
    return *state_;
  }

 private:
  std::shared_ptr<Catalogue> state_;
};

}  // namespace glb_fast::python
