// Reads CSV and similar tables, as scripts and spreadsheets save them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace io {

using CsvRow = std::vector<std::string>;

constexpr std::size_t max_columns = 1 << 14;  ///< The most that a spreadsheet can have.

/// Splits a line into cells, without their quotes and surrounding spaces. If the separator is a
/// space, a run of spaces counts as one. A row that is too long is cut to max_columns + 1 cells.
CsvRow split_row(std::string_view line, char separator);

struct NumberColumn {
  std::string name;            ///< Empty if the header has none, or there is no header.
  std::vector<double> values;  ///< NaN where a cell is empty, or says NA or NaN.
};

struct NumberTable {
  std::string path;
  std::vector<NumberColumn> columns;  ///< At least one, and all of one length.
  std::vector<std::uint64_t> lines;   ///< Each row's line number in the file, for messages.

  /// Throws "path:line: problem".
  [[noreturn]] void fail(std::size_t row, const std::string& problem) const;
};

/// Reads a table of numbers. It infers the separator (tab, semicolon, comma, bar or spaces), the
/// decimal mark and the header, which may have titles above it. It skips blank rows, comments (#)
/// and columns with no number. Errors name the file and the line.
NumberTable read_number_table(const std::string& path, std::size_t max_cells);

}  // namespace io
