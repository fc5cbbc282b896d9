#include "common/vtu_payload.hpp"

#include <zlib.h>

#include <cstdint>
#include <vector>

#ifdef SUPPORT_HAVE_LZ4
#include <lz4.h>
#endif
#ifdef SUPPORT_HAVE_LZMA
#include <lzma.h>
#endif

#include "common/vtk_grid.hpp"

namespace examples {
namespace {

class ByteSource {
 public:
  ByteSource(std::string_view data, bool base64) : data_(data), base64_(base64) {}

  std::string take(std::size_t count) {
    if (!base64_) {
      if (count > data_.size()) throw FormatError("the data ends early");
      std::string bytes(data_.substr(0, count));
      data_.remove_prefix(count);
      return bytes;
    }
    std::string bytes;
    while (bytes.size() < count) {
      if (data_.empty()) throw FormatError("the data ends early");
      const char c = data_.front();
      data_.remove_prefix(1);
      if (c == '=') {
        bit_count_ = 0;  // header and blocks are encoded apart, so padding comes mid-stream
      } else if (c > ' ' || c < 0) {
        bits_ = bits_ << 6 | digit(c);
        bit_count_ += 6;
      }
      if (bit_count_ >= 8) bytes += static_cast<char>(bits_ >> (bit_count_ -= 8));
    }
    return bytes;
  }

 private:
  static unsigned digit(char c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (c >= '0' && c <= '9') return c - '0' + 52;
    if (c == '+' || c == '/') return c == '+' ? 62 : 63;
    throw FormatError("the data is not base64: it holds " + excerpt({&c, 1}));
  }

  std::string_view data_;
  bool base64_;
  unsigned bits_ = 0, bit_count_ = 0;
};

/// Returns whether `packed` unpacks to exactly `size` bytes.
bool unpack(const std::string& compressor, const std::string& packed, char* out, std::size_t size) {
  const auto* const in = reinterpret_cast<const std::uint8_t*>(packed.data());
  if (compressor == "vtkZLibDataCompressor") {
    uLongf length = size;
    return uncompress(reinterpret_cast<Bytef*>(out), &length, in, packed.size()) == Z_OK &&
           length == size;
  }
#ifdef SUPPORT_HAVE_LZ4
  if (compressor == "vtkLZ4DataCompressor") {
    return (size | packed.size()) >> 31 == 0 &&
           LZ4_decompress_safe(packed.data(), out, static_cast<int>(packed.size()),
                               static_cast<int>(size)) == static_cast<int>(size);
  }
#endif
#ifdef SUPPORT_HAVE_LZMA
  if (compressor == "vtkLZMADataCompressor") {
    std::uint64_t memory_limit = 1U << 30;
    std::size_t read = 0;
    std::size_t written = 0;
    return lzma_stream_buffer_decode(&memory_limit, 0, nullptr, in, &read, packed.size(),
                                     reinterpret_cast<std::uint8_t*>(out), &written,
                                     size) == LZMA_OK &&
           written == size;
  }
#endif
  throw FormatError("this build cannot unpack " + excerpt(compressor) +
                    "; save the file with zlib, or install liblz4 and liblzma and build again");
}

}  // namespace

std::string decode_payload(std::string_view data, bool base64, const PayloadFormat& format,
                           std::size_t max_bytes) {
  ByteSource source(data, base64);
  const auto size = [&](std::size_t most) {
    const double value =
        decode_numbers(source.take(format.header_bytes),
                       {NumberType::unsigned_integer, format.header_bytes}, format.big_endian)[0];
    if (value > static_cast<double>(most))
      throw FormatError("its header claims more data than there can be");
    return static_cast<std::size_t>(value);
  };
  if (format.compressor.empty()) return source.take(size(max_bytes));

  const std::size_t blocks = size(data.size() / format.header_bytes);
  const std::size_t block_bytes = size(std::size_t{1} << 40);
  const std::size_t last_bytes = size(block_bytes);
  std::vector<std::size_t> packed_sizes;
  while (packed_sizes.size() < blocks) packed_sizes.push_back(size(data.size()));

  std::string bytes;
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t length = block + 1 == blocks && last_bytes != 0 ? last_bytes : block_bytes;
    const std::string packed = source.take(packed_sizes[block]);
    constexpr std::size_t best_ratio = 8192;  // of LZMA; zlib reaches 1032 and LZ4 255
    if (length > max_bytes - bytes.size() || length / best_ratio > packed.size()) {
      throw FormatError("its header claims more data than there can be");
    }
    bytes.resize(bytes.size() + length);
    if (!unpack(format.compressor, packed, bytes.data() + bytes.size() - length, length)) {
      throw FormatError("compressed block " + std::to_string(block) + " is damaged");
    }
  }
  return bytes;
}

}  // namespace examples
