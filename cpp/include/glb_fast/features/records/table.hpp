// A hash table that never allocates once it is made, and never stops to rehash.
//
// Its room is reserved at the start, and the system supplies pages as they are first written. Entries stay
// in the order in which they came, which is all that a snapshot needs. The index grows a bucket at a time,
// by linear hashing (Litwin 1980).
#pragma once

#include <utility>

#include "glb_fast/features/records/keys.hpp"
#include "glb_fast/features/records/reserved.hpp"

namespace glb_fast::detail {

// Of an entry, from 1. Position 0 holds a blank one, which stands for every key that is absent.
using Position = std::uint32_t;

// An Entry has a `key`, and a `next` for the table's use.
template <class Entry>
class Table {
 public:
  static constexpr Index kBucketsEach = 2;
  static constexpr Index kBytesEach = sizeof(Entry) + kBucketsEach * sizeof(Position);

  explicit Table(Index capacity)
      : capacity_(capacity), entries_(capacity + 1), heads_(kBucketsEach * capacity + 1) {
    entries_.emplace_back();
    heads_.emplace_back();
    while (Index(position_bits_) < capacity) {
      position_bits_ = 2 * position_bits_ + 1;
      --marks_;
    }
  }

  Position size() const noexcept { return Position(entries_.size() - 1); }
  Index capacity() const noexcept { return capacity_; }
  bool is_full() const noexcept { return size() == capacity_; }

  Entry& operator[](Position at) noexcept { return entries_[at]; }
  const Entry& operator[](Position at) const noexcept { return entries_[at]; }
  const Entry* begin() const noexcept { return entries_.data() + 1; }
  const Entry* end() const noexcept { return begin() + size(); }

  Position find(Key key) const noexcept { return finish_search(key, start_search(key)); }

  // For keys that were likely added one after the other, as those of a vector's terms.
  Position find_after(Position before, Key key) const noexcept {
    return before < size() && entries_[before + 1].key == key ? before + 1 : find(key);
  }

  // A search in steps, so that many can wait for memory at once. A bucket's spare bits mark the keys
  // that it holds, and so most keys that are absent never touch an entry.
  [[gnu::always_inline]] void prefetch_bucket(Key key) const noexcept {
    __builtin_prefetch(&heads_[bucket(key)]);
  }
  Position start_search(Key key) const noexcept {
    const Position head = heads_[bucket(key)];
    const Position at = head & position_bits_ & -Position((head & mark(key)) != 0);
    __builtin_prefetch(&entries_[at]);
    return at;
  }
  Position continue_search(Key key, Position at) const noexcept {
    at ^= (at ^ entries_[at].next) & -Position(entries_[at].key != key);
    __builtin_prefetch(&entries_[at]);
    return at;
  }
  Position finish_search(Key key, Position at) const noexcept {
    while (std::min<Key>(entries_[at].key ^ key, at) != 0)
      at = entries_[at].next;  // one branch, seldom taken
    return at;
  }

  // Of a key that is absent, while there is room.
  Position add(const Entry& entry) noexcept {
    for (Index n = 0; n < kBucketsEach; ++n) split();
    entries_.push_back(entry);
    link(size());
    return size();
  }

  void replace(Position at, const Entry& entry) noexcept {
    relink(bucket(entries_[at].key), at);
    entries_[at] = entry;
    link(at);
  }

  // fields(entry) lists all but its key. `built_in` entries are there from the start. A table without any
  // makes room for all that were stored.
  template <class Archive, class Fields>
  void transfer(Archive& archive, Position built_in, Fields&& fields) {
    Position count = size();
    archive.count(count, built_in > 0 ? capacity_ : std::max(capacity_, archive.room() / Index(sizeof(Key))));
    if (count > capacity_) *this = Table(count);  // a release with smaller entries had room for more
    archive.expect(count >= built_in);
    const bool grows = count > size();
    for (Position at = 1; at <= count; ++at) {
      if (at > size()) entries_.emplace_back();
      if (at > built_in) archive.word(entries_[at].key);
      fields(entries_[at]);
    }
    if (grows) archive.expect(index_anew());
  }

 private:
  // Returns whether the keys are distinct.
  bool index_anew() noexcept {
    constexpr Position kAhead = 16;
    heads_.assign(kBucketsEach * size() + 1, 0);
    while (bucket_bits_ + 1 < heads_.size()) bucket_bits_ = 2 * bucket_bits_ + 1;
    for (Position at = 1; at <= size(); ++at) {
      __builtin_prefetch(&heads_[bucket(entries_[std::min(at + kAhead, size())].key)]);
      if (find(entries_[at].key) != 0) return false;
      link(at);
    }
    return true;
  }

  std::size_t bucket(Key key) const noexcept {
    const std::size_t wide = key & bucket_bits_;
    return wide - (wide >= heads_.size()) * (bucket_bits_ / 2 + 1);
  }
  Position mark(Key key) const noexcept { return Position{1} << 31 >> ((key >> 48) * marks_ >> 16); }

  void link(Position at) noexcept {
    Position& head = heads_[bucket(entries_[at].key)];
    entries_[at].next = head & position_bits_;
    head = (head & ~position_bits_) | mark(entries_[at].key) | at;
  }

  void relink(std::size_t from, Position but = 0) noexcept {
    for (Position at = std::exchange(heads_[from], 0) & position_bits_, next; at != 0; at = next) {
      next = entries_[at].next;
      if (at != but) link(at);
    }
  }

  void split() noexcept {
    const std::size_t added = heads_.size();
    if (added > bucket_bits_) bucket_bits_ = 2 * bucket_bits_ + 1;
    heads_.emplace_back();
    relink(added & bucket_bits_ / 2);
  }

  Index capacity_;
  Reserved<Entry> entries_;
  Reserved<Position> heads_;  // of each bucket: its marks, and the position of its first entry
  std::size_t bucket_bits_ = 0;
  Position position_bits_ = 0;
  Position marks_ = 32;
};

}  // namespace glb_fast::detail
