// A list of entries with distinct keys, for one request. It is quick to clear, and keeps its memory.
#pragma once

#include <vector>

#include "glb_fast/features/records/keys.hpp"

namespace glb_fast::detail {

// push_back() would build the element on the stack, and then wait for its parts to copy it whole.
template <class Element>
[[gnu::always_inline]] inline void push(std::vector<Element>& list, Element element) {
  list.emplace_back() = element;
}

template <class Entry>
class Interned {
 public:
  explicit Interned(std::size_t room) {
    entries_.reserve(room);
    places_.reserve(2 * kSparseness * room);
    places_.assign(kFewestPlaces, kVacant);
  }

  const std::vector<Entry>& entries() const noexcept { return entries_; }
  Entry& operator[](std::uint32_t position) noexcept { return entries_[position]; }
  const Entry& operator[](std::uint32_t position) const noexcept { return entries_[position]; }

  // The position of this key's entry, which is make() if it is new.
  template <class Make>
  [[gnu::always_inline]] std::uint32_t find_or_add(Key key, Make&& make) {
    std::uint32_t& place = place_of(key);
    if (place != kVacant) return place;
    const auto position = std::uint32_t(entries_.size());
    push(entries_, make());
    place = position;
    if (kSparseness * entries_.size() > places_.size()) grow();
    return position;
  }

  // The position of this key's entry, or null.
  const std::uint32_t* find(Key key) noexcept {
    const std::uint32_t& place = place_of(key);
    return place == kVacant ? nullptr : &place;
  }

  // The next request is likely to be of this one's size.
  void clear() noexcept {
    std::size_t size = places_.size();
    while (size > kFewestPlaces && size > 4 * kSparseness * entries_.size()) size /= 2;
    entries_.clear();
    places_.resize(size);
    std::memset(places_.data(), 0xff, size * sizeof(kVacant));
  }

 private:
  static constexpr std::uint32_t kVacant = ~std::uint32_t();
  static constexpr std::size_t kFewestPlaces = 512;
  static constexpr std::size_t kSparseness = 4;  // so that few searches take two steps

  std::uint32_t& place_of(Key key) noexcept {
    for (std::size_t at = key >> 32;; ++at) {
      std::uint32_t& place = places_[at & (places_.size() - 1)];
      if (place == kVacant || entries_[place].key == key) return place;
    }
  }

  [[gnu::noinline]] void grow() {
    places_.assign(2 * places_.size(), kVacant);
    for (std::uint32_t position = 0; position < entries_.size(); ++position)
      place_of(entries_[position].key) = position;
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> places_;
};

}  // namespace glb_fast::detail
