// The CRC-32 of gzip and PNG. The library has its own so that users need not link zlib.
#pragma once

#include <array>
#include <cstring>
#include <string_view>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// Table k holds the effect of a byte that is followed by k zero bytes.
inline const std::array<std::array<u32, 256>, 8>& crc32_tables() {
  static const auto tables = [] {
    std::array<std::array<u32, 256>, 8> made{};
    for (u32 byte = 0; byte < 256; ++byte) {
      u32 crc = byte;
      for (auto& table : made) {
        for (u32 bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xedb88320U;
        table[byte] = crc;
      }
    }
    return made;
  }();
  return tables;
}

/// `crc` is the result for the bytes before these.
inline u32 crc32(std::string_view bytes, u32 crc = 0) {
  const auto& tables = crc32_tables();
  crc = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    u64 word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (u32 i = 0; i < 8; ++i) crc ^= tables[7 - i][word >> 8 * i & 255];
  }
  for (const char byte : bytes) crc = crc >> 8 ^ tables[0][(crc ^ static_cast<u8>(byte)) & 255];
  return ~crc;
}

}  // namespace dvrprof::detail
