#include "support/unpack.hpp"

#include <zlib.h>
#ifdef SUPPORT_HAVE_BZIP2
#include <bzlib.h>
#endif
#ifdef SUPPORT_HAVE_LZ4
#include <lz4.h>
#endif
#ifdef SUPPORT_HAVE_LZMA
#include <lzma.h>
#endif

#include <algorithm>
#include <memory>
#include <new>

#include "support/words.hpp"

namespace support {
namespace {

/// Drives a stream of zlib, bzip2 or liblzma, which have these members in common. `step` returns
/// `truncated` for as long as the stream goes on. `end` is the size that `out` must not pass.
template <class Stream, class Step>
Unpacked drain(Stream& stream, std::string_view& packed, std::size_t end, std::string& out,
               const Step& step) {
  for (;;) {
    // One byte more than is allowed shows that there is too much.
    const std::size_t size = out.size();
    const std::size_t room = std::min<std::size_t>(end - size + 1, 1 << 16);
    const std::size_t offered = std::min<std::size_t>(packed.size(), 1 << 30);
    out.resize(size + room);
    stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(packed.data()));
    stream.avail_in = static_cast<unsigned>(offered);
    stream.next_out = reinterpret_cast<decltype(stream.next_out)>(&out[size]);
    stream.avail_out = static_cast<unsigned>(room);
    const Unpacked state = step();
    packed.remove_prefix(offered - stream.avail_in);
    out.resize(std::min<std::size_t>(size + room - stream.avail_out, end));
    if (size + room - stream.avail_out > end) return Unpacked::too_long;
    if (state != Unpacked::truncated || (stream.avail_in == offered && stream.avail_out == room))
      return state;
  }
}

Unpacked state_of(bool ended, bool sound) {
  return ended ? Unpacked::whole : sound ? Unpacked::truncated : Unpacked::damaged;
}

Unpacked unpack_stream(Packing packing, std::string_view& packed, std::size_t end,
                       std::string& out) {
  if (packing == Packing::deflate) {
    z_stream stream{};
    if (inflateInit2(&stream, MAX_WBITS + 32) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
    return drain(stream, packed, end, out, [&] {
      const int status = inflate(&stream, Z_NO_FLUSH);
      return state_of(status == Z_STREAM_END, status == Z_OK || status == Z_BUF_ERROR);
    });
  }
#ifdef SUPPORT_HAVE_BZIP2
  if (packing == Packing::bzip2) {
    bz_stream stream{};
    if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK) throw std::bad_alloc();
    const std::unique_ptr<bz_stream, int (*)(bz_stream*)> closer(&stream, BZ2_bzDecompressEnd);
    return drain(stream, packed, end, out, [&] {
      const int status = BZ2_bzDecompress(&stream);
      return state_of(status == BZ_STREAM_END, status == BZ_OK);
    });
  }
#endif
#ifdef SUPPORT_HAVE_LZMA
  if (packing == Packing::xz) {
    constexpr std::uint64_t most_memory = 128 << 20;  // xz -9 needs 65 MiB
    lzma_stream stream{};
    if (lzma_stream_decoder(&stream, most_memory, 0) != LZMA_OK) throw std::bad_alloc();
    const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> closer(&stream, lzma_end);
    return drain(stream, packed, end, out, [&] {
      const lzma_ret status = lzma_code(&stream, LZMA_RUN);
      return state_of(status == LZMA_STREAM_END, status == LZMA_OK || status == LZMA_BUF_ERROR);
    });
  }
#endif
#ifdef SUPPORT_HAVE_LZ4
  if (packing == Packing::lz4_block) {
    constexpr std::size_t best_ratio = 255;
    const std::size_t size = out.size();
    const std::size_t room = std::min(end - size, packed.size() * best_ratio);
    if ((room | packed.size()) >> 31 != 0) return Unpacked::damaged;
    out.resize(size + room);
    const int made = LZ4_decompress_safe(packed.data(), &out[size], static_cast<int>(packed.size()),
                                         static_cast<int>(room));
    out.resize(size + std::max(made, 0));
    packed = {};
    return state_of(made >= 0, false);
  }
#endif
  return Unpacked::unsupported;
}

}  // namespace

Unpacked unpack(Packing packing, std::string_view packed, std::size_t most, std::string& out) {
  const std::string_view signature = packed.substr(0, 2);
  const std::size_t end = out.size() + most;
  Unpacked state = unpack_stream(packing, packed, end, out);
  while (state == Unpacked::whole && !packed.empty() && starts_with(packed, signature))
    state = unpack_stream(packing, packed, end, out);
  return state;
}

std::string describe(Unpacked problem, std::size_t most) {
  if (problem == Unpacked::too_long)
    return "inflates to more than the " + std::to_string(most) + " bytes that the header allows";
  if (problem == Unpacked::unsupported) {
    return "needs a library that this build lacks; save the file with zlib or gzip, or install "
           "liblz4, liblzma and libbz2 and build again";
  }
  return problem == Unpacked::truncated ? "is truncated" : "is damaged";
}

}  // namespace support
