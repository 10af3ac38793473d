// Widths from earlier calls on the same arms. Learning only shrinks a width, so an old one bounds the new.
//
// A catalogue never changes. A plain array that comes again at the same address may have, so its rows are
// kept, and a width is recalled only for a row that is still the same.
#pragma once

#include <cstring>
#include <limits>
#include <tuple>

#include "glb_fast/numerics/metric.hpp"
#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

class WidthMemory {
 public:
  void reserve(Index arms, Index dim) {
    widths_ = Vector(arms);
    rows_ = Vector(std::min(arms * dim, kMostNumbersKept));
    discard();
  }

  void discard() noexcept { source_ = {}; }

  // Starts a call. Returns whether these arms are remembered; if not, store() does nothing.
  bool open(Rows arms, const Metric& metric) noexcept {
    row_bytes_ =
        arms.catalogue() ? 0 : arms.visit([&](const auto* data) { return arms.dim() * sizeof *data; });
    data_ = arms.visit([](const auto* data) { return reinterpret_cast<const char*>(data); });
    const Source source{std::uintptr_t(data_), arms.catalogue(), arms.count(), row_bytes_};
    const bool was_active = active_ && source == source_;
    active_ = arms.catalogue() || (source == source_ && arms.count() * arms.dim() <= rows_.size());
    source_ = source;
    if (active_ && (!was_active || metric.log_growth() - log_growth_ > kStaleGrowth)) {
      widths_.head(arms.count()).setConstant(kUnknown);
      log_growth_ = metric.log_growth();
    }
    growth_ = metric.widening_since(log_growth_);
    return active_;
  }

  // Upper bounds, but for rounding, on the widths of the first arms as they were when stored.
  auto widths(Index count) const noexcept { return widths_.head(count) * growth_; }

  // Whether the arm is what it was when its width was stored.
  bool unchanged(Index arm) noexcept {
    using Chunk [[gnu::vector_size(32)]] = std::uint64_t;
    const char *old = kept(arm), *now = data_ + arm * row_bytes_;
    if (row_bytes_ < sizeof(Chunk)) return row_bytes_ == 0 || std::memcmp(old, now, row_bytes_) == 0;
    Chunk differences{}, a, b;  // inline, since a call of memcmp costs more than a short row does
    for (std::size_t next = 0; next < row_bytes_; next += sizeof(Chunk)) {
      const std::size_t offset = std::min(next, row_bytes_ - sizeof(Chunk));
      std::memcpy(&a, old + offset, sizeof a), std::memcpy(&b, now + offset, sizeof b);
      differences |= a ^ b;
    }
    return (differences[0] | differences[1] | differences[2] | differences[3]) == 0;
  }

  void store(Index arm, double width) noexcept {
    if (!active_) return;
    widths_[arm] = width;
    std::memcpy(kept(arm), data_ + arm * row_bytes_, row_bytes_);
  }

 private:
  using Source = std::tuple<std::uintptr_t, std::uint64_t, Index, std::size_t>;
  static constexpr double kUnknown = std::numeric_limits<double>::infinity();
  static constexpr double kStaleGrowth = 0.2;         // in log variance: widths may have grown by a tenth
  static constexpr Index kMostNumbersKept = 1 << 20;  // past the caches, comparing costs what it saves

  char* kept(Index arm) noexcept { return reinterpret_cast<char*>(rows_.data()) + arm * row_bytes_; }

  Vector widths_, rows_;
  Source source_;
  const char* data_ = nullptr;
  std::size_t row_bytes_ = 0;
  bool active_ = false;
  double log_growth_ = 0, growth_ = 1;
};

}  // namespace glb_fast::detail
