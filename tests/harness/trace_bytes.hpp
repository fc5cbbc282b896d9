// For tests that damage a trace file and want the damage to get past its checksums.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <cstring>
#include <dvrprof/trace/file_format.hpp>
#include <string>

namespace testing {

/// Gives each chunk the checksum that fits what it now holds.
inline std::string with_good_checksums(std::string bytes) {
  std::uint32_t crc = 0;
  std::uint32_t length = 0;
  for (std::size_t at = dvrprof::detail::trace_magic.size() + 4; at + 8 <= bytes.size();
       at += std::size_t{length} + 12) {
    std::memcpy(&length, &bytes[at + 4], 4);
    if (at + length + 12 > bytes.size()) break;
    crc = ::crc32_z(crc, reinterpret_cast<const Bytef*>(&bytes[at]), std::size_t{length} + 8);
    std::memcpy(&bytes[at + 8 + length], &crc, 4);
  }
  return bytes;
}

}  // namespace testing
