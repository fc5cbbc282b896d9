// Decompresses data in memory, up to a size that the caller gives.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/decompressor.hpp"

namespace io {

enum class Unpacked : std::uint8_t { whole, truncated, damaged, too_long };

/// Appends at most `most` decompressed bytes to `out`. Memory grows only with the real output, so a
/// false size in a header costs none. Concatenated streams count as one, and other trailing bytes
/// are ignored.
Unpacked unpack(Packing packing, std::string_view packed, std::size_t most, std::string& out);

/// Describes a failure, as the end of a sentence that begins with "the compressed data".
std::string describe(Unpacked problem, std::size_t most);

}  // namespace io
