// Learning many rows in one call.
#pragma once

#include <functional>
#include <numeric>

#include "glb_fast/common/options.hpp"
#include "glb_fast/practical.hpp"

namespace glb_fast {

// Asked before each row of a batch is learned. If it says true, the batch ends there, with Code::interrupted
// and the number of rows learned. Those are its first, unless it was sorted by its feedback and so scrambled.
using Interrupt = std::function<bool()>;

namespace detail {

// An order of rows that takes each once, `stride` apart.
class RowOrder {
 public:
  // Neighbours in a scrambled order are about a golden share of the rows apart.
  RowOrder(Index rows, bool scrambled) noexcept
      : rows_(rows), stride_(scrambled ? Index(0.618034 * rows) : 1) {
    while (rows > 1 && std::gcd(stride_, rows) != 1) ++stride_;
  }

  Index after(Index row) const noexcept { return row + stride_ - (row + stride_ >= rows_ ? rows_ : 0); }

  // The rises or the falls of key(row) along it, whichever are fewer.
  template <class Key>
  Index turns(Key&& key) const noexcept {
    Index rises = 0;
    Index falls = 0;
    for (Index n = 1, row = 0; n < rows_; ++n, row = after(row)) {
      rises += key(after(row)) > key(row);
      falls += key(after(row)) < key(row);
    }
    return std::min(rises, falls);
  }

 private:
  Index rows_, stride_;
};

// Whether it turns far more seldom than it would by chance.
template <class Key>
bool is_sorted_by(Key&& key, Index rows) noexcept {
  const double least = practical::kSorted * double(1 + RowOrder(rows, false).turns(key));
  return least < double(rows) / 2 && least < double(RowOrder(rows, true).turns(key));
}

// Rows that were sorted by their feedback, or that have all of one kind first or last, would look like a
// change. All but the last would be forgotten.
template <class Feedback>
bool looks_sorted(const Feedback* feedback, Index rows) noexcept {
  return is_sorted_by([&](Index row) { return feedback[row]; }, rows) ||
         is_sorted_by([&](Index row) { return feedback[row] == feedback[0]; }, rows) ||
         is_sorted_by([&](Index row) { return feedback[row] == feedback[rows - 1]; }, rows);
}

// A batch is all or nothing: check(row, weight) for every row, and only then apply(row, weight).
template <class Feedback, class Check, class Apply>
Status learn_batch(const Options& options, Index rows, const Feedback* feedback, const double* weights,
                   const Interrupt& interrupt, Check&& check, Apply&& apply) noexcept {
  for (Index row = 0; row < rows; ++row) {
    if (const Status status = check(row, weights ? weights[row] : 1); !status.ok()) return status.in_row(row);
  }
  const RowOrder order(rows, options.follows_change() && looks_sorted(feedback, rows));
  for (Index learned = 0, row = 0; learned < rows; ++learned, row = order.after(row)) {
    if (interrupt && interrupt())
      return Status{Code::interrupted, "the batch", "not be interrupted"}.in_row(learned);
    apply(row, weights ? weights[row] : 1);
  }
  return {};
}

}  // namespace detail
}  // namespace glb_fast
