#include "datasets/formats/vtk_payload.hpp"

#include <vector>

#include "datasets/formats/numbers.hpp"
#include "io/unpack.hpp"

namespace datasets {
namespace {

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
    std::string bytes;
    while (bytes.size() < count) {
      if (data_.empty()) throw FormatError("the data ends early");
      const char c = data_.front();
      data_.remove_prefix(1);
      if (c == '=') {
        bit_count_ = 0;  // header and blocks are encoded apart, so padding comes mid-stream
      } else if (!io::is_space(c)) {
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

  std::string_view& data_;
  bool base64_;
  unsigned bits_ = 0, bit_count_ = 0;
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
