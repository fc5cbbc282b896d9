// Turns a simulator's counters into a report.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "dvrprof/report.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// The allocation of all addresses that have no tag.
constexpr const char* untagged_name = "untagged";

inline Traffic traffic_of(const Tally& tally) {
  const u64* const count = tally.count;
  const auto part = [&](Tally::Traffic traffic) {
    return AccessTotals{count[Tally::of(traffic, Tally::requests)],
                        count[Tally::of(traffic, Tally::active_lanes)],
                        count[Tally::of(traffic, Tally::sectors)]};
  };
  return {{count[Tally::requests], count[Tally::active_lanes], count[Tally::sectors],
           count[Tally::l1_hits], count[Tally::l2_hits], count[Tally::dram_sectors]},
          part(Tally::stores),
          part(Tally::atomics),
          part(Tally::local)};
}

inline bool has_traffic(const Tally& tally) {
  return std::any_of(tally.count, tally.count + Tally::fields,
                     [](u64 count) { return count != 0; });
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
        {traffic_of(tally),
         tagged ? replay.tags[i].name : untagged_name,
         tagged ? replay.tags[i].bytes : 0,
         {take(Plane::sectors), take(Plane::l1_hits), take(Plane::l2_hits)}});
  }
  static_cast<Traffic&>(report) = traffic_of(all);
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
    report.sites.push_back({traffic_of(tally), place.first, place.second});
  }
  for (const auto& [name, tally] : scopes) {
    report.scopes.push_back({traffic_of(tally), name});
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
  if (report.launches.empty() && trace.sample.has_region()) {
    report.warnings.emplace_back("no DVRPROF_PIXEL named a pixel of Options::region");
  } else if (report.launches.empty() && report.backend == "import") {
    report.warnings.emplace_back("the trace has no access to global or local memory");
  } else if (report.launches.empty() && report.complete) {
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
  report.replay = {options.drift, options.warp_drift, options.seed};
  const Sample& sample = trace.sample;
  report.sample = {
      {sample.x, sample.y, sample.width, sample.height}, sample.blocks_taken, sample.block_period};
  report.recording = {trace.overflow_records, trace.host.spilled_bytes(),
                      trace.lost_records + trace.host.lost_records()};
  report.complete = report.recording.lost_records == 0 && !trace.interrupted;
  report.labels = options.labels;
  report.pixels_outside_frame = counters.out_of_frame;
  report.pixels = {std::move(counters.planes[Plane::requests]),
                   std::move(counters.planes[Plane::active_lanes]),
                   std::move(counters.planes[Plane::warp_requests])};
  for (const LaunchSchedule& launch : counters.launches) {
    report.launches.push_back({launch.info.name, launch.blocks, launch.warps_per_block,
                               launch.info.needs.registers_per_thread,
                               launch.info.needs.shared_bytes, launch.occupancy.blocks_per_sm,
                               launch.occupancy.l1_bytes});
  }
  add_allocations(replay, counters, report);
  add_sites(trace, counters, report);
  add_warnings(trace, report);
  return report;
}

}  // namespace dvrprof::detail
