// Splits the text of input files into lines, words and numbers, whatever the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <dvrprof/detail/text_input.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace io {

using dvrprof::detail::lower_case;
using dvrprof::detail::utf8_text;

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

inline bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes the next run of characters other than white space from `text`, and returns it.
inline std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::find_if_not(text.begin(), text.end(), is_space) - text.begin());
  const std::string_view word =
      text.substr(0, std::find_if(text.begin(), text.end(), is_space) - text.begin());
  text.remove_prefix(word.size());
  return word;
}

/// Removes a line and its LF from `text`, and returns the line.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Quotes up to 60 bytes of a file for an error message. It stops at a NUL, which would cut what().
inline std::string excerpt(std::string_view text) {
  if (text.empty()) return "nothing";
  const std::string_view start = text.substr(0, 60);
  const std::string_view shown = start.substr(0, start.find('\0'));
  return shown.empty() ? "a zero byte" : '"' + std::string(shown) + '"';
}

/// Parses a number as C writes them, "nan" and "inf" included. Empty unless it is the whole word.
inline std::optional<double> to_number(std::string_view word) {
  if (starts_with(word, "+")) word.remove_prefix(1);
  const char* const end = word.data() + word.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(end - word.size(), end, value);
  const bool underflows =
      error == std::errc::result_out_of_range && lower_case(word).find("e-") != std::string::npos;
  if (stop != end || (error != std::errc() && !underflows)) return std::nullopt;
  return value;
}

}  // namespace io
