// Fields, terms and pairs are known by 64-bit keys. Snapshots store them, so no formula here may ever change.
#pragma once

#include <string_view>

#include "glb_fast/numerics/random.hpp"

namespace glb_fast::detail {

using Key = std::uint64_t;

inline Key key_of(Key parent, std::uint64_t number) noexcept {
  return scramble(parent + (number + 1) * kGoldenWord);
}

// The parent must be a scrambled key: two that differ by little could be made up for by their texts.
[[gnu::always_inline]] inline Key key_of(Key parent, std::string_view text) noexcept {
  const auto load = [&](auto word, std::size_t at) -> Key {
    std::memcpy(&word, text.data() + at, sizeof word);
    return word;
  };
  Key key = parent + (text.size() + 1) * kGoldenWord;
  for (; text.size() > 8; text.remove_prefix(8)) key = scramble(key ^ load(Key(), 0));
  // The last bytes are read in pieces that may overlap. The size is in the key, and says how.
  const std::size_t size = text.size();
  if (size >= 4) return scramble(key ^ load(std::uint32_t(), 0) ^ load(std::uint32_t(), size - 4) << 32);
  const std::uint8_t byte = 0;
  if (size > 0) key ^= load(byte, 0) | load(byte, size / 2) << 8 | load(byte, size - 1) << 16;
  return scramble(key);
}

enum class Side : std::uint8_t { context, action };

// A pair's key is the exclusive or of one key from each side, so the same field has another key on each.
inline Key on_side(Side side, Key key) noexcept { return key_of(key, std::uint64_t(side)); }

inline Key constant_key(Side side) noexcept { return on_side(side, 0); }

}  // namespace glb_fast::detail
