// Reads a file from front to back, as bytes or as lines, whether or not it is compressed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace io {

/// An input file. gzip and xz are recognised by their first bytes, and decompressed. Errors name
/// the file.
class InputFile {
 public:
  enum Mode : std::uint8_t {
    /// Decompresses, but refuses data that inflates nearly as much as its format allows.
    unpacked,
    unpacked_without_limit,  ///< Decompresses any amount, for a reader with its own limit.
    as_stored,
  };

  explicit InputFile(std::string path, Mode mode = unpacked);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// The next `bytes` bytes, or all that are left, without taking them. Valid until the next call.
  std::string_view peek(std::size_t bytes);
  /// Like peek(), but consumes the bytes.
  std::string_view read(std::size_t bytes);

  /// Skips a UTF-8 byte-order mark, and throws for UTF-16. Call it before reading a text file.
  void begin_text();

  const std::string& path() const { return path_; }
  /// The number of bytes consumed so far, after decompression.
  std::uint64_t offset() const { return offset_; }
  /// The fraction of the file on disk that has been read, or 0 if its size is unknown.
  double progress() const;

 private:
  class Source;

  std::string path_;
  std::unique_ptr<Source> source_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0, end_ = 0;
  std::uint64_t offset_ = 0;
};

/// Reads a text file line by line, without the byte-order mark and the line ends. Those are LF or
/// CRLF, or CR in a file with no LF near its start.
class LineReader {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{16} << 20;

  explicit LineReader(InputFile& file);

  /// The next line, which is valid until the next call. Empty at the end of the file.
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
