// The CRC-32 of zlib, eight bytes at a step.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace glb_fast {

// `crc` is that of the bytes before these.
inline std::uint32_t checksum(std::string_view bytes, std::uint32_t crc = 0) noexcept {
  // kTables[k][byte] is what that byte adds once k more bytes have followed it.
  static constexpr auto kTables = [] {
    constexpr std::uint32_t kPolynomial = 0xedb88320;
    std::array<std::array<std::uint32_t, 256>, 8> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t remainder = byte;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder & 1 ? kPolynomial : 0);
        table[byte] = remainder;
      }
    }
    return tables;
  }();
  crc = ~crc;
  for (std::uint64_t word; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= crc;
    crc = 0;
    for (int k = 0; k < 8; ++k) crc ^= kTables[7 - k][(word >> 8 * k) & 0xff];
  }
  for (const char byte : bytes) crc = kTables[0][(crc ^ std::uint8_t(byte)) & 0xff] ^ (crc >> 8);
  return ~crc;
}

}  // namespace glb_fast
