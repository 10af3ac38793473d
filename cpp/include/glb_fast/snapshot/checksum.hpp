// The CRC-32 of zlib, sixteen bytes at a step.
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
    std::array<std::array<std::uint32_t, 256>, 16> tables{};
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
  for (std::uint64_t words[2]; bytes.size() >= sizeof words; bytes.remove_prefix(sizeof words)) {
    std::memcpy(words, bytes.data(), sizeof words);
    words[0] ^= crc;
    crc = 0;
    for (int k = 15; k >= 0; --k) crc ^= kTables[15 - k][(words[k / 8] >> 8 * (k % 8)) & 0xff];
  }
  for (const char byte : bytes) crc = kTables[0][(crc ^ std::uint8_t(byte)) & 0xff] ^ (crc >> 8);
  return ~crc;
}

}  // namespace glb_fast
