// A fixed catalogue of arms: checked once, and safe to share between learners and threads. A learner
// remembers the widths that it has computed for the catalogue it last saw.
#pragma once

#include <atomic>
#include <variant>
#include <vector>

#include "glb_fast/numerics/rows.hpp"

namespace glb_fast {

class ArmSet {
 public:
  // Copies the arms, in their own precision.
  explicit ArmSet(Rows arms) : count_(arms.count()), dim_(arms.dim()), id_(++last_id_) {
    require(check_count("the number of arms", count_, 1, limits::kArmsPerCall));
    require(arms.check("arms", dim_));
    arms.visit([&](const auto* data) { numbers_ = std::vector(data, data + count_ * dim_); });
  }

  operator Rows() const noexcept {
    const auto* floats = std::get_if<std::vector<float>>(&numbers_);
    Rows rows = floats ? Rows(floats->data(), count_, dim_)
                       : Rows(std::get_if<std::vector<double>>(&numbers_)->data(), count_, dim_);
    rows.catalogue_ = id_;
    return rows;
  }

 private:
  static inline std::atomic<std::uint64_t> last_id_{0};

  std::variant<std::vector<double>, std::vector<float>> numbers_;
  Index count_, dim_;
  std::uint64_t id_;
};

}  // namespace glb_fast
