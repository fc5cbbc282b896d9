// dvrprof compare REPORT --ncu FILE.csv
#include "tools/views/text/ncu_compare.hpp"

#include <fmt/ranges.h>

#include <set>

#include "io/text.hpp"
#include "tools/readers/ncu_csv.hpp"
#include "tools/reports/report_file.hpp"

namespace tools {
namespace {

using Value = std::optional<double>;
using io::grouped;

constexpr const char* load_requests = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* load_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* load_hits = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum";
constexpr const char* load_misses = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_miss.sum";
constexpr const char* store_requests = "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum";
constexpr const char* store_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
constexpr const char* l2_reads = "lts__t_sectors_srcunit_tex_op_read.sum";
constexpr const char* l2_misses = "lts__t_sectors_srcunit_tex_op_read_lookup_miss.sum";
constexpr const char* l2_hits = "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum";
constexpr const char* local_sectors = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum";
constexpr const char* texture_sectors = "l1tex__t_sectors_pipe_tex_mem_texture.sum";
constexpr const char* dram_reads = "dram__sectors_read.sum";
constexpr const char* dram_reads_on_gb202 = "dram__sectors_op_read.sum";
constexpr const char* registers = "launch__registers_per_thread";
constexpr const char* carveout = "launch__shared_mem_config_size";
constexpr const char* sms = "device__attribute_multiprocessor_count";

constexpr std::array asked_for = {load_requests, load_sectors,    load_hits, store_requests,
                                  store_sectors, l2_reads,        l2_hits,   l2_misses,
                                  local_sectors, texture_sectors, dram_reads};

std::runtime_error lacks_counters(const CompareCommand& command) {
  return std::runtime_error(command.ncu +
                            ": it has none of the counters, and the headline hit rates "
                            "include stores; run ncu with --page raw --metrics " +
                            ncu_metrics());
}

class Counters {
 public:
  explicit Counters(const CompareCommand& command) {
    std::set<std::string> wanted(asked_for.begin(), asked_for.end());
    wanted.insert({load_misses, dram_reads_on_gb202, registers, carveout, sms});
    std::set<std::string> others;
    for (const NcuLaunch& launch : read_ncu_csv(command.ncu, wanted)) {
      const bool taken = launch.kernel.find(command.kernel) != std::string::npos;
      if (taken) launches.push_back(launch);
      if (!taken && others.size() < 20) others.insert(launch.kernel);
    }
    if (!launches.empty()) return;
    if (others.empty()) throw lacks_counters(command);
    throw std::runtime_error(
        fmt::format(R"({}: there is no launch whose name holds "{}"; it has "{}")", command.ncu,
                    command.kernel, fmt::join(others, R"(" ")")));
  }

  /// A metric's sum over the selected launches. Empty if any launch lacks it.
  Value sum(const char* metric) const {
    double total = 0;
    for (const NcuLaunch& launch : launches) {
      if (launch.metrics.count(metric) == 0) return std::nullopt;
      total += launch.metrics.at(metric);
    }
    return total;
  }

  Value mean(const char* metric) const {
    const Value total = sum(metric);
    return total ? Value(*total / static_cast<double>(launches.size())) : total;
  }

  /// A hit rate from 0 to 1. It prefers the hit counter, since where L2 fetches 64 bytes the miss
  /// counter includes sectors that nothing requested, and can exceed the reads.
  Value hit_rate(const char* all, const char* hits, const char* misses) const {
    const double whole = sum(all).value_or(0);
    if (whole == 0) return std::nullopt;
    if (const Value hit = sum(hits)) return *hit / whole;
    const Value missed = sum(misses);
    return missed && *missed <= whole ? Value(1 - *missed / whole) : std::nullopt;
  }

  std::vector<NcuLaunch> launches;
};

std::string rounded_count(double count) {
  return grouped(static_cast<std::uint64_t>(std::round(std::min(count, 1e19))));
}

/// Notes on differences in set-up, such as another GPU or other launches, that would make even a
/// perfect model disagree with the counters.
std::string caveats(const dvrprof::Report& report, const Counters& counters) {
  std::string text;
  const auto note = [&](const std::string& line) { text += "Note: " + line + ".\n"; };
  if (!report.complete || report.sample.region.width != 0 ||
      report.sample.blocks_taken != report.sample.block_period) {
    note("the report covers only part of its frame");
  }
  if (counters.launches.size() != report.launches.size()) {
    note(
        fmt::format("the report has {} launches and the counters {}; choose with --kernel, or with "
                    "ncu's --launch-count",
                    report.launches.size(), counters.launches.size()));
  } else if (report.launches.size() > 1) {
    note("the model keeps L2 warm between launches, as ncu does only with --cache-control none");
  }
  if (const Value count = counters.mean(sms); count && *count != report.gpu.sms) {
    note("the counters are from a GPU of " + rounded_count(*count) + " SMs, and the model has " +
         std::to_string(report.gpu.sms) + "; set DVRPROF_GPU");
  }
  if (report.launches.size() == 1) {
    const dvrprof::LaunchReport& launch = report.launches[0];
    if (const Value count = counters.mean(registers);
        count && *count != launch.registers_per_thread) {
      note("the kernel has " + rounded_count(*count) + " registers, and the model " +
           std::to_string(launch.registers_per_thread) + "; set Options::registers_per_thread");
    }
    const double modelled =
        0.0 + report.gpu.unified_bytes - report.gpu.l1_reserved_bytes - launch.l1_bytes;
    if (const Value bytes = counters.mean(carveout); bytes && std::abs(*bytes - modelled) > 512) {
      note("the driver chose a carve-out of " + rounded_count(*bytes / 1024) +
           " KiB, and the model " + rounded_count(std::max(modelled, 0.0) / 1024) +
           "; set shared_carveout_bytes in a GPU file");
    }
  }
  if (report.gpu.l2_fetch_bytes > 32 && counters.sum(l2_misses) && !counters.sum(l2_hits)) {
    note(std::string("L2's misses include sectors that nothing asked for, so they give too low a "
                     "hit rate; collect ") +
         l2_hits);
  }
  for (const auto& [metric, name] :
       {std::pair{local_sectors, "local memory"}, {texture_sectors, "textures"}}) {
    const double sectors = counters.sum(metric).value_or(0);
    if (sectors != 0)
      note("the kernel also read " + rounded_count(sectors) + " sectors of " + name +
           ", whose misses count in the hardware's L2 rows");
  }
  return text.empty() ? text : '\n' + text;
}

}  // namespace

std::string ncu_metrics() { return fmt::format("{}", fmt::join(asked_for, ",")); }

std::string compare_with_ncu(const CompareCommand& command) {
  const dvrprof::Report report = load_report(command.report);
  const Counters counters(command);
  io::TextTable table;
  table.add_row({"", "hardware", "dvrprof", "difference"});
  bool any = false;
  const auto add_count = [&](const char* name, Value hardware, std::uint64_t model) {
    const Value change =
        hardware.value_or(0) == 0 ? Value() : static_cast<double>(model) / *hardware - 1;
    table.add_row({name, hardware ? rounded_count(*hardware) : "-", grouped(model),
                   io::signed_decimal(change, 100, "%")});
    any |= hardware.has_value();
  };
  const auto add_rate = [&](const char* name, Value hardware, Value model) {
    table.add_row(
        {name, io::percent(hardware), io::percent(model),
         io::signed_decimal(hardware && model ? *model - *hardware : Value(), 100, " points")});
  };
  const dvrprof::Totals& loads = report.totals;
  add_count("load requests", counters.sum(load_requests), loads.requests);
  add_count("load sectors", counters.sum(load_sectors), loads.sectors);
  add_rate("L1 hit rate", counters.hit_rate(load_sectors, load_hits, load_misses),
           loads.l1_hit_rate());
  add_count("L2 read sectors", counters.sum(l2_reads), loads.sectors - loads.l1_hits);
  add_rate("L2 hit rate", counters.hit_rate(l2_reads, l2_hits, l2_misses), loads.l2_hit_rate());
  add_count("DRAM read sectors",
            counters.sum(counters.sum(dram_reads) ? dram_reads : dram_reads_on_gb202),
            loads.dram_sectors);
  add_count("store requests", counters.sum(store_requests), report.stores.requests);
  add_count("store sectors", counters.sum(store_sectors), report.stores.sectors);
  if (!any) throw lacks_counters(command);
  return io::describe_frame(report) + "\nagainst " + io::printable(counters.launches[0].kernel) +
         (counters.launches.size() > 1
              ? " and " + std::to_string(counters.launches.size() - 1) + " more launches"
              : "") +
         "\n\n" + table.text() + caveats(report, counters);
}

}  // namespace tools
