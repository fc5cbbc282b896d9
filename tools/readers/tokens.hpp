// Splits a line of an Accel-Sim or NVBit trace into tokens, from left to right.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/input_file.hpp"
#include "io/words.hpp"

namespace tools {

/// `what` names a token in the error that is thrown if it is missing or malformed.
class Tokens {
 public:
  Tokens(std::string_view text, const io::LineReader& lines) : rest_(text), lines_(lines) {}

  bool empty() {
    while (!rest_.empty() && separates(rest_.front())) rest_.remove_prefix(1);
    return rest_.empty();
  }

  std::string_view word(const char* what) {
    if (empty())
      lines_.fail(std::string("the line ends before ") + what + "; is the file truncated?");
    std::size_t length = 0;
    while (length < rest_.size() && !separates(rest_[length])) ++length;
    const std::string_view found = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return found;
  }

  template <class T = std::uint32_t>
  T decimal(const char* what) {
    return parse<T>(word(what), 0, 10, what);
  }

  /// Takes a hexadecimal number, with or without 0x.
  template <class T = std::uint64_t>
  T hexadecimal(const char* what) {
    const std::string_view text = word(what);
    return parse<T>(text, text.size() > 2 && text[0] == '0' && (text[1] | 32) == 'x' ? 2 : 0, 16,
                    what);
  }

  std::array<std::uint32_t, 3> triple(const char* what) {
    return {decimal(what), decimal(what), decimal(what)};
  }

  /// Moves past the next `text`, which must be there.
  Tokens& after(std::string_view text) {
    const std::size_t at = rest_.find(text);
    if (at == std::string_view::npos) {
      lines_.fail("the line lacks \"" + std::string(text) + "\"; is the file truncated?");
    }
    rest_.remove_prefix(at + text.size());
    return *this;
  }

  /// Takes the words of `text`, which must come next.
  Tokens& expect(std::string_view text) {
    for (auto wanted = io::take_word(text); !wanted.empty(); wanted = io::take_word(text)) {
      const std::string_view found = word("its last column");
      if (found != wanted)
        lines_.fail("unknown column " + io::excerpt(found) + ", in place of " +
                    io::excerpt(wanted));
    }
    return *this;
  }

  std::string_view rest() {
    return empty() ? rest_ : rest_.substr(0, rest_.find_last_not_of(" \t") + 1);
  }

 private:
  static bool separates(char c) {
    return c == ' ' || c == ',' || c == '\t' || c == '(' || c == ')';
  }

  template <class T>
  T parse(std::string_view text, std::size_t skip, int base, const char* what) const {
    T value{};
    const auto [end, error] =
        std::from_chars(text.data() + skip, text.data() + text.size(), value, base);
    if (error != std::errc() || end != text.data() + text.size()) {
      lines_.fail(std::string("expected ") + what + ", not " + io::excerpt(text));
    }
    return value;
  }

  std::string_view rest_;
  const io::LineReader& lines_;
};

}  // namespace tools
