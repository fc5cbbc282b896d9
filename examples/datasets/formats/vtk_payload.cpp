#include "datasets/formats/vtk_payload.hpp"

#include <cctype>
#include <utility>
#include <vector>

#include "datasets/formats/numbers.hpp"
#include "io/base64.hpp"
#include "io/unpack.hpp"

namespace datasets {
namespace {

/// Takes bytes from the front of raw or base64 data.
class ByteSource {
 public:
  ByteSource(std::string_view& data, bool base64) : data_(data), base64_(base64) {}

  std::string take(std::size_t count) {
    if (!base64_) {
      if (count > data_.size()) throw FormatError("the data ends early");
      std::string bytes(data_.substr(0, count));
      data_.remove_prefix(count);
      return bytes;
    }
    while (decoded_.size() < count) {
      const std::string digits =
          take_digits(std::min<std::size_t>((count - decoded_.size() + 2) / 3 * 4, 1 << 20));
      if (digits.empty()) throw FormatError("the data ends early");
      decoded_ += io::from_base64(digits);
    }
    std::string bytes = std::exchange(decoded_, decoded_.substr(count));
    bytes.resize(count);
    return bytes;
  }

 private:
  /// Up to `most` base64 digits, without white space. It stops at padding, which also occurs within
  /// the data, since VTK encodes the header and the blocks separately.
  std::string take_digits(std::size_t most) {
    std::string digits;
    for (; digits.size() < most && !data_.empty(); data_.remove_prefix(1)) {
      const char c = data_[0];
      if (c == '=' && !digits.empty()) break;
      if (c == '=' || io::is_space(c)) continue;
      if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '+' && c != '/')
        throw FormatError("the data is not base64: it holds " + excerpt({&c, 1}));
      digits += c;
    }
    return digits;
  }

  std::string_view& data_;
  bool base64_;
  std::string decoded_;  ///< Bytes that were decoded but not yet taken.
};

io::Packing packing_of(const std::string& compressor) {
  const std::string name = lower_case(compressor);
  if (name == "vtkzlibdatacompressor") return io::Packing::deflate;
  if (name == "vtklz4datacompressor") return io::Packing::lz4_block;
  if (name == "vtklzmadatacompressor") return io::Packing::xz;
  throw FormatError("the compressor " + excerpt(compressor) + " is unknown");
}

}  // namespace

std::string decode_payload(std::string_view& data, bool base64, const PayloadFormat& format,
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

  const io::Packing packing = packing_of(format.compressor);
  const std::size_t blocks = size(data.size() / format.header_bytes);
  const std::size_t block_bytes = size(std::size_t{1} << 40);
  const std::size_t last_bytes = size(block_bytes);
  std::vector<std::size_t> packed_sizes;
  while (packed_sizes.size() < blocks) packed_sizes.push_back(size(data.size()));

  std::string bytes;
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t length = block + 1 == blocks && last_bytes != 0 ? last_bytes : block_bytes;
    const std::string packed = source.take(packed_sizes[block]);
    if (length > max_bytes - bytes.size())
      throw FormatError("its header claims more data than there can be");
    const std::size_t end = bytes.size() + length;
    io::Unpacked state = io::unpack(packing, packed, length, bytes);
    if (state == io::Unpacked::whole && bytes.size() != end) state = io::Unpacked::truncated;
    if (state != io::Unpacked::whole) {
      throw FormatError("compressed block " + std::to_string(block) + ' ' +
                        io::describe(state, length));
    }
  }
  return bytes;
}

}  // namespace datasets
