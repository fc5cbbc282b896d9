#include "io/input_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "io/decompressor.hpp"
#include "io/words.hpp"

namespace io {
namespace {

constexpr std::size_t block_bytes = 1 << 16;

}  // namespace

/// The file's bytes, decompressed. Its errors do not name the file.
class InputFile::Source {
 public:
  Source(const std::string& path, Mode mode) : file_(std::fopen(path.c_str(), "rb")), mode_(mode) {
    if (!file_) throw std::runtime_error(std::strerror(errno));
    std::error_code unknown;
    size_ = std::filesystem::file_size(path, unknown);
    if (unknown) size_ = 0;
    refill();
    if (mode == as_stored) return;
    if (starts_with(input_, "\x1f\x8b")) packing_ = Packing::deflate;
    if (starts_with(input_, "\3757zXZ")) packing_ = Packing::xz;
  }

  /// Writes up to `room` decompressed bytes, and returns how many: 0 only at the end of the file.
  std::size_t read(char* out, std::size_t room) {
    for (;;) {
      if (input_.empty()) refill();
      const bool at_end = input_.empty();
      if (at_end && !stream_) return 0;
      const std::size_t made = decode(out, std::min(room, block_bytes));
      check_inflation(made);
      if (made != 0) return made;
      if (at_end && stream_) throw std::runtime_error("the compressed data is truncated");
    }
  }

  double progress() const {
    return size_ == 0 ? 0 : static_cast<double>(taken_) / static_cast<double>(size_);
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void refill() {
    input_ = {block_.data(), std::fread(block_.data(), 1, block_.size(), file_.get())};
    if (std::ferror(file_.get()) != 0) throw std::runtime_error(std::strerror(errno));
    taken_ += input_.size();
  }

  /// Refuses a decompression bomb. gzip can inflate 1032 times and xz about 7000, but real data
  /// stays far below that. Each 128 MiB of output is judged alone, so that real data cannot hide a
  /// bomb.
  void check_inflation(std::size_t made) {
    constexpr std::uint64_t window_bytes = 128 << 20;
    window_output_ += made;
    if (mode_ != unpacked || window_output_ < window_bytes) return;
    const std::uint64_t used = taken_ - input_.size();
    const std::uint64_t most = packing_ == Packing::xz ? 3000 : 400;
    if (window_output_ / most > used - window_start_) {
      throw std::runtime_error("the compressed data inflates more than " + std::to_string(most) +
                               " times; if that is as it should be, unpack the file first");
    }
    window_output_ = 0;
    window_start_ = used;
  }

  std::size_t decode(char* out, std::size_t room) {
    if (!packing_) {
      const std::size_t copied = input_.copy(out, room);
      input_.remove_prefix(copied);
      return copied;
    }
    // Streams may be joined end to end, and xz allows zeros after each.
    if (!stream_ && packing_ == Packing::xz)
      input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
    if (!stream_ && input_.empty()) return 0;
    if (!stream_) stream_ = Decompressor::make(*packing_);
    const std::size_t made = stream_->run(input_, out, static_cast<unsigned>(room));
    if (stream_->state() == Decompressor::State::damaged)
      throw std::runtime_error("the compressed data is damaged");
    if (stream_->state() == Decompressor::State::ended) stream_.reset();
    return made;
  }

  std::unique_ptr<std::FILE, Close> file_;
  Mode mode_;
  std::uint64_t size_ = 0, taken_ = 0;
  std::uint64_t window_start_ = 0, window_output_ = 0;
  std::vector<char> block_ = std::vector<char>(block_bytes);
  std::string_view input_;
  std::optional<Packing> packing_;
  std::unique_ptr<Decompressor> stream_;  ///< Null between streams, where the file may end.
};

InputFile::InputFile(std::string path, Mode mode) : path_(std::move(path)) {
  try {
    source_ = std::make_unique<Source>(path_, mode);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(path_ + ": " + error.what());
  }
}

InputFile::~InputFile() = default;

std::string_view InputFile::peek(std::size_t bytes) try {
  if (end_ - begin_ < bytes && begin_ != 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
  }
  // The buffer grows only as data arrives, so a false length in a file costs no memory.
  while (end_ - begin_ < bytes) {
    buffer_.resize(std::max(buffer_.size(), end_ + block_bytes));
    const std::size_t made = source_->read(buffer_.data() + end_, buffer_.size() - end_);
    if (made == 0) break;
    end_ += made;
  }
  return {buffer_.data() + begin_, std::min(bytes, end_ - begin_)};
} catch (const std::runtime_error& error) {
  throw std::runtime_error(path_ + ": after " + std::to_string(offset_ + end_ - begin_) +
                           " bytes: " + error.what());
}

std::string_view InputFile::read(std::size_t bytes) {
  const std::string_view taken = peek(bytes);
  begin_ += taken.size();
  offset_ += taken.size();
  return taken;
}

void InputFile::begin_text() {
  const std::string_view start = peek(3);
  read(start.size() - utf8_text(start, path_).size());
}

double InputFile::progress() const { return source_->progress(); }

LineReader::LineReader(InputFile& file) : file_(file) {
  file.begin_text();
  const std::string_view start = file.peek(block_bytes);
  if (start.find('\n') == std::string_view::npos && start.find('\r') < start.size() - 1)
    line_end_ = '\r';
}

std::optional<std::string_view> LineReader::next() {
  if (file_.peek(1).empty()) return std::nullopt;
  ++number_;
  for (std::size_t window = 1024; window <= max_line_bytes; window *= 4) {
    const std::string_view ahead = file_.peek(window);
    const std::size_t end = ahead.find(line_end_);
    unterminated_ = end == std::string_view::npos;
    if (unterminated_ && ahead.size() == window) continue;
    std::string_view line = file_.read(unterminated_ ? ahead.size() : end + 1).substr(0, end);
    if (!line.empty() && line.back() == '\r') line.remove_suffix(1);
    return line;
  }
  fail("the line is longer than 16 MiB");
}

void LineReader::fail(const std::string& problem) const {
  throw std::runtime_error(file_.path() + ':' + std::to_string(number_) + ": " + problem);
}

}  // namespace io
