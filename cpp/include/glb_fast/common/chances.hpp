// The arms' chances in one decision. Few have any, so the cost follows those and not all the arms.
#pragma once

#include <algorithm>
#include <vector>

#include "glb_fast/limits.hpp"

namespace glb_fast::detail {

class Chances {
 public:
  void reserve(Index arms) {
    chances_.resize(arms);
    winners_.reserve(arms);
  }

  void clear() noexcept {
    for (const Index arm : winners_) chances_[arm] = 0;
    winners_.clear();
  }

  void add(Index arm, double chance) noexcept {
    if (chances_[arm] == 0 && chance > 0) winners_.push_back(arm);
    chances_[arm] += chance;
  }

  void divide_by(double total) noexcept {
    for (const Index arm : winners_) chances_[arm] /= total;
  }

  // A sum of shares may round to just above 1.
  double operator[](Index arm) const noexcept { return std::min(1.0, chances_[arm]); }

  // The arms that have a chance, in rising order.
  const std::vector<Index>& winners() noexcept {
    std::sort(winners_.begin(), winners_.end());
    return winners_;
  }

 private:
  std::vector<double> chances_;
  std::vector<Index> winners_;
};

}  // namespace glb_fast::detail
