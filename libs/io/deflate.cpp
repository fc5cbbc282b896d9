#include "io/deflate.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <array>
#include <new>

namespace io {

std::string gzip_quickly(std::string_view bytes) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const std::size_t room = libdeflate_gzip_compress_bound(compressor.get(), bytes.size());
  const std::unique_ptr<char[]> out(new char[room]);  // uninitialised, so only its start is touched
  return {out.get(),
          libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), out.get(), room)};
}

Deflater::Deflater(Sink sink) : stream_(std::make_unique<z_stream>()), sink_(std::move(sink)) {
  constexpr int window = MAX_WBITS + 16;  // asks for the wrapper of gzip
  if (deflateInit2(stream_.get(), deflate_level, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

Deflater::~Deflater() { deflateEnd(stream_.get()); }

void Deflater::write(std::string_view bytes) {
  constexpr std::size_t most = 1 << 30;  // zlib counts in 32 bits
  for (std::size_t done = 0; done < bytes.size(); done += most)
    pump(bytes.substr(done, most), Z_NO_FLUSH);
}

void Deflater::finish() { pump({}, Z_FINISH); }

void Deflater::pump(std::string_view bytes, int flush) {
  std::array<char, 1 << 15> out;  // NOLINT(*-member-init)
  stream_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream_->avail_in = static_cast<uInt>(bytes.size());
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(out.data());
    stream_->avail_out = out.size();
    deflate(stream_.get(), flush);
    sink_({out.data(), out.size() - stream_->avail_out});
  } while (stream_->avail_out == 0);
}

}  // namespace io
