// The binary data of an array in VTK's XML formats: a header of sizes, then blocks that may be
// compressed, all of which may be in base64.
#pragma once

#include <string>
#include <string_view>

namespace datasets {

struct PayloadFormat {
  bool big_endian = false;
  unsigned header_bytes = 4;
  std::string compressor;  ///< VTK's class name, or empty.
};

/// Removes the payload from the start of `data`, and decodes it. One that claims more than
/// `max_bytes` is refused before any memory is set aside for it.
std::string decode_payload(std::string_view& data, bool base64, const PayloadFormat& format,
                           std::size_t max_bytes);

}  // namespace datasets
