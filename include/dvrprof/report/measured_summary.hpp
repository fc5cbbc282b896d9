// The part of a summary that a GPU has measured, beside what the model says of the same.
#pragma once

#include <string>

#include "dvrprof/report/cost_summary.hpp"

namespace dvrprof::detail {

// Nsight Compute's names of the counters in MeasuredReport::counters.
constexpr const char* counted_requests = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* counted_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* counted_l1_hits = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum";
constexpr const char* counted_texture_sectors = "l1tex__t_sectors_pipe_tex_mem_texture.sum";
constexpr const char* counted_texture_hits = "l1tex__t_sectors_pipe_tex_mem_texture_lookup_hit.sum";
constexpr const char* counted_l2_reads = "lts__t_sectors_srcunit_tex_op_read.sum";
constexpr const char* counted_l2_hits = "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum";
constexpr const char* counted_dram_bytes = "dram__bytes_read.sum";

inline void add_counter_rows(const ReportData& report,
                             const std::map<std::string, double>& counters, TextTable& table) {
  const auto counted = [&](const char* name) {
    return counters.count(name) == 0 ? 0 : static_cast<u64>(counters.at(name));
  };
  const Totals all = folded_totals(report).totals;
  const auto add_rate = [&](const char* title, const char* hits, const char* sectors,
                            std::optional<double> modelled) {
    if (modelled)
      table.add_row({title, percent(rate(counted(hits), counted(sectors))), percent(modelled)});
  };
  const auto of_frame = [&](u64 count) { return report.sample.in_runs ? "-" : grouped(count); };
  table.add_section({"The GPU's counters", "counted", "modelled"});
  table.add_row({"  requests of global loads", grouped(counted(counted_requests)),
                 of_frame(report.totals.requests)});
  table.add_row(
      {"  their sectors", grouped(counted(counted_sectors)), of_frame(report.totals.sectors)});
  add_rate("  their L1 hit rate", counted_l1_hits, counted_sectors, report.totals.l1_hit_rate());
  if (report.textures)
    add_rate("  hit rate of textures", counted_texture_hits, counted_texture_sectors,
             report.textures->totals.l1_hit_rate());
  add_rate("  L2 hit rate of reads", counted_l2_hits, counted_l2_reads, all.l2_hit_rate());
  table.add_row({"  bytes read from DRAM", grouped(counted(counted_dram_bytes)),
                 of_frame(sector_bytes * all.dram_sectors)});
}

inline std::string describe_measured_tail(const MeasuredReport& measured) {
  if (measured.last_warps.empty()) return "";
  std::string text = "Measured tail: on average an SM stands empty for the last " +
                     duration(measured.empty_seconds) + " (" +
                     percent(measured.empty_seconds / measured.seconds) +
                     "). The warps that end last:\n";
  for (const LastWarp& warp : measured.last_warps) {
    text += "  " +
            (warp.region.width == 0 ? "no pixel" : "pixels " + describe_region(warp.region)) +
            (warp.pass.empty() ? "" : " in " + printable(warp.pass)) + ", which ran for " +
            duration(warp.seconds) + '\n';
  }
  return '\n' + text;
}

inline std::string describe_measured(const ReportData& report) {
  if (!report.measured || report.measured->seconds <= 0) return "";
  const MeasuredReport& measured = *report.measured;
  const auto shown = [&](const auto& part) {
    return part.seconds >= 0.005 * measured.seconds ? part.seconds : 0;
  };
  TextTable table;
  const auto add_row = [&](const std::string& name, double seconds) {
    table.add_row({"  " + name, duration(seconds), percent(seconds / measured.seconds)});
  };
  if (measured.passes.size() > 1) {
    table.add_section({"Measured time by pass", "time", "of all"});
    for (const MeasuredPass* pass : heaviest(measured.passes, shown))
      add_row(pass->name + (pass->is_recorded ? "" : " (not recorded)"), pass->seconds);
  }
  bool is_any_divided = false;
  if (!measured.lines.empty()) table.add_section({"Measured time by line", "time", "of all"});
  for (const MeasuredLine* line : heaviest(measured.lines, shown)) {
    add_row(describe_line(line->file, line->line, line->callers) + (line->is_divided ? " ~" : ""),
            line->seconds);
    is_any_divided |= line->is_divided;
  }
  TextTable counters;
  if (measured.counters) add_counter_rows(report, *measured.counters, counters);
  return table.text() +
         (is_any_divided
              ? "~ The clocks time a basic block, and the model has divided that among its lines.\n"
              : "") +
         counters.text() + describe_measured_tail(measured);
}

}  // namespace dvrprof::detail
