// Learning many rows in one call.
#pragma once

#include <functional>

#include "glb_fast/status.hpp"

namespace glb_fast {

// Asked before each row of a batch is learned. If it says true, the batch ends there, with the rows so far
// learned and Code::interrupted.
using Interrupt = std::function<bool()>;

namespace detail {

// A batch is all or nothing: check(row, weight) for every row, and only then apply(row, weight).
template <class Check, class Apply>
Status learn_batch(Index rows, const double* weights, const Interrupt& interrupt, Check&& check,
                   Apply&& apply) noexcept {
  for (Index row = 0; row < rows; ++row) {
    if (const Status status = check(row, weights ? weights[row] : 1); !status.ok()) return status.in_row(row);
  }
  for (Index row = 0; row < rows; ++row) {
    if (interrupt && interrupt())
      return Status{Code::interrupted, "the batch", "not be interrupted"}.in_row(row);
    apply(row, weights ? weights[row] : 1);
  }
  return {};
}

}  // namespace detail
}  // namespace glb_fast
