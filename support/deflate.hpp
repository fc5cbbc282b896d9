// Compresses a stream of bytes.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

struct z_stream_s;

namespace support {

class Deflater {
 public:
  using Sink = std::function<void(std::string_view)>;
  enum class Wrapper : unsigned char { none, gzip };

  Deflater(Wrapper wrapper, Sink sink);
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

}  // namespace support
