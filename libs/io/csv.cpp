#include "io/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/input_file.hpp"
#include "io/words.hpp"
#include "io/written_number.hpp"

namespace io {
namespace {

/// The number of lines from which the separator and the header are inferred.
constexpr std::size_t sample_lines = 64;

/// A cell's number, with a decimal point or comma. Empty for text, or with thousands separators.
std::optional<WrittenNumber> cell_number(const std::string& cell) {
  const std::optional<WrittenNumber> number = read_number(cell);
  return number && !number->is_grouped ? number : std::nullopt;
}

bool is_missing(const std::string& cell) {
  const std::string lower = lower_case(cell);
  return lower.empty() || lower == "na" || lower == "n/a" || lower == "#n/a";
}

/// How many cells there are up to the last that is not empty.
std::size_t width_of(const CsvRow& row) {
  return row.rend() -
         std::find_if(row.rbegin(), row.rend(), [](const auto& cell) { return !cell.empty(); });
}

bool is_mostly_numbers(const CsvRow& row) {
  const auto numbers = std::count_if(row.begin(), row.end(), cell_number);
  const auto missing = std::count_if(row.begin(), row.end(), is_missing);
  return numbers != 0 && 2 * numbers + missing >= row.end() - row.begin();
}

class TableReader {
 public:
  TableReader(const std::string& path, std::size_t max_cells)
      : file_(path), lines_(file_), max_cells_(max_cells) {
    table_.path = path;
  }

  NumberTable read() {
    std::vector<Line> sample;
    while (sample.size() < sample_lines && next_line())
      sample.push_back({std::string(line_), lines_.number()});
    if (sample.empty()) throw std::runtime_error(table_.path + ": the file is empty");
    choose_separator(sample);
    for (std::size_t i = read_header(sample); i < sample.size(); ++i)
      add_row(sample[i].text, sample[i].number);
    while (next_line()) add_row(line_, lines_.number());
    check_marks();
    drop_text_columns();
    return std::move(table_);
  }

 private:
  struct Line {
    std::string text;
    std::uint64_t number = 0;
  };
  struct Mark {
    Line first;            ///< The first cell that has this mark, a point or a comma.
    bool decimal = false;  ///< Some cell, such as 1,5, proves that this is a decimal mark.
  };
  struct Contents {
    bool numbers = false;
    Line first_text;
  };

  [[noreturn]] void fail(std::uint64_t line, const std::string& problem) const {
    throw std::runtime_error(table_.path + ':' + std::to_string(line) + ": " + problem);
  }

  bool next_line() {
    while (const auto line = lines_.next()) {
      line_ = *line;
      if (line_.size() > 64 * max_columns) lines_.fail("the line is longer than 1 MiB");
      if (line_.find_first_not_of(" \t\r,;|\"") != std::string_view::npos) return true;
    }
    return false;
  }

  /// Picks the first separator that splits at least half the lines into numbers, or else the one
  /// that splits the most. The comma is tried after the separators that allow decimal commas.
  void choose_separator(const std::vector<Line>& sample) {
    std::ptrdiff_t most = 0;
    for (const char separator : {'\t', ';', '|', ',', ' '}) {
      const auto rows = std::count_if(sample.begin(), sample.end(), [&](const Line& line) {
        const CsvRow row = split_row(line.text, separator);
        return row.size() > 1 && is_mostly_numbers(row);
      });
      // A title such as "Bracket 631" is no reason to split a single column.
      if (rows <= most || (separator == ' ' && 2 * rows < sample.end() - sample.begin())) continue;
      most = rows;
      separator_ = separator;
      if (2 * rows >= sample.end() - sample.begin()) return;
    }
  }

  /// Names the columns, and returns the index of the first row of numbers. Of the rows above that,
  /// the header is the last with the most distinct cells: a title has fewer, and units repeat.
  std::size_t read_header(const std::vector<Line>& sample) {
    std::vector<CsvRow> rows;
    for (const Line& line : sample) rows.push_back(split_row(line.text, separator_));
    CsvRow header;
    std::size_t most = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const bool above_text = i + 1 < rows.size() && !is_mostly_numbers(rows[i + 1]) &&
                              width_of(rows[i + 1]) >= width_of(rows[i]);
      if (is_mostly_numbers(rows[i]) && (cell_number(rows[i][0]) || !above_text)) {
        name_columns(header, width_of(rows[i]), sample[i].number);
        return i;
      }
      std::set<std::string> names(rows[i].begin(), rows[i].end());
      names.erase("");
      if (names.size() < most) continue;
      most = names.size();
      header = rows[i];
    }
    fail(sample.back().number, "no row up to here is one of numbers");
  }

  void name_columns(CsvRow header, std::size_t first_width, std::uint64_t line) {
    // NumPy and gnuplot write the header as a comment.
    if (!header.empty() && starts_with(header[0], "#")) {
      header[0] = std::string(trimmed(std::string_view(header[0]).substr(1)));
      if (separator_ == ' ' && header[0].empty()) header.erase(header.begin());
    }
    header.resize(header.empty() ? first_width : width_of(header));
    if (header.size() > max_columns)
      fail(line, "the table has more than " + std::to_string(max_columns) + " columns");
    for (std::string& name : header) table_.columns.push_back({std::move(name), {}});
    contents_.resize(header.size());
  }

  void add_row(std::string_view text, std::uint64_t line) {
    if (starts_with(text, "# ")) return;
    const CsvRow row = split_row(text, separator_);
    const std::size_t width = table_.columns.size();
    if (row.size() < width || width_of(row) > width) {
      fail(line, "the row has " + std::to_string(row.size()) + " cells and the header " +
                     std::to_string(width) +
                     (row.size() < width  ? "; is the file truncated?"
                      : separator_ == ',' ? "; decimal commas need quotes or semicolons"
                                          : ""));
    }
    if ((table_.lines.size() + 1) * (width + 1) > max_cells_)
      fail(line, "the table passes the limit of " + std::to_string(max_cells_) + " numbers");
    table_.lines.push_back(line);
    for (std::size_t column = 0; column < width; ++column)
      table_.columns[column].values.push_back(read_cell(row[column], contents_[column], line));
  }

  double read_cell(const std::string& cell, Contents& column, std::uint64_t line) {
    const std::optional<WrittenNumber> number = cell_number(cell);
    if (!number) {
      if (column.first_text.number == 0 && !is_missing(cell)) column.first_text = {cell, line};
      return NAN;
    }
    column.numbers = true;
    if (number->decimal_mark != 0) {
      Mark& mark = number->decimal_mark == ',' ? comma_ : point_;
      if (mark.first.number == 0) mark.first = {cell, line};
      mark.decimal = mark.decimal || !number->is_ambiguous;
    }
    return number->value;
  }

  void check_marks() const {
    const std::string advice = "; save the numbers with no separator of thousands";
    if (comma_.first.number != 0 && point_.first.number != 0) {
      fail(comma_.first.number, excerpt(comma_.first.text) + " has a comma, but " +
                                    excerpt(point_.first.text) + " on line " +
                                    std::to_string(point_.first.number) + " has a point" + advice);
    }
    // Semicolons go with decimal commas, and other separators with points.
    const Mark& unusual = separator_ == ';' ? point_ : comma_;
    if (unusual.first.number != 0 && !unusual.decimal) {
      fail(unusual.first.number, "the mark in " + excerpt(unusual.first.text) +
                                     " could be a decimal one or one of thousands" + advice +
                                     ", with decimal points and commas between them");
    }
  }

  void drop_text_columns() {
    std::vector<NumberColumn> kept;
    for (std::size_t i = 0; i < contents_.size(); ++i) {
      const Line& text = contents_[i].first_text;
      NumberColumn& column = table_.columns[i];
      // A column of numbers such as 1,234.5 is an error, and must not be dropped as text.
      const bool numeric = contents_[i].numbers || is_grouped_number(text.text);
      if (numeric && text.number != 0) {
        fail(text.number, "expected a number in column " +
                              (column.name.empty() ? std::to_string(i + 1) : excerpt(column.name)) +
                              ", but found " + excerpt(text.text));
      }
      if (numeric) kept.push_back(std::move(column));
    }
    if (kept.empty()) fail(lines_.number(), "no column holds numbers");
    table_.columns = std::move(kept);
  }

  static bool is_grouped_number(const std::string& cell) {
    return cell.find_first_of("0123456789") != std::string::npos &&
           cell.find_first_not_of("0123456789.,' ", starts_with(cell, "-") ? 1 : 0) ==
               std::string::npos;
  }

  InputFile file_;
  LineReader lines_;
  std::size_t max_cells_;
  std::string_view line_;
  char separator_ = ',';
  Mark comma_, point_;
  std::vector<Contents> contents_;
  NumberTable table_;
};

}  // namespace

CsvRow split_row(std::string_view line, char separator) {
  struct Cells {
    CsvRow row;
    bool skip_empty;
  } cells{{}, separator == ' '};
  const auto add = [](void* text, std::size_t size, void* to) {
    auto& [row, skip_empty] = *static_cast<Cells*>(to);
    if (row.size() <= max_columns && (text != nullptr || !skip_empty))
      row.emplace_back(trimmed({static_cast<const char*>(text), size}));
  };
  csv_parser parser{};
  csv_init(&parser, CSV_EMPTY_IS_NULL);  // an unquoted empty cell arrives as null
  csv_set_delim(&parser, separator);
  csv_set_term_func(&parser, [](unsigned char) { return 0; });  // a stray CR does not end the row
  csv_set_blk_size(&parser, line.size() + 1);
  line = separator == ' ' ? trimmed(line) : line;
  const bool parsed =
      csv_parse(&parser, line.data(), line.size(), add, nullptr, &cells) == line.size();
  csv_fini(&parser, add, nullptr, &cells);
  csv_free(&parser);
  if (!parsed) throw std::bad_alloc();
  if (cells.row.empty()) cells.row.emplace_back();
  return std::move(cells.row);
}

void NumberTable::fail(std::size_t row, const std::string& problem) const {
  throw std::runtime_error(path + ':' + std::to_string(lines.at(row)) + ": " + problem);
}

NumberTable read_number_table(const std::string& path, std::size_t max_cells) {
  return TableReader(path, max_cells).read();
}

}  // namespace io
