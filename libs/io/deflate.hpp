// Compresses a stream of bytes with gzip.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace io {

/// zlib's compression level. On per-pixel counts, higher levels are several times slower, and their
/// output is only a tenth smaller.
constexpr int deflate_level = 3;

/// Compresses all the bytes at once, several times as fast as a Deflater and a little less well.
std::string gzip_quickly(std::string_view bytes);

class Deflater {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Deflater(Sink sink);
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater();

  void write(std::string_view bytes);
  /// Ends the stream.
  void finish();

 private:
  void pump(std::string_view bytes, int flush);

  std::unique_ptr<z_stream_s> stream_;
  Sink sink_;
};

}  // namespace io
