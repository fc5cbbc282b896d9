// Reads a file from front to back, as bytes or as lines, whether or not it is compressed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace io {

/// gzip and xz are recognised by their first bytes. Errors name the file.
class InputFile {
 public:
  enum Mode : std::uint8_t {
    /// Refuses data that inflates nearly as much as its format can, which real text never does.
    unpacked,
    unpacked_without_limit,  ///< For a reader that has a limit of its own.
    as_stored,
  };

  explicit InputFile(std::string path, Mode mode = unpacked);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// The next `bytes` bytes, or all that are left, without taking them. Valid until the next call.
  std::string_view peek(std::size_t bytes);
  /// The same, and takes them.
  std::string_view read(std::size_t bytes);

  /// Call it first on a text file. It takes a byte-order mark, and throws for UTF-16.
  void begin_text();

  const std::string& path() const { return path_; }
  /// How much was taken, after decompression.
  std::uint64_t offset() const { return offset_; }
  /// The share of the file on disk that has been read, or 0 if its size is unknown.
  double progress() const;

 private:
  class Source;

  std::string path_;
  std::unique_ptr<Source> source_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0, end_ = 0;
  std::uint64_t offset_ = 0;
};

/// Lines without their ends (LF, CRLF, or CR in a file with no LF near its start), and without a
/// byte-order mark.
class LineReader {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{16} << 20;

  explicit LineReader(InputFile& file);

  /// Valid until the next call. Empty at the end of the file.
  std::optional<std::string_view> next();
  /// Whether the last line lacked its end, and so may have been cut short.
  bool unterminated() const { return unterminated_; }
  std::uint64_t number() const { return number_; }
  const InputFile& file() const { return file_; }

  /// Throws "path:line: problem".
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  InputFile& file_;
  std::uint64_t number_ = 0;
  char line_end_ = '\n';
  bool unterminated_ = false;
};

}  // namespace io
