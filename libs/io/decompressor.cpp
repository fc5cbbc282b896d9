#include "io/decompressor.hpp"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>

#include <algorithm>
#include <new>

namespace io {
namespace {

using State = Decompressor::State;

State state_of(bool ended, bool sound) {
  return ended ? State::ended : sound ? State::running : State::damaged;
}

struct Zlib {
  z_stream stream{};
  bool open() { return inflateInit2(&stream, MAX_WBITS + 32) == Z_OK; }
  void close() { inflateEnd(&stream); }
  State step() {
    const int status = inflate(&stream, Z_NO_FLUSH);
    return state_of(status == Z_STREAM_END, status == Z_OK || status == Z_BUF_ERROR);
  }
};

struct Bzip2 {
  bz_stream stream{};
  bool open() { return BZ2_bzDecompressInit(&stream, 0, 0) == BZ_OK; }
  void close() { BZ2_bzDecompressEnd(&stream); }
  State step() {
    const int status = BZ2_bzDecompress(&stream);
    return state_of(status == BZ_STREAM_END, status == BZ_OK);
  }
};

struct Xz {
  static constexpr std::uint64_t most_memory = 256 << 20;  // xz -9 needs 65 MiB
  lzma_stream stream{};
  bool open() { return lzma_stream_decoder(&stream, most_memory, 0) == LZMA_OK; }
  void close() { lzma_end(&stream); }
  State step() {
    const lzma_ret status = lzma_code(&stream, LZMA_RUN);
    return state_of(status == LZMA_STREAM_END, status == LZMA_OK || status == LZMA_BUF_ERROR);
  }
};

/// Drives zlib, libbz2 or liblzma, whose stream structs have members of the same names.
template <class Library>
class LibraryDecompressor final : public Decompressor {
 public:
  LibraryDecompressor() {
    if (!library_.open()) throw std::bad_alloc();
  }
  ~LibraryDecompressor() override { library_.close(); }

  std::size_t run(std::string_view& input, char* out, unsigned room) override {
    auto& stream = library_.stream;
    const auto offered = static_cast<unsigned>(std::min<std::size_t>(input.size(), 1 << 30));
    stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(input.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out);
    stream.avail_out = room;
    state_ = library_.step();
    input.remove_prefix(offered - stream.avail_in);
    return room - stream.avail_out;
  }

 private:
  Library library_;
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::make(Packing packing) {
  if (packing == Packing::deflate) return std::make_unique<LibraryDecompressor<Zlib>>();
  if (packing == Packing::bzip2) return std::make_unique<LibraryDecompressor<Bzip2>>();
  return std::make_unique<LibraryDecompressor<Xz>>();
}

}  // namespace io
