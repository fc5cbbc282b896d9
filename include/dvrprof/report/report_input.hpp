// A stream buffer over a saved report. Nearly all of its bytes are the numbers of maps, which
// take_counts() parses ten times as fast as the JSON library does.
#pragma once

#include <algorithm>
#include <cstring>
#include <streambuf>
#include <string>
#include <vector>

#include "dvrprof/detail/config.hpp"
#include "dvrprof/pixel_map.hpp"

namespace dvrprof::detail {

class ReportInput : public std::streambuf {
 public:
  explicit ReportInput(std::streambuf& source) : source_(source) {}

  /// Parses the next unsigned integers of a JSON array into `map`, until that has over `most`
  /// elements. It leaves the array's last element, and anything unusual, to the JSON library.
  void take_counts(PixelMap& map, u64 most) {
    for (u64 size = map.size(); size <= most;) {
      if (egptr() - gptr() < 4096) refill();
      // Make room for all counts in the buffer: each takes at least two bytes, a digit and a comma.
      MapPages::resize(map, size + static_cast<u64>(egptr() - gptr()) / 2);
      const u64 before = size;
      char* next = gptr();
      while (take_count(next, map, size)) {
      }
      setg(eback(), next, egptr());
      MapPages::resize(map, size);
      if (size == before) return;
    }
  }

  /// Returns the rest of the input, but stops soon after `most` bytes.
  std::string take_rest(u64 most) {
    std::string rest;
    while (rest.size() <= most && underflow() != traits_type::eof()) {
      const std::streamsize coming = std::max<std::streamsize>(0, source_.in_avail());
      const u64 all = rest.size() + static_cast<u64>(coming) + capacity;
      if (all > rest.capacity() && all <= most) rest.reserve(all + capacity);
      rest.append(gptr(), egptr());
      setg(eback(), egptr(), egptr());
    }
    return rest;
  }

  u64 offset() const { return read_ - static_cast<u64>(egptr() - gptr()); }

 private:
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static char* after_spaces(char* at) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') ++at;
    return at;
  }

  /// Appends the count at `next` (or four zeros) and moves on. Fails unless another count follows.
  __attribute__((always_inline)) static bool take_count(char*& next, PixelMap& map, u64& size) {
    if (std::memcmp(next, "0,0,0,0,0", 9) == 0) {
      next += 8;
      size += 4;
      return true;
    }
    char* const first = after_spaces(next);
    char* at = first;
    u64 count = 0;
    for (; is_digit(*at); ++at) count = 10 * count + static_cast<u64>(*at - '0');
    if (at == first || at - first > 19 || (*first == '0' && at - first > 1) || *at != ',')
      return false;
    at = after_spaces(at + 1);
    if (!is_digit(*at)) return false;
    if (count != 0) map.set(size, count);
    ++size;
    next = at;
    return true;
  }

  int_type underflow() override {
    if (gptr() == egptr()) refill();
    return gptr() == egptr() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  void refill() {
    char* const begin = buffer_.data();
    char* const kept = std::copy(gptr(), egptr(), begin);
    const std::streamsize count = source_.sgetn(kept, begin + capacity - kept);
    read_ += static_cast<u64>(count);
    kept[count] = 0;
    setg(begin, begin, kept + count);
  }

  static constexpr std::size_t capacity = 1 << 16;

  std::streambuf& source_;
  std::vector<char> buffer_ = std::vector<char>(capacity + 16);
  u64 read_ = 0;
};

}  // namespace dvrprof::detail
