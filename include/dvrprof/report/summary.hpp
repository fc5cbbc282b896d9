// A report as tables of plain text.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "dvrprof/report/code_summary.hpp"
#include "dvrprof/report/measured_summary.hpp"
#include "dvrprof/report/text.hpp"

namespace dvrprof::detail {

struct SummaryTable : TextTable {
  void add_heading(const std::string& name) {
    add_section({name, "requests", "sectors", "per req", "used", "lanes", "L1 hit", "L2 hit",
                 "DRAM sectors", "stored"});
  }

  void add(const std::string& name, const Totals& loads, const AccessTotals& stores) {
    add_row({"  " + name, grouped(loads.requests), grouped(loads.sectors),
             one_decimal(rate(loads.sectors, loads.requests), 1, ""), percent(loads.used_share()),
             percent(loads.branching_rate()), percent(loads.l1_hit_rate()),
             percent(loads.l2_hit_rate()), grouped(loads.dram_sectors), grouped(stores.sectors)});
  }
};

/// One line on what was profiled and how.
inline std::string describe_frame(const ReportData& report) {
  std::string text = std::to_string(report.width) + 'x' + std::to_string(report.height) + " frame";
  if (report.width == 1 && report.height == 1) text = "No image";
  if (!report.backend.empty()) text += ", " + report.backend + " back end";
  if (!report.gpu.name.empty()) text += ", caches modelled for " + report.gpu.name;
  if (report.replay.warm_l2) text += ", L2 warm";
  const auto& [region, taken, period, in_runs] = report.sample;
  if (region.width != 0) text += ", only the region " + describe_region(region);
  if (in_runs) {
    text += "; the counts are those of a sample, " + grouped(taken) + " of " + grouped(period) +
            " blocks (--sample)";
  } else if (taken != period) {
    text += ", only " + std::to_string(taken) + " of every " + std::to_string(period) + " blocks";
  }
  const Breakdown& side = report.textures ? *report.textures : report;
  if (std::any_of(side.allocations.begin(), side.allocations.end(),
                  [](const AllocationReport& part) { return part.estimate; })) {
    text += "; the hit rates of textures are estimates";
  }
  return printable(text);
}

inline std::string describe_labels(const ReportData& report) {
  std::string text;
  for (const auto& [key, value] : report.labels) {
    text.append(text.empty() ? "" : ", ").append(key).append(" = ").append(value);
  }
  return printable(text);
}

inline std::string describe_events(const ReportData& report) {
  TextTable counters;
  counters.add_section({"Counter", "total", "calls", "most in a pixel"});
  for (const CounterReport& counter : report.counters) {
    const PixelMap& counts = counter.pixels.counts;
    counters.add_row({"  " + counter.name, grouped(counter.total), grouped(counter.calls),
                      grouped(*std::max_element(counts.begin(), counts.end()))});
  }
  TextTable branches;
  branches.add_section({report.code ? "Most divergent branches" : "Branch", "executions",
                        "divergent", "lanes", "taken"});
  std::vector<const BranchReport*> shown;
  for (const BranchReport& branch : report.branches) shown.push_back(&branch);
  if (report.code)
    shown = heaviest(report.branches, [](const BranchReport& branch) { return branch.divergent; });
  for (const BranchReport* const row : shown) {
    const BranchReport& branch = *row;
    branches.add_row({"  " + describe_line(branch.file, branch.line, branch.callers) + "  " +
                          branch.code + guess_mark(is_guessed(report, branch.file, branch.line)),
                      grouped(branch.executions), percent(branch.divergence()),
                      percent(rate(branch.active_lanes, 32 * branch.executions)),
                      percent(rate(branch.taken_lanes, branch.active_lanes))});
  }
  TextTable loops;
  loops.add_section({"Loop", "iterations", "utilisation", "with no idle lane"});
  for (const LoopReport& loop : report.loops) {
    loops.add_row({"  " + loop.name, grouped(loop.iterations), percent(loop.utilisation()),
                   percent(rate(loop.by_idle_lanes.at(0), loop.iterations))});
  }
  return (report.counters.empty() ? "" : counters.text()) + (shown.empty() ? "" : branches.text()) +
         (report.loops.empty() ? "" : loops.text());
}

/// The table of occupancy, with a row for each distinct launch configuration.
inline std::string describe_occupancy(const ReportData& report) {
  constexpr std::size_t most_rows = 10;
  TextTable table;
  table.add_section(
      {"Occupancy", "registers", "warps a block", "blocks an SM", "of an SM's warps", "L1 KiB"});
  std::set<std::vector<std::string>> rows;
  for (const LaunchReport& launch : report.launches) {
    const u64 warps = u64{launch.resident_blocks_per_sm} * launch.warps_per_block;
    const std::vector<std::string> row = {
        "  " + (launch.name.empty() ? "kernel" : launch.name),
        grouped(launch.registers_per_thread) + (launch.registers_assumed ? " (assumed)" : ""),
        grouped(launch.warps_per_block),
        grouped(launch.resident_blocks_per_sm),
        percent(rate(warps, report.gpu.max_warps_per_sm)),
        grouped(launch.l1_bytes / 1024)};
    if (rows.insert(row).second && rows.size() <= most_rows) table.add_row(row);
  }
  if (rows.empty()) return "";
  return table.text() +
         (rows.size() > most_rows ? "  and " + grouped(rows.size() - most_rows) + " more\n" : "");
}

inline bool assumes_registers(const ReportData& report) {
  return std::any_of(report.launches.begin(), report.launches.end(),
                     [](const LaunchReport& launch) { return launch.registers_assumed; });
}

/// The report's own warnings, and those that follow from its launches.
inline std::vector<std::string> all_warnings(const ReportData& report) {
  std::vector<std::string> warnings = report.warnings;
  if (assumes_registers(report)) {
    warnings.emplace_back(
        "the occupancy, and so the time and each hit rate, rests on an assumed count of registers; "
        "compile once with -DDVRPROF_DISABLE --resource-usage, and give the kernel's count in "
        "DVRPROF_REGISTERS or Options::registers_per_thread");
  }
  return warnings;
}

/// The text of all warnings, one on each line.
inline std::string describe_warnings(const ReportData& report) {
  std::string text;
  for (const std::string& warning : all_warnings(report))
    text += "Warning: " + printable(warning) + '\n';
  return text;
}

/// The text of Report::summary. `more_tables` goes before the findings.
inline std::string summarise(const ReportData& report, const std::string& more_tables = "") {
  if (report.width == 0) return "Nothing was profiled.\n";
  // If the report is incomplete, its warnings go first: they say what the figures leave out.
  const std::string warnings = describe_warnings(report);
  if (!report.complete && !has_counts(report)) {
    return "INCOMPLETE: this report has no counts.\n" + warnings +
           (report.measured
                ? "\nTime:   " + describe_time(report) + '\n' + describe_measured(report)
                : "");
  }
  const Breakdown all = folded_totals(report);
  SummaryTable table;
  table.add_heading("Allocation");
  for (const AllocationReport& part : all.allocations)
    table.add(part.name + guess_mark(is_guessed(report, all, part.name)), part.totals, part.stores);
  const std::string mark = guess_mark(report);
  table.add("all" + mark, all.totals, all.stores);

  if (!all.passes.empty()) table.add_heading("Pass" + mark);
  for (const PassReport& part : all.passes) table.add(part.name, part.totals, part.stores);

  if (!all.scopes.empty()) table.add_heading("Scope" + mark);
  for (const ScopeReport& part : all.scopes) table.add(part.name, part.totals, part.stores);

  // Add 1 because heaviest() drops a weight of 0, which a line that only stores would have.
  const auto sites =
      heaviest(all.sites, [](const SiteReport& site) { return real(site.totals.sectors) + 1; });
  if (!sites.empty()) table.add_heading(sites.size() < all.sites.size() ? "Busiest lines" : "Line");
  for (const SiteReport* const site : sites) {
    table.add(describe_line(site->file, site->line, site->callers) +
                  guess_mark(is_guessed(report, site->file, site->line)),
              site->totals, site->stores);
  }

  const std::vector<Finding> findings = find_all(report);
  std::string text = describe_verdict(report, findings) + '\n' + describe_frame(report) + '\n';
  if (!report.labels.empty()) text += describe_labels(report) + '\n';
  text += describe_measured(report) + describe_cost(report) + table.text();
  for (const auto& [name, other] :
       {std::pair{"Atomics", all.atomics}, std::pair{"Local memory", all.local}}) {
    if (other.requests == 0) continue;
    text += std::string(name) + ": " + grouped(other.requests) + " requests, " +
            grouped(other.sectors) + " sectors\n";
  }
  text += describe_code(report) + describe_occupancy(report) + describe_events(report) +
          more_tables + describe_findings(report, findings);
  if (!report.assumptions.empty()) text += '\n';
  for (const std::string& assumption : report.assumptions)
    text += "Assumed: " + printable(assumption) + '\n';
  if (report.complete) return text + (warnings.empty() ? "" : '\n' + warnings);
  return "INCOMPLETE: these counts cover only part of the frame.\n" + warnings + '\n' + text;
}

}  // namespace dvrprof::detail
