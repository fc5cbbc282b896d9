// Decompresses data in memory, of which the caller knows how large it may be.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/decompressor.hpp"

namespace io {

enum class Unpacked : std::uint8_t { whole, truncated, damaged, too_long };

/// Appends at most `most` bytes to `out`. Memory grows with what really comes out, so a size that
/// lies costs none. Streams joined end to end count as one, and other bytes after one are ignored.
Unpacked unpack(Packing packing, std::string_view packed, std::size_t most, std::string& out);

/// The end of a sentence that begins with "the compressed data".
std::string describe(Unpacked problem, std::size_t most);

}  // namespace io
