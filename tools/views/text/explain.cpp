#include "tools/views/text/explain.hpp"

#include <numeric>

#include "io/text.hpp"
#include "tools/reports/left_out.hpp"

namespace tools {
namespace {

using dvrprof::AllocationReport;
using dvrprof::rate;
using namespace io;

/// The two allocations that evicted most of this one's sectors from L1, each with its percentage.
std::string main_evictors(const AllocationReport& allocation) {
  std::vector<std::pair<std::string, std::uint64_t>> evictors(allocation.evicted_by.begin(),
                                                              allocation.evicted_by.end());
  std::stable_sort(evictors.begin(), evictors.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  evictors.resize(std::min<std::size_t>(evictors.size(), 2));
  std::string text;
  for (const auto& [name, count] : evictors) {
    text += (text.empty() ? "" : ", ") + (name == allocation.name ? "itself" : name) + ' ' +
            percent(rate(count, allocation.l1_misses.evicted));
  }
  return text;
}

std::string miss_cause_table(const ReportData& report) {
  const dvrprof::MissCauses& all = report.l1_misses;
  if (all.first_use + all.other_sector + all.evicted + all.bypassed == 0) return "";
  TextTable table;
  table.add_row({"Why L1 missed" + std::string(guess_mark(report)), "misses", "first use",
                 "other sector", "evicted", "bypassed"});
  const auto add = [&](const std::string& name, const dvrprof::Traffic& part) {
    const std::uint64_t misses = part.totals.sectors - part.totals.l1_hits;
    const auto fraction = [&](std::uint64_t count) {
      return part.l1_misses.unknown != 0 ? "?" : percent(rate(count, misses));
    };
    if (misses == 0) return;
    table.add_row({"  " + name, grouped(misses), fraction(part.l1_misses.first_use),
                   fraction(part.l1_misses.other_sector), fraction(part.l1_misses.evicted),
                   percent(rate(part.l1_misses.bypassed, misses))});
  };
  for (const AllocationReport& allocation : report.allocations) add(allocation.name, allocation);
  add("all", report);
  return '\n' + table.text();
}

std::string eviction_table(const ReportData& report) {
  if (report.l1_misses.evicted == 0) return "";
  TextTable table(2);
  table.add_row({"Evicted and needed again" + std::string(guess_mark(report)), "mostly by"});
  for (const AllocationReport& allocation : report.allocations) {
    if (!allocation.evicted_by.empty())
      table.add_row({"  " + allocation.name, main_evictors(allocation)});
  }
  return '\n' + table.text();
}

std::string l1_size_table(const ReportData& report) {
  const std::size_t ways = report.gpu.l1_ways;
  std::vector<std::size_t> choices = {ways / 4, ways / 2, ways, 2 * ways, 4 * ways};
  choices.erase(std::remove(choices.begin(), choices.end(), 0), choices.end());
  std::vector<std::string> row = {"L1 hit rate" + std::string(guess_mark(report)) + " if L1 were"};
  for (const std::size_t choice : choices)
    row.push_back(std::to_string(100 * choice / ways) + "% as large");
  TextTable table;
  table.add_row(row);
  bool any = false;
  for (const AllocationReport& allocation : report.allocations) {
    const std::vector<std::uint64_t>& hits = allocation.l1_hits_by_ways;
    if (allocation.totals.sectors == 0 || hits.empty() || choices.empty()) continue;
    row = {"  " + allocation.name};
    for (const std::size_t choice : choices) {
      row.push_back(
          choice > hits.size() ? "-" : percent(rate(hits[choice - 1], allocation.totals.sectors)));
    }
    table.add_row(row);
    any = true;
  }
  return any ? '\n' + table.text() : "";
}

std::string buffer_use_table(const ReportData& report) {
  TextTable table;
  table.add_row({"Use of each buffer" + std::string(guess_mark(report)), "bytes", "never read",
                 "reads of a sector", "from L2", "from DRAM"});
  bool any = false;
  for (const AllocationReport& part : report.allocations) {
    const std::vector<std::uint64_t>& bins = part.addresses.read_bytes;
    const double read = std::accumulate(bins.begin(), bins.end(), 0.0);
    if (read == 0 || part.bytes == 0) continue;
    const auto times = [&](std::uint64_t sectors) {
      return one_decimal(std::min(1e12, real(sectors) * 32 / std::max(read, 32.0)), 1, "");
    };
    table.add_row({"  " + part.name, grouped(part.bytes),
                   why_unread_is_unknown(report, part).empty()
                       ? percent(std::max(0.0, 1 - read / real(part.bytes)))
                       : "unknown",
                   times(part.totals.sectors), times(part.totals.sectors - part.totals.l1_hits),
                   times(part.totals.dram_sectors)});
    any = true;
  }
  return any ? '\n' + table.text() : "";
}

std::string regrouping_table(const dvrprof::LoopReport& loop) {
  if (loop.predictions.empty()) return "";
  TextTable table;
  table.add_row({"If \"" + loop.name + "\" were regrouped", "L", "P", "utilisation", "regroupings",
                 "moved items"});
  for (const dvrprof::PredictionReport& rule : loop.predictions) {
    table.add_row({"", grouped(rule.interval), percent(rule.threshold),
                   percent(loop.utilisation(rule)), grouped(rule.regroupings),
                   grouped(rule.moved_items)});
  }
  return '\n' + table.text();
}

}  // namespace

std::string explain(const ReportData& report) {
  return with_breakdowns_folded(report, [](const ReportData& all) {
    std::string tables;
    for (const dvrprof::LoopReport& loop : all.loops) tables += regrouping_table(loop);
    return summarise(all, tables + miss_cause_table(all) + eviction_table(all) +
                              l1_size_table(all) + buffer_use_table(all));
  });
}

}  // namespace tools
