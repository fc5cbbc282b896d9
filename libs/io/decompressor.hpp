// One interface to the streams of zlib, libbz2 and liblzma.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace io {

enum class Packing : std::uint8_t {
  deflate,  ///< Deflate, with zlib's header or gzip's.
  bzip2,
  xz,
  lz4_block,  ///< A raw LZ4 block, which unpack() takes but Decompressor does not.
};

/// Decompresses one stream, piece by piece.
class Decompressor {
 public:
  enum class State : std::uint8_t { running, ended, damaged };

  /// `packing` must be a stream format, so not lz4_block.
  static std::unique_ptr<Decompressor> make(Packing packing);

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  /// Takes bytes from the front of `input`, writes up to `room` bytes, and returns how many it has
  /// written. If it neither takes nor writes any, it needs more input.
  virtual std::size_t run(std::string_view& input, char* out, unsigned room) = 0;

  State state() const { return state_; }

 protected:
  State state_ = State::running;
};

}  // namespace io
