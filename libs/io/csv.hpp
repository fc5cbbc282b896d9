// Tables as scripts and spreadsheets save them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace io {

using CsvRow = std::vector<std::string>;

constexpr std::size_t max_columns = 1 << 14;  ///< A spreadsheet has no more.

/// The cells without their quotes, and without the spaces around them. A space as the separator
/// stands for any number of them. Of a longer row it returns max_columns + 1 cells.
CsvRow split_row(std::string_view line, char separator);

struct NumberColumn {
  std::string name;            ///< Empty if the header has none, or there is no header.
  std::vector<double> values;  ///< NaN where a cell is empty, or says NA or NaN.
};

struct NumberTable {
  std::string path;
  std::vector<NumberColumn> columns;  ///< At least one, and all of one length.
  std::vector<std::uint64_t> lines;   ///< Of each row, for messages.

  /// Throws "path:line: problem".
  [[noreturn]] void fail(std::size_t row, const std::string& problem) const;
};

/// Finds the separator (tab, semicolon, comma, bar or spaces), the decimal mark and the header,
/// which may have titles above it. Leaves out blank rows, comments (#) among the numbers, and
/// columns with no number. Errors name the file and the line.
NumberTable read_number_table(const std::string& path, std::size_t max_cells);

}  // namespace io
