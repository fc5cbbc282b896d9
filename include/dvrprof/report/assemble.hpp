// Turns a simulator's counters into a report.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "dvrprof/report.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// The allocation of all addresses that have no tag.
constexpr const char* untagged_name = "untagged";

inline Totals loads_of(const Tally& tally) {
  const u64* const count = tally.count;
  return {count[Tally::requests], count[Tally::active_lanes], count[Tally::sectors],
          count[Tally::l1_hits],  count[Tally::l2_hits],      count[Tally::dram_sectors]};
}

inline StoreTotals stores_of(const Tally& tally) {
  const u64* const count = tally.count;
  return {count[Tally::store_requests], count[Tally::store_active_lanes],
          count[Tally::store_sectors]};
}

inline bool has_traffic(const Tally& tally) {
  return tally.count[Tally::sectors] + tally.count[Tally::store_sectors] != 0;
}

inline void add_allocations(const Replay& replay, Counters& counters, Report& report) {
  Tally all{};
  for (u32 i = 0; i < replay.allocations(); ++i) {
    const Tally& tally = counters.allocations[i];
    all += tally;
    const bool tagged = i < replay.tags.size();
    if (!tagged && !has_traffic(tally)) continue;
    const auto take = [&](Plane::OfAllocation map) {
      return std::move(counters.planes[Plane::of(i, map)]);
    };
    report.allocations.push_back(
        {tagged ? replay.tags[i].name : untagged_name,
         tagged ? replay.tags[i].bytes : 0,
         loads_of(tally),
         stores_of(tally),
         {take(Plane::sectors), take(Plane::l1_hits), take(Plane::l2_hits)}});
  }
  report.totals = loads_of(all);
  report.stores = stores_of(all);
}

/// Site ids differ from run to run, and one line may have many. Both tables go by name.
inline void add_sites(const Trace& trace, const Counters& counters, Report& report) {
  std::map<std::pair<std::string, u32>, Tally> lines;
  std::map<std::string, Tally> scopes;
  for (std::size_t id = 0; id < trace.sites.size(); ++id) {
    const SourceSite& site = trace.sites[id];
    if (has_traffic(counters.sites[id])) lines[{site.file, site.line}] += counters.sites[id];
    if (id != 0 && has_traffic(counters.scopes[id])) scopes[site.scope] += counters.scopes[id];
  }
  for (const auto& [place, tally] : lines) {
    report.sites.push_back({place.first, place.second, loads_of(tally), stores_of(tally)});
  }
  for (const auto& [name, tally] : scopes) {
    report.scopes.push_back({name, loads_of(tally), stores_of(tally)});
  }
}

inline void add_warnings(const Trace& trace, Report& report) {
  if (report.recording.lost_records != 0) {
    report.warnings.push_back(grouped(report.recording.lost_records) + " records were lost");
  }
  if (trace.host.lost_records() != 0) report.warnings.push_back(trace.host.cause_of_loss());
  report.warnings.insert(report.warnings.end(), trace.warnings.begin(), trace.warnings.end());
  if (report.pixels_outside_frame != 0) {
    report.warnings.push_back("DVRPROF_PIXEL named a pixel outside the frame " +
                              grouped(report.pixels_outside_frame) +
                              " times; those threads count in the totals but in no map");
  }
  if (report.launches.empty() && report.complete) {
    report.warnings.emplace_back(
        "no hook ran during the frame; launch between begin_frame and report, and build the "
        "kernels without DVRPROF_DISABLE");
  }
}

inline Report assemble_report(const Replay& replay, Counters counters, const char* backend,
                              const char* simulator) {
  const Trace& trace = replay.trace;
  const Options& options = replay.options;
  Report report;
  report.width = replay.width;
  report.height = replay.height;
  report.backend = backend;
  report.simulator = simulator;
  report.gpu = replay.gpu;
  report.replay = {options.registers_per_thread, options.shared_bytes, options.drift, options.seed};
  report.recording = {trace.overflow_records, trace.host.spilled_bytes(),
                      trace.lost_records + trace.host.lost_records()};
  report.complete = report.recording.lost_records == 0 && !trace.interrupted;
  report.labels = options.labels;
  report.pixels_outside_frame = counters.out_of_frame;
  report.pixels = {std::move(counters.planes[Plane::requests]),
                   std::move(counters.planes[Plane::active_lanes]),
                   std::move(counters.planes[Plane::warp_requests])};
  for (const LaunchSchedule& launch : counters.launches) {
    report.launches.push_back({launch.blocks, launch.warps_per_block,
                               launch.occupancy.blocks_per_sm, launch.occupancy.l1_bytes});
  }
  add_allocations(replay, counters, report);
  add_sites(trace, counters, report);
  add_warnings(trace, report);
  return report;
}

}  // namespace dvrprof::detail
