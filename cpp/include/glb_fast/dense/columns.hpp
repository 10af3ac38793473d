// The raw columns of a dense model: their scales, and their sentinels.
//
// Nobody can tell what a far value is when it first comes, so its row is not learned. If it comes again it is
// a sentinel such as −999, and is read as missing. If others come that differ from it, it is believed.
#pragma once

#include "glb_fast/features/column_scale.hpp"
#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

// It keeps its own blur, since a merge brings it under another scale.
struct Sentinel {
  bool overlaps(const Sentinel& other) const noexcept {
    return std::abs(value - other.value) <= blur + other.blur;
  }

  double value = 0;
  double blur = 0;
};

struct Column {
  // A zero is absent, wherever the other values lie.
  bool is_far(double value) const noexcept { return std::abs(value - scale.centre) > reach && value != 0; }
  bool is_sentinel(double value) const noexcept { return doubted > 0 && is_far(value) && has({value, 0}); }

  // Returns whether its row can be learned.
  [[gnu::noinline]] bool judge_far(double value) noexcept {
    if (is_sentinel(value)) return true;
    doubt({scale.blurred(value), scale.blur_at(value)});
    return !is_far(value);
  }

  bool has(const Sentinel& sentinel) const noexcept {
    return std::any_of(sentinels.begin(), sentinels.begin() + doubted,
                       [&](const Sentinel& known) { return known.overlaps(sentinel); });
  }

  // If there is no room for one more, the nearest is believed.
  void doubt(Sentinel sentinel) noexcept {
    if (doubted < practical::kSentinels) {
      sentinels[doubted++] = sentinel;
      return;
    }
    const auto distance = [&](const Sentinel& each) { return std::abs(each.value - scale.centre); };
    for (Sentinel& other : sentinels) {
      if (distance(other) < distance(sentinel)) std::swap(other, sentinel);
    }
    reach = std::max(reach, practical::kReach * distance(sentinel));
  }

  void forget_far_values() noexcept {
    reach = scale.reach;
    doubted = 0;
  }

  double reach = 0;  // the scale's, or more once far values have been believed
  ColumnScale scale;
  int doubted = 0;
  std::array<Sentinel, practical::kSentinels> sentinels{};
};

class Columns {
 public:
  explicit Columns(Index count) : columns_(count), centres_(Vector::Zero(count)), reaches_(centres_) {}

  Index size() const noexcept { return Index(columns_.size()); }
  const Column& operator[](Index j) const noexcept { return columns_[j]; }
  Column& operator[](Index j) noexcept { return columns_[j]; }
  bool may_have_sentinels() const noexcept { return met_far_; }

  // As nearly all rows are.
  bool are_within_reach(Rows rows) const noexcept {
    return rows.visit([&](const auto* values) {
      std::uint64_t room = 0;  // has its sign set by a far value. Nothing here branches, so it vectorises
      for (Index row = 0; row < rows.count(); ++row, values += rows.dim()) {
        for (Index j = 0; j < centres_.size(); ++j)
          room |= bits_of(reaches_[j] - std::abs(values[j] - centres_[j]));
      }
      return std::int64_t(room) >= 0;
    });
  }

  // Shows a row to the scales, and calls changed(j, its centre before, its spread before) for each new
  // measure.
  template <class Changed>
  void measure(Rows row, Changed&& changed) noexcept {
    row.visit([&](const auto* values) {
      for (Index j = 0; j < size(); ++j) {
        ColumnScale& scale = columns_[j].scale;
        const double centre = scale.centre;
        const double spread = scale.spread;
        if (!scale.observe(values[j])) continue;
        columns_[j].forget_far_values();
        note_reach(j);
        changed(j, centre, spread);
      }
    });
  }

  // Returns whether the rows can be learned.
  [[gnu::noinline]] bool judge(Rows rows) noexcept {
    bool learnable = true;
    rows.visit([&](const auto* values) {
      for (Index row = 0; row < rows.count(); ++row, values += rows.dim()) {
        for (Index j = 0; j < size(); ++j) {
          if (columns_[j].is_far(values[j])) learnable &= judge_far(j, values[j]);
        }
      }
    });
    return learnable;
  }

  // Of a model that is being merged into this one.
  void take_sentinels(Index j, const Column& theirs) noexcept {
    Column& column = columns_[j];
    for (int n = 0; n < theirs.doubted; ++n) {
      const Sentinel& sentinel = theirs.sentinels[n];
      if (!theirs.is_far(sentinel.value) || !column.is_far(sentinel.value) || column.has(sentinel)) continue;
      column.doubt(sentinel);
      met_far_ = true;
    }
    note_reach(j);
  }

  void forget_far_values() noexcept {
    for (Index j = 0; j < size(); ++j) {
      columns_[j].forget_far_values();
      note_reach(j);
    }
    met_far_ = false;
  }

  // Puts its column's centre in the place of each sentinel in a row, and returns whether there was any.
  bool fill_missing(double* row) const noexcept {
    if (!met_far_ || are_within_reach({row, 1, size()})) return false;
    bool found = false;
    for (Index j = 0; j < size(); ++j) {
      if (!columns_[j].is_sentinel(row[j])) continue;
      row[j] = columns_[j].scale.centre;
      found = true;
    }
    return found;
  }

  // Calls visit(its column, low, high) with a range that holds all the values of each sentinel.
  template <class Visit>
  void for_each_sentinel(Visit&& visit) const noexcept {
    for (Index j = 0; j < size(); ++j) {
      for (int n = 0; n < columns_[j].doubted; ++n) {
        const double value = columns_[j].sentinels[n].value;
        const double blur = columns_[j].sentinels[n].blur + practical::kPrecisionKept * std::abs(value);
        visit(j, value - blur, value + blur);
      }
    }
  }

  // Calls found(row) for each sentinel.
  template <class Found>
  void find_sentinels(Rows rows, Found&& found) const noexcept {
    rows.visit([&](const auto* values) {
      for (Index j = 0; j < size(); ++j) {
        for (Index row = 0; columns_[j].doubted > 0 && row < rows.count(); ++row) {
          if (columns_[j].is_sentinel(values[row * rows.dim() + j])) found(row);
        }
      }
    });
  }

  template <class Archive>
  void transfer(Archive& archive) {
    archive.choice(met_far_, true);
    for (Column& column : columns_) {
      column.scale.transfer(archive);
      archive.non_negative(column.reach);
      archive.count(column.doubted, practical::kSentinels);
      for (int n = 0; n < column.doubted; ++n) {
        Sentinel& sentinel = column.sentinels[n];
        archive.number(sentinel.value);
        archive.non_negative(sentinel.blur);
        archive.expect(sentinel.blur <= std::abs(sentinel.value));
      }
    }
  }

  // For new columns. Another's go to these places, and the rest have only ever been 0.
  void take_in(const Columns& other, const std::vector<Index>& places) noexcept {
    Column zeros;
    for (int row = 0; row < practical::kYouth; ++row) zeros.scale.observe(0);
    std::fill(columns_.begin(), columns_.end(), zeros);
    for (Index j = 0; j < other.size(); ++j) columns_[places[j]] = other[j];
    for (Index j = 0; j < size(); ++j) note_reach(j);
    met_far_ = other.met_far_;
  }

  // After a column has been written from outside.
  void note_reach(Index j) noexcept {
    centres_[j] = columns_[j].scale.centre;
    reaches_[j] = columns_[j].reach;
  }

 private:
  bool judge_far(Index j, double value) noexcept {
    met_far_ = true;
    const bool learnable = columns_[j].judge_far(value);
    note_reach(j);
    return learnable;
  }

  std::vector<Column> columns_;
  Vector centres_, reaches_;  // theirs, side by side
  bool met_far_ = false;
};

}  // namespace glb_fast::detail
