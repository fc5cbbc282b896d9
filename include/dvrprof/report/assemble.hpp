// Turns a simulator's counters into a report.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "dvrprof/report.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// The allocation of all addresses that have no tag.
constexpr const char* untagged_name = "untagged";

inline Traffic traffic_of(const Tally& tally, const Counters& counters) {
  const u64* const count = tally.count;
  const auto part = [&](Tally::Traffic traffic) {
    return AccessTotals{count[Tally::of(traffic, Tally::requests)],
                        count[Tally::of(traffic, Tally::active_lanes)],
                        count[Tally::of(traffic, Tally::sectors)]};
  };
  MissCauses misses{count[Tally::of(L1Result::first_use)], count[Tally::of(L1Result::other_sector)],
                    count[Tally::of(L1Result::evicted)], count[Tally::of(L1Result::bypassed)]};
  const u64 looked_up = misses.first_use + misses.other_sector + misses.evicted;
  if (!counters.history_kept) misses = {0, 0, 0, misses.bypassed, looked_up};
  return {{count[Tally::requests], count[Tally::active_lanes], count[Tally::sectors],
           count[Tally::sectors] - looked_up - misses.bypassed, count[Tally::l2_hits],
           count[Tally::dram_sectors], count[Tally::used_bytes], count[Tally::split_requests]},
          part(Tally::stores),
          part(Tally::atomics),
          part(Tally::local),
          misses};
}

inline std::string allocation_name(const Replay& replay, u32 allocation) {
  return allocation < replay.tags.size() ? replay.tags[allocation].name : untagged_name;
}

inline void add_allocations(const Replay& replay, Counters& counters, Report& report) {
  std::vector<Tally> tallies(replay.allocations());
  for (const auto& [key, tally] : counters.accesses) tallies[key.second] += tally;
  Tally all{};
  for (u32 i = 0; i < replay.allocations(); ++i) {
    all += tallies[i];
    const bool tagged = i < replay.tags.size();
    if (!tagged && tallies[i].is_empty()) continue;
    const auto take = [&](Plane::OfAllocation map) {
      return std::move(counters.planes[Plane::of(i, map)]);
    };
    AllocationReport& part = report.allocations.emplace_back();
    static_cast<Traffic&>(part) = traffic_of(tallies[i], counters);
    part.name = allocation_name(replay, i);
    part.bytes = tagged ? replay.tags[i].bytes : 0;
    part.pixels = {take(Plane::sectors),    take(Plane::l1_hits),  take(Plane::l2_hits),
                   take(Plane::used_bytes), take(Plane::l2_bytes), take(Plane::dram_bytes)};
    // A burst's repeats have no reach, since they hit an L1 of any size.
    const u64* const reaches = &counters.reaches[std::size_t{i} * (replay.l1_depth() + 1)];
    u64 hits = part.totals.l1_hits - std::accumulate(reaches, reaches + replay.gpu.l1_ways, u64{0});
    for (u32 reach = 0; reach < replay.l1_depth(); ++reach) {
      part.l1_hits_by_ways.push_back(hits += reaches[reach]);
    }
  }
  if (!counters.history_kept) counters.evictions.clear();
  for (const auto& [key, count] : counters.evictions) {
    report.allocations[key.first].evicted_by[allocation_name(replay, key.second)] = count;
  }
  static_cast<Traffic&>(report) = traffic_of(all, counters);
}

/// Site ids differ from run to run, and one line may have many. Both tables go by name.
inline void add_sites(const Replay& replay, const Counters& counters, Report& report) {
  struct Line {
    std::set<std::string> expressions;
    std::map<u32, Tally> allocations;
  };
  const std::vector<SourceSite>& sites = replay.trace.sites;
  std::map<std::pair<std::string, u32>, Line> lines;
  for (const auto& [key, tally] : counters.accesses) {
    const SourceSite& site = sites[key.first];
    Line& line = lines[{site.file, site.line}];
    line.expressions.insert(site.text);
    line.allocations[key.second] += tally;
  }
  for (const auto& [place, line] : lines) {
    SiteReport& site = report.sites.emplace_back();
    std::tie(site.file, site.line) = place;
    for (const std::string& text : line.expressions)
      site.code += (site.code.empty() ? "" : "; ") + text;
    Tally all{};
    for (const auto& [allocation, tally] : line.allocations) {
      site.allocations.push_back(
          {traffic_of(tally, counters), allocation_name(replay, allocation)});
      all += tally;
    }
    static_cast<Traffic&>(site) = traffic_of(all, counters);
  }

  std::map<std::string, Tally> scopes;
  for (std::size_t id = 1; id < sites.size(); ++id) {
    if (!counters.scopes[id].is_empty()) scopes[sites[id].text] += counters.scopes[id];
  }
  for (const auto& [name, tally] : scopes)
    report.scopes.push_back({traffic_of(tally, counters), name});
}

inline void add_warnings(const Trace& trace, Report& report) {
  if (report.recording.lost_records != 0) {
    report.warnings.push_back(grouped(report.recording.lost_records) + " records were lost");
  }
  if (trace.host.lost_records() != 0) report.warnings.push_back(trace.host.cause_of_loss());
  report.warnings.insert(report.warnings.end(), trace.warnings.begin(), trace.warnings.end());
  if (report.l1_misses.unknown != 0) {
    report.warnings.emplace_back(
        "the causes of L1 misses are unknown; raise Options::history_bytes");
  }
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
  add_sites(replay, counters, report);
  add_warnings(trace, report);
  return report;
}

}  // namespace dvrprof::detail
