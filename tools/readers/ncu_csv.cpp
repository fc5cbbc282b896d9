#include "tools/readers/ncu_csv.hpp"

#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/csv.hpp"
#include "io/input_file.hpp"
#include "io/words.hpp"
#include "io/written_number.hpp"

namespace tools {
namespace {

using io::lower_case;
using io::split_row;
using Row = io::CsvRow;

constexpr std::size_t max_ncu_launches = 1 << 20;

/// Parses a count or a size in any locale's spelling, and converts it to base units. Values in base
/// units are whole and scaled ones have two decimals, so three digits after a mark are thousands.
std::optional<double> parse_value(const std::string& text, const std::string& unit) {
  // A sign or an exponent shows that this is no count, or that a spreadsheet has rounded it.
  if (text.find_first_of("+-eEnN") != std::string::npos) return std::nullopt;
  const std::optional<io::WrittenNumber> number = io::read_number(text);
  if (!number) return std::nullopt;
  const double value = number->is_ambiguous ? std::round(1000 * number->value) : number->value;
  // Apply the unit's prefix (k, M, G or T), a power of 1000. "thread" is the only base unit here
  // that begins with one of those letters.
  const std::size_t prefix =
      unit.empty() ? std::string::npos : std::string("kmgt").find(lower_case(unit)[0]);
  return prefix == std::string::npos || lower_case(unit) == "thread"
             ? value
             : value * std::pow(1000.0, static_cast<double>(prefix + 1));
}

class NcuReader {
 public:
  NcuReader(const std::string& path, const std::set<std::string>& wanted)
      : file_(path), lines_(file_), wanted_(wanted) {}

  std::vector<NcuLaunch> read() {
    while (const auto line = lines_.next()) {
      if (line->find("ERR_NVGPUCTRPERM") != std::string::npos) {
        lines_.fail(
            "Nsight Compute was refused the counters (ERR_NVGPUCTRPERM); run it as an "
            "administrator");
      }
      if (line->rfind("==", 0) != 0 && !read_header(*line) && has_counters_) read_row(*line);
    }
    if (header_.empty()) {
      throw std::runtime_error(
          file_.path() +
          ": no row has the column \"Kernel Name\"; export with ncu --csv --page raw");
    }
    std::vector<NcuLaunch> all;
    for (const auto& [launch, times] : launches_) all.insert(all.end(), times, launch);
    return all;
  }

 private:
  bool read_header(std::string_view line) {
    const std::string lowered = lower_case(line);
    if (lowered.find("kernel name") == std::string::npos) return false;
    for (const char separator : {',', ';', '\t'}) {
      const Row row = split_row(lowered, separator);
      if (row.size() == 1 || std::count(row.begin(), row.end(), "kernel name") == 0) continue;
      if (row.size() > io::max_columns) lines_.fail("the header has too many columns");
      header_ = row;
      columns_.clear();
      for (std::size_t i = 0; i < row.size(); ++i) columns_.emplace(row[i], i);
      separator_ = separator;
      units_.assign(row.size(), "");
      by_id_.clear();
      // Ignore a table with no wanted metric: the profiled program may print "kernel name" too.
      has_counters_ =
          has("metric name") || std::any_of(row.begin(), row.end(), [&](const std::string& name) {
            return wanted_.count(name) != 0;
          });
      if (has("metric name") && !has(value_column()))
        lines_.fail(R"(the table has "Metric Name", but neither "Metric Value" nor "Average")");
      return true;
    }
    return false;
  }

  std::size_t column(const char* name) const {
    const auto found = columns_.find(name);
    return found == columns_.end() ? header_.size() : found->second;
  }

  bool has(const char* name) const { return columns_.count(name) != 0; }
  const char* value_column() const { return has("invocations") ? "average" : "metric value"; }

  /// Whether a row belongs to a nested table, which a section of the details page can hold with a
  /// header of its own.
  bool is_of_inner_table(const Row& row, bool numbered) {
    if (!numbered && !row[0].empty() && io::ends_with(header_[0], "id")) {
      inner_width_ = row.size();
      return true;
    }
    return numbered && row.size() == inner_width_ && row.size() != header_.size();
  }

  void read_row(std::string_view line) {
    Row row = split_row(line, separator_);
    // A row of the details page need only reach the value column. Skip other, unnumbered output.
    const bool details = has("metric name");
    const bool cut = std::count(line.begin(), line.end(), '"') % 2 != 0;
    const bool numbered = io::read_number(row[0]).has_value();
    if (!cut && is_of_inner_table(row, numbered)) return;
    inner_width_ = 0;
    if (row.size() < (details ? column(value_column()) + 1 : header_.size()) || cut) {
      if (numbered && row.size() > 1) lines_.fail("the row is cut short; is the file truncated?");
      return;
    }
    if (row.size() > header_.size() &&
        std::any_of(&row[header_.size()], &row.back() + 1,
                    [](const std::string& cell) { return !cell.empty(); })) {
      lines_.fail("the row has more cells than the header; numbers with separators need quotes");
    }
    const auto cell = [&](const char* name) {
      return column(name) < row.size() ? row[column(name)] : std::string();
    };
    const std::string kernel = cell("kernel name");
    if (kernel.empty()) {
      if (io::read_number(cell("id")) || wanted_.count(lower_case(cell("metric name"))) != 0)
        lines_.fail("the row has no kernel name");
      if (line.find_first_not_of(",;\t\" ") != std::string::npos && !details) units_ = row;
      return;
    }
    // Skip a row with no metric. It is one of Nsight Compute's rules, or a nested table's row that
    // a spreadsheet has padded.
    if (details && cell("metric name").empty()) return;
    // The key identifies a launch. A per-kernel summary has no ID column: it has rows for each
    // block and grid size, with the mean of each metric.
    std::string key = kernel;
    for (const char* name : {"id", "process id", "block size", "grid size", "device"})
      key += '\n' + cell(name);
    const auto [entry, fresh] = by_id_.emplace(key, launches_.size());
    if (fresh || !details) {
      const std::optional<double> times =
          has("invocations") ? parse_value(cell("invocations"), "") : 1;
      if (!times || *times < 1) lines_.fail("Invocations is no count");
      invocations_ += *times;
      if (invocations_ > max_ncu_launches) lines_.fail("there are more than 2^20 launches");
      launches_.emplace_back(NcuLaunch{kernel, {}}, static_cast<std::size_t>(*times));
    }
    NcuLaunch& launch = (details ? launches_[entry->second] : launches_.back()).first;
    if (details) {
      add(launch, lower_case(cell("metric name")), cell("metric unit"), cell(value_column()));
    } else {
      for (std::size_t i = 0; i < header_.size(); ++i) add(launch, header_[i], units_[i], row[i]);
    }
  }

  void add(NcuLaunch& launch, const std::string& metric, const std::string& unit,
           const std::string& text) {
    if (wanted_.count(metric) == 0 || text.empty() || lower_case(text) == "n/a" ||
        lower_case(text) == "no data")
      return;
    if (!utf8::is_valid(text))
      lines_.fail("the file is not UTF-8; save it as that, or run ncu with LC_ALL=C");
    const std::optional<double> value = parse_value(text, unit);
    if (!value || *value > 1e18) {
      lines_.fail(metric + " is \"" + text.substr(0, 40) +
                  "\", which is not a count with all its digits");
    }
    launch.metrics[metric] = *value;
  }

  io::InputFile file_;
  io::LineReader lines_;
  const std::set<std::string>& wanted_;
  char separator_ = ',';
  Row header_, units_;
  std::map<std::string, std::size_t> columns_, by_id_;
  bool has_counters_ = false;
  std::size_t inner_width_ = 0;
  std::vector<std::pair<NcuLaunch, std::size_t>> launches_;  // each with its invocations
  double invocations_ = 0;  ///< The sum of the invocations in `launches_`.
};

}  // namespace

std::vector<NcuLaunch> read_ncu_csv(const std::string& path, const std::set<std::string>& wanted) {
  return NcuReader(path, wanted).read();
}

}  // namespace tools
