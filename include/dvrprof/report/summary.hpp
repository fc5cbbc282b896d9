// A report as tables of plain text.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/report/data.hpp"

namespace dvrprof::detail {

/// Spells out control characters, so that a name cannot break a table or command a terminal.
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
  const long long tenths = std::llround(*value * scale * 10);
  return std::to_string(tenths / 10) + '.' + std::to_string(tenths % 10) + unit;
}

inline std::string percent(std::optional<double> share) { return one_decimal(share, 100, "%"); }

class SummaryTable {
 public:
  void add_heading(const char* name) {
    rows_.emplace_back();
    rows_.push_back({name, "requests", "sectors", "per req", "lanes", "L1 hit", "L2 hit",
                     "DRAM sectors", "stored"});
  }

  void add(const std::string& name, const Totals& loads, const StoreTotals& stores) {
    rows_.push_back({"  " + printable(name), grouped(loads.requests), grouped(loads.sectors),
                     one_decimal(rate(loads.sectors, loads.requests), 1, ""),
                     percent(loads.branching_rate()), percent(loads.l1_hit_rate()),
                     percent(loads.l2_hit_rate()), grouped(loads.dram_sectors),
                     grouped(stores.sectors)});
  }

  std::string text() const {
    std::array<std::size_t, columns> widths{};
    for (const Row& row : rows_) {
      for (std::size_t i = 0; i < columns; ++i) widths[i] = std::max(widths[i], length(row[i]));
    }
    std::string out;
    for (const Row& row : rows_) {
      for (std::size_t i = 0; i < columns && !row[0].empty(); ++i) {
        const std::string padding(widths[i] - length(row[i]), ' ');
        out += i == 0 ? row[i] + padding : "  " + padding + row[i];
      }
      out += '\n';
    }
    return out;
  }

 private:
  static constexpr std::size_t columns = 9;
  using Row = std::array<std::string, columns>;

  /// In code points.
  static std::size_t length(const std::string& text) {
    return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
  }

  std::vector<Row> rows_;
};

/// One line on what was profiled and how.
inline std::string describe_frame(const ReportData& report) {
  std::string text = std::to_string(report.width) + 'x' + std::to_string(report.height) + " frame";
  if (!report.backend.empty()) text += ", " + report.backend + " back end";
  if (!report.gpu.name.empty()) text += ", caches modelled for " + report.gpu.name;
  return printable(text);
}

inline std::string describe_labels(const ReportData& report) {
  std::string text;
  for (const auto& [key, value] : report.labels) {
    text.append(text.empty() ? "" : ", ").append(key).append(" = ").append(value);
  }
  return printable(text);
}

inline std::string summarise(const ReportData& report) {
  if (report.width == 0) return "Nothing was profiled.\n";
  SummaryTable table;
  table.add_heading("Allocation");
  for (const AllocationReport& part : report.allocations)
    table.add(part.name, part.totals, part.stores);
  table.add("all", report.totals, report.stores);

  if (!report.scopes.empty()) table.add_heading("Scope");
  for (const ScopeReport& part : report.scopes) table.add(part.name, part.totals, part.stores);

  constexpr std::size_t most_lines = 10;
  std::vector<SiteReport> sites = report.sites;
  std::stable_sort(sites.begin(), sites.end(), [](const SiteReport& a, const SiteReport& b) {
    return a.totals.sectors > b.totals.sectors;
  });
  if (!sites.empty()) table.add_heading(sites.size() > most_lines ? "Busiest lines" : "Line");
  sites.resize(std::min(sites.size(), most_lines));
  for (const SiteReport& site : sites) {
    table.add(site.file.substr(site.file.rfind('/') + 1) + ':' + std::to_string(site.line),
              site.totals, site.stores);
  }

  std::string text = describe_frame(report) + '\n';
  if (!report.labels.empty()) text += describe_labels(report) + '\n';
  text += table.text();
  if (!report.complete) text += "\nINCOMPLETE: these counts cover only part of the frame.";
  if (!report.complete || !report.warnings.empty()) text += '\n';
  for (const std::string& warning : report.warnings)
    text += "Warning: " + printable(warning) + '\n';
  return text;
}

}  // namespace dvrprof::detail
