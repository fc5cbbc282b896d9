// Numbers, names and tables as plain text.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// Escapes control characters as \xNN, so that a name cannot break a table or control a terminal.
inline std::string printable(const std::string& text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<u8>(text[i]);
    const bool c1 = byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80;
    if (c1) byte = static_cast<u8>(text[++i]);
    if (c1 || byte < 0x20 || byte == 0x7f) {
      out += {'\\', 'x', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    } else {
      out += text[i];
    }
  }
  return out;
}

/// 1234567 as "1,234,567", whatever the locale.
inline std::string grouped(u64 count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

/// value * scale with one decimal, or "-" for no data.
inline std::string one_decimal(std::optional<double> value, double scale, const char* unit) {
  if (!value) return "-";
  const long long tenths = std::llround(std::abs(*value) * scale * 10);
  return (*value < 0 && tenths != 0 ? "-" : "") + std::to_string(tenths / 10) + '.' +
         std::to_string(tenths % 10) + unit;
}

inline std::string percent(std::optional<double> share) { return one_decimal(share, 100, "%"); }

/// A time with three digits and a unit, such as "12.3 ms".
inline std::string duration(double seconds) {
  const char* unit = " s";
  for (const char* smaller : {" ms", " us", " ns"}) {
    if (seconds >= 0.9995 || seconds == 0) break;
    seconds *= 1000;
    unit = smaller;
  }
  const u64 steps = seconds < 9.995 ? 100 : seconds < 99.95 ? 10 : 1;
  const auto digits = static_cast<u64>(std::min(seconds * static_cast<double>(steps) + 0.5, 1e18));
  return grouped(digits / steps) +
         (steps == 1 ? "" : '.' + std::to_string(steps + digits % steps).substr(1)) + unit;
}

/// Breaks text at spaces into lines of about 100 bytes, each with the indent and a line end.
inline std::string wrapped(std::string text, const std::string& indent) {
  std::string out;
  for (std::size_t at = 0; text.size() > 96 && (at = text.rfind(' ', 96)) != std::string::npos;) {
    out += indent + text.substr(0, at) + '\n';
    text.erase(0, at + 1);
  }
  return out + indent + text + '\n';
}

/// Columns of text. The first `left_columns` are aligned left, the others right.
class TextTable {
 public:
  explicit TextTable(std::size_t left_columns = 1) : left_columns_(left_columns) {}

  void add_row(std::vector<std::string> cells) {
    widths_.resize(std::max(widths_.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      cells[i] = printable(cells[i]);
      if (length(cells[i]) <= widest) widths_[i] = std::max(widths_[i], length(cells[i]));
    }
    rows_.push_back(std::move(cells));
  }

  /// Adds an empty line, and then a row of headings.
  void add_section(std::vector<std::string> headings) {
    add_row({});
    add_row(std::move(headings));
  }

  std::string text() const {
    std::string out;
    for (const std::vector<std::string>& row : rows_) {
      std::string line;
      for (std::size_t i = 0; i < row.size(); ++i) {
        // A very long name gets a line of its own, so that it does not pad all the others.
        const bool is_long = length(row[i]) > widths_[i];
        const std::string padding = is_long ? '\n' + std::string(i == 0 ? widths_[0] : 0, ' ')
                                            : std::string(widths_[i] - length(row[i]), ' ');
        line.append(i == 0 ? "" : "  ")
            .append(i < left_columns_ || is_long ? row[i] + padding : padding + row[i]);
      }
      out += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return out;
  }

 private:
  static constexpr std::size_t widest = 72;

  /// The width of a cell's text, in code points.
  static std::size_t length(const std::string& text) {
    return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
  }

  std::size_t left_columns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace dvrprof::detail
