// Tells a cache what it was made for. A copy goes its own way, and so is another. Assign {} to renew it.
#pragma once

#include <atomic>
#include <cstdint>

namespace glb_fast::detail {

class Identity {
 public:
  Identity() = default;
  Identity(const Identity&) noexcept {}
  Identity& operator=(const Identity&) noexcept {
    number_ = ++last_;
    return *this;
  }

  std::uint64_t number() const noexcept { return number_; }

 private:
  static inline std::atomic<std::uint64_t> last_{0};
  std::uint64_t number_ = ++last_;
};

}  // namespace glb_fast::detail
