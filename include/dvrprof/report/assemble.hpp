// Turns a simulator's counters into a report.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>

#include "dvrprof/report/assemble_code.hpp"
#include "dvrprof/report/assemble_cost.hpp"
#include "dvrprof/report/assemble_unmapped.hpp"
#include "dvrprof/report/format.hpp"
#include "dvrprof/report/sources.hpp"
#include "dvrprof/report/text.hpp"
#include "dvrprof/report/tiles.hpp"
#include "dvrprof/report/totals.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// Builds the Breakdown of one Side (global memory, textures or local memory), and moves its maps
/// out of the counters. The global Breakdown also lists local accesses, as Traffic::local.
class BreakdownMaker {
 public:
  BreakdownMaker(const Replay& replay, Counters& counters, Side side)
      : replay_(replay), counters_(counters), side_(side) {}

  void fill(Breakdown& out) const {
    take_maps(out.pixels, side_);
    add_allocations(out);
    add_sites(out);
    add_scopes(out);
    add_passes(out);
  }

 private:
  using ByAllocation = std::map<u32, Tally>;

  /// What a tally of `side` adds to this breakdown: all of it, only Traffic::local, or nothing.
  Tally shown(Side side, const Tally& tally) const {
    return side == side_                                ? tally
           : side_ == global_side && side == local_side ? tally.as_local()
                                                        : Tally{};
  }
  Tally shown_of(u32 allocation, const Tally& tally) const {
    return shown(replay_.named.side(allocation), tally);
  }
  const std::string& name_of(u32 allocation) const {
    return replay_.named.entries[allocation].name;
  }

  template <class Maps>
  void take_maps(Maps& maps, u32 owner) const {
    for_each_count(maps, [&](const Quantity& entry, PixelMap& map) {
      if (entry.per < Per::use) map = std::move(counters_.maps[MapIndex::of(entry.id, owner)]);
    });
  }

  template <class Part>
  void add_up(const ByAllocation& tallies, Part& part) const {
    Tally all{};
    for (const auto& [allocation, tally] : tallies) {
      part.allocations.push_back({traffic_of(tally, counters_), name_of(allocation)});
      all += tally;
    }
    static_cast<Traffic&>(part) = traffic_of(all, counters_);
  }

  void add_allocations(Breakdown& out) const {
    const Allocations& named = replay_.named;
    std::vector<Tally> tallies(named.size());
    for (const auto& [key, tally] : counters_.accesses)
      tallies[key.second] += shown_of(key.second, tally);
    // `untagged` and textures get a row only if they have traffic. Other tags always get one.
    std::set<u32> incidental = {named.untagged};
    for (std::size_t i = 0; i < replay_.tags.size(); ++i) {
      if (replay_.tags[i].texture) incidental.insert(named.of_tags[i]);
    }
    Tally all{};
    for (u32 i = 0; i < named.size(); ++i) {
      // `dvrprof run` tags every buffer of the program, so its unused buffers get no row.
      const bool is_named =
          named.side(i) == side_ && incidental.count(i) == 0 && replay_.trace.code.empty();
      if (!is_named && tallies[i].is_empty()) continue;
      all += tallies[i];
      out.allocations.push_back(make_allocation(i, tallies[i]));
    }
    static_cast<Traffic&>(out) = traffic_of(all, counters_);
  }

  AllocationReport make_allocation(u32 i, const Tally& tally) const {
    AllocationReport part;
    static_cast<Traffic&>(part) = traffic_of(tally, counters_);
    part.name = name_of(i);
    part.bytes = replay_.named.entries[i].bytes;
    part.estimate = side_ == texture_side;
    if (replay_.named.side(i) != side_) {
      for_each_count(part.pixels,
                     [&](const Quantity&, PixelMap& map) { map = PixelMap(replay_.pixels()); });
      part.l1_hits_by_ways.resize(replay_.l1_depth());
      return part;
    }
    take_maps(part.pixels, i);
    const u32 traffic = counters_.attribution.of_traffic(i);
    part.pixels.l2_bytes = take_attributed(replay_, counters_.attribution.maps[traffic]);
    part.pixels.dram_bytes = take_attributed(replay_, counters_.attribution.maps[traffic + 1]);
    part.addresses = describe_addresses(counters_, i, part.bytes);

    // Start with the hits on sectors that a burst repeats, since those hit an L1 of any size.
    const u64* const reaches = &counters_.reaches[reach_index(i, replay_.l1_depth(), 0)];
    u64 hits =
        part.totals.l1_hits - std::accumulate(reaches, reaches + replay_.gpu.l1_ways, u64{0});
    for (u32 reach = 0; reach < replay_.l1_depth(); ++reach) {
      part.l1_hits_by_ways.push_back(hits += reaches[reach]);
    }
    const auto& evictions = counters_.evictions;
    for (auto at = evictions.lower_bound({i, 0});
         counters_.history_kept && at != evictions.lower_bound({i + 1, 0}); ++at)
      part.evicted_by[name_of(at->first.second)] += at->second;
    return part;
  }

  // Groups the sites by source line: ids differ from run to run, and a line may have many sites.

  void add_sites(Breakdown& out) const {
    struct Line {
      std::set<std::string> expressions;
      ByAllocation allocations;
    };
    std::map<InlinedLine, Line> lines;
    for (const auto& [key, tally] : counters_.accesses) {
      const Tally own = shown_of(key.second, tally);
      if (own.is_empty()) continue;
      const SourceSite& site = replay_.trace.sites[key.first];
      Line& line = lines[InlinedLine::of(site)];
      line.expressions.insert(site.text);
      line.allocations[key.second] += own;
    }
    for (const auto& [location, line] : lines) {
      SiteReport& site = out.sites.emplace_back();
      site.file = location.file;
      site.line = location.line;
      site.callers = location.callers;
      for (const std::string& text : line.expressions)
        site.code += (site.code.empty() ? "" : "; ") + text;
      add_up(line.allocations, site);
    }
  }

  void add_scopes(Breakdown& out) const {
    std::map<std::string, Tally> scopes;
    for (const auto& [key, tally] : counters_.scopes) {
      const Tally own = shown(static_cast<Side>(key.second), tally);
      if (key.first != 0 && !own.is_empty()) scopes[replay_.trace.sites[key.first].text] += own;
    }
    for (const auto& [name, tally] : scopes)
      out.scopes.push_back({traffic_of(tally, counters_), name});
  }

  void add_passes(Breakdown& out) const {
    const std::vector<std::string> names = pass_names(counters_);
    if (names.size() == 1 && counters_.launches[0].info.name.empty()) return;
    std::vector<ByAllocation> tallies(names.size());
    for (const auto& [key, tally] : counters_.passes) {
      const Tally own = shown_of(key.second, tally);
      if (!own.is_empty()) tallies[key.first][key.second] = own;
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      PassReport& pass = out.passes.emplace_back();
      pass.name = names[i];
      add_up(tallies[i], pass);
    }
  }

  const Replay& replay_;
  Counters& counters_;
  Side side_;
};

/// Appends a counter, a branch or a loop to `parts`, and moves its maps out of the counters.
template <class Part>
Part& add_part(std::vector<Part>& parts, const EventTarget& target, Counters& counters) {
  Part& part = parts.emplace_back();
  for_each_count(part, [&](const Quantity& entry, std::uint64_t& total) {
    total = counters.events[target.index].get(entry.id);
  });
  for_each_count(part.pixels, [&](const Quantity& entry, PixelMap& map) {
    map = std::move(counters.maps[target.first_map + index_in(Subset::maps, entry.id)]);
  });
  return part;
}

inline void add_histograms(const LoopLog& log, LoopReport& loop) {
  loop.by_idle_lanes.assign(log.by_idle_lanes.begin(), log.by_idle_lanes.end());
  log.get_course(loop.course.iterations, loop.course.active_lanes);
  const std::vector<RegroupingRule> rules = predicted_rules();
  for (std::size_t i = 0; i < log.predictions.size(); ++i) {
    const RegroupingOutcome& outcome = log.predictions[i];
    loop.predictions.push_back({rules[i].interval, rules[i].threshold, outcome.iterations,
                                outcome.regroupings, outcome.moved_items});
  }
}

inline void add_counted_events(const Replay& replay, Counters& counters, ReportData& report) {
  for (const auto& [site, target] : replay.events.list) {
    // Skip sites that never ran in this frame: the CPU back end also lists those of earlier frames.
    if (counters.events[target.index].is_empty()) continue;
    if (site.kind == Kind::count) {
      add_part(report.counters, target, counters).name = site.text;
    } else if (site.kind == Kind::branch) {
      BranchReport& branch = add_part(report.branches, target, counters);
      branch.file = site.file;
      branch.line = site.line;
      branch.code = site.text;
    } else {
      LoopReport& loop = add_part(report.loops, target, counters);
      loop.name = site.text;
      loop.file = site.file;
      loop.line = site.line;
      add_histograms(counters.loops[target.loop], loop);
    }
  }
  // Drop the regrouping predictions if the kernel has already regrouped its work items: they assume
  // one item for each thread.
  if (std::any_of(report.counters.begin(), report.counters.end(), [](const CounterReport& counter) {
        return counter.name == DVRPROF_DETAIL_REGROUPED_COUNTER;
      })) {
    for (LoopReport& loop : report.loops) loop.predictions.clear();
  }
}

inline void add_warnings(const Trace& trace, const Coverage& coverage, ReportData& report) {
  if (report.recording.lost_records != 0) {
    report.warnings.push_back(grouped(report.recording.lost_records) + " records were lost");
  }
  report.warnings.insert(report.warnings.end(), trace.warnings.begin(), trace.warnings.end());
  if (trace.host.lost_records() != 0) report.warnings.push_back(trace.host.cause_of_loss());
  if (report.l1_misses.unknown != 0) {
    report.warnings.emplace_back(
        "the causes of L1 misses are unknown; raise Options::history_bytes");
  }
  if (report.pixels_outside_frame != 0) {
    report.warnings.push_back(
        (coverage.needs_hooks ? "DVRPROF_PIXEL named a pixel" : "a thread's pixel was") +
        (" outside the frame " + grouped(report.pixels_outside_frame)) +
        " times; those threads count in the totals but in no map");
  }
  if (report.launches.empty() && trace.sample.has_region()) {
    report.warnings.emplace_back("no DVRPROF_PIXEL named a pixel of Options::region");
  } else if (report.launches.empty() && report.complete) {
    report.warnings.emplace_back(
        coverage.needs_hooks
            ? "no hook ran during the frame; launch between begin_frame and report, and build the "
              "kernels without DVRPROF_DISABLE"
            : "the trace has no access to global or local memory");
  }
}

inline void note_sampled_launches(const std::vector<OrderedLaunch>& launches,
                                  SampleReport& sample) {
  u64 taken = 0, all = 0;
  for (const OrderedLaunch& launch : launches) {
    taken += launch.blocks;
    all += std::max(launch.blocks, launch.info.sampled_from);
  }
  if (taken != all) sample = {{}, static_cast<u32>(taken), static_cast<u32>(all), true};
}

inline ReportData assemble_report(const Replay& replay, Counters counters,
                                  const Coverage& coverage) {
  const Trace& trace = replay.trace;
  const Options& options = replay.options;
  ReportData report;
  report.model = model_version;
  report.width = replay.width;
  report.height = replay.height;
  report.gpu = replay.gpu;
  report.replay = {options.drift, options.warp_drift, options.seed, replay.follows_frame};
  const Sample& sample = trace.sample;
  report.sample = {
      {sample.x, sample.y, sample.width, sample.height}, sample.blocks_taken, sample.block_period};
  note_sampled_launches(counters.launches, report.sample);
  report.recording = {trace.overflow_records, trace.host.spilled_bytes(),
                      trace.lost_records + trace.host.lost_records()};
  report.complete = report.recording.lost_records == 0 && !trace.interrupted;
  report.labels = options.labels;
  report.guesses = trace.guesses;
  report.pixels_outside_frame = counters.out_of_frame;
  for (const OrderedLaunch& launch : counters.launches) {
    report.launches.push_back({launch.info.name, launch.blocks, launch.warps_per_block,
                               launch.info.needs.registers_per_thread,
                               launch.info.needs.shared_bytes, launch.occupancy.blocks_per_sm,
                               launch.occupancy.l1_bytes, launch.info.needs.registers_assumed});
  }
  spread_tiles(replay, counters.maps);
  BreakdownMaker(replay, counters, global_side).fill(report);
  if (replay.named.has_textures())
    BreakdownMaker(replay, counters, texture_side).fill(report.textures.emplace());
  if (report.local.requests != 0)
    BreakdownMaker(replay, counters, local_side).fill(report.local_memory.emplace());
  add_counted_events(replay, counters, report);
  if (!trace.code.empty()) CodeReportMaker(replay, counters, pass_names(counters)).fill(report);
  add_unmapped(replay, counters, report);
  add_cost(replay, coverage, counters, report);
  report.trace_digest = hexadecimal(counters.attribution.digest);
  add_warnings(trace, coverage, report);
  report.assumptions = trace.assumptions;
  return report;
}

}  // namespace dvrprof::detail
