// The raw columns of a dense model: their scales, and their sentinels.
//
// Nobody can tell what a far value is when it first comes, so its row is not learned. If it comes again it is
// a sentinel such as −999, and is read as missing. If others come that differ from it, it is believed,
// unless it has repeated often enough to be established.
#pragma once

#include "glb_fast/features/column_scale.hpp"
#include "glb_fast/numerics/rows.hpp"

namespace glb_fast::detail {

// It keeps its own blur, since a merge brings it under another scale.
struct Sentinel {
  bool overlaps(const Sentinel& other) const noexcept {
    return std::abs(value - other.value) <= blur + other.blur;
  }
  bool is_established() const noexcept { return repeats == practical::kEstablished; }

  double value = 0;
  double blur = 0;
  int repeats = 0;
};

struct Column {
  // As many may be in doubt as may be established.
  static constexpr int kRoom = 2 * practical::kSentinels;

  // A zero is absent, wherever the other values lie.
  bool is_far(double value) const noexcept { return distance(value) > reach && value != 0; }
  bool is_sentinel(double value) const noexcept {
    if (doubted == 0 || distance(value) <= scale.reach) return false;
    const int place = place_of({value});
    return place < doubted && (is_far(value) || sentinels[place].is_established());
  }

  // No value this near the centre is far, or a sentinel.
  double safe_reach() const noexcept { return count_established() > 0 ? scale.reach : reach; }

  // Returns whether its row can be learned.
  [[gnu::noinline]] bool judge_far(double value) noexcept {
    if (is_sentinel(value)) {
      add_repeats(sentinels[place_of({value})], 1);
      return true;
    }
    // Blurring a huge value may also round it.
    const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(value);
    doubt({scale.blurred(value), std::max(scale.blur_at(value), rounding)});
    return !is_far(value);
  }

  // Of a model that is being merged into this one.
  void take_far_values(const Column& theirs) noexcept {
    if (theirs.reach > theirs.scale.reach) reach = std::max(reach, theirs.reach);
    for (int n = 0; n < theirs.doubted; ++n) {
      const Sentinel& sentinel = theirs.sentinels[n];
      if (!theirs.is_sentinel(sentinel.value) || distance(sentinel.value) <= scale.reach) continue;
      if (const int place = place_of(sentinel); place < doubted) {
        add_repeats(sentinels[place], 1 + sentinel.repeats);
      } else if (sentinel.is_established() && count_established() < practical::kSentinels) {
        sentinels[doubted++] = sentinel;
      } else if (is_far(sentinel.value)) {
        doubt({sentinel.value, sentinel.blur});
      }
    }
  }

  void forget_far_values() noexcept {
    reach = scale.reach;
    doubted = 0;
  }

  double reach = 0;  // the scale's, or more once far values have been believed
  ColumnScale scale;
  int doubted = 0;
  std::array<Sentinel, kRoom> sentinels{};

 private:
  double distance(double value) const noexcept { return std::abs(value - scale.centre); }

  // Or `doubted`, if it has none.
  int place_of(const Sentinel& sentinel) const noexcept {
    int place = 0;
    while (place < doubted && !sentinels[place].overlaps(sentinel)) ++place;
    return place;
  }

  int count_established() const noexcept {
    int count = 0;
    for (int n = 0; n < doubted; ++n) count += sentinels[n].is_established();
    return count;
  }

  void add_repeats(Sentinel& sentinel, int more) noexcept {
    if (sentinel.is_established()) return;
    const bool has_room = count_established() < practical::kSentinels;
    sentinel.repeats = std::min(sentinel.repeats + more, practical::kEstablished - (has_room ? 0 : 1));
  }

  // If too many are in doubt, the nearest of them is believed.
  void doubt(Sentinel sentinel) noexcept {
    if (doubted < kRoom && doubted - count_established() < practical::kSentinels) {
      sentinels[doubted++] = sentinel;
      return;
    }
    for (int n = 0; n < doubted; ++n) {
      Sentinel& other = sentinels[n];
      if (!other.is_established() && distance(other.value) < distance(sentinel.value))
        std::swap(other, sentinel);
    }
    reach = std::max(reach, practical::kReach * distance(sentinel.value));
  }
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

  void take_far_values(Index j, const Column& theirs) noexcept {
    columns_[j].take_far_values(theirs);
    met_far_ = met_far_ || columns_[j].doubted > 0;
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
      archive.count(column.doubted, Column::kRoom);
      for (int n = 0; n < column.doubted; ++n) {
        Sentinel& sentinel = column.sentinels[n];
        archive.number(sentinel.value);
        archive.non_negative(sentinel.blur);
        archive.count(sentinel.repeats, practical::kEstablished);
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
    reaches_[j] = columns_[j].safe_reach();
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
