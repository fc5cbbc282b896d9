// The keys of the JSON format, shared by its writer, its reader and its schema.
#pragma once

#include <type_traits>

#include "dvrprof/model/quantities.hpp"
#include "dvrprof/report/data.hpp"

namespace dvrprof::detail {

constexpr const char* report_format = "dvrprof-report";
constexpr u32 report_version = 1;
/// Raise it in each release that gives other counts or times for the same program. `check` then
/// refuses older baselines, and does not blame the program for the difference.
constexpr u32 model_version = 2;

/// The prefix of each warning that `dvrprof merge` adds if reports differ in capture or model.
constexpr const char* unlike_sum_warning = "this is a sum of unlike reports: ";

/// The most pixels that a frame may have: about twice those of an 8K frame.
constexpr u64 max_frame_pixels = 1ULL << 26;
constexpr u64 max_frame_side = 1ULL << 20;

template <class T, class Wanted>
constexpr bool is_a = std::is_base_of_v<Wanted, std::remove_const_t<T>>;

/// Whether the reader rejects a file that lacks the key. Only the basic counts are required, so
/// other programs may omit the rest. Never add a key to this list: older reports would lack it.
template <class Part>
bool is_required(const std::string& key) {
  if (is_one_of<Part, LaunchReport, Region, NamedCost, PassCost, LineCost, UnmappedCount,
                MeasuredPass>)
    return false;
  const std::string required =
      " version width height totals pixels allocations name requests active_lanes warp_requests"
      " sectors l1_hits l2_hits counts executions divergent iterations ";
  return required.find(' ' + key + ' ') != std::string::npos;
}

template <class Part, class Visit>
void visit_counts(Part& part, Visit& visit) {
  for_each_count(part, [&](const Quantity& entry, auto& member) { visit(entry.name, member); });
}

template <class Part, class Visit>
void for_each_in_place(Part& part, Visit& visit) {
  visit("file", part.file);
  visit("line", part.line);
  visit("callers", part.callers);
}

template <class Part, class Visit>
void for_each_traffic(Part& part, Visit& visit) {
  visit("totals", part.totals);
  visit("l1_misses", part.l1_misses);
  visit("stores", part.stores);
  visit("atomics", part.atomics);
  visit("local", part.local);
}

template <class Part, class Visit>
void for_each_in_breakdown(Part& part, Visit& visit) {
  for_each_traffic(part, visit);
  visit("sites", part.sites);
  visit("scopes", part.scopes);
  visit("passes", part.passes);
  visit("pixels", part.pixels);
  visit("allocations", part.allocations);
}

template <class Part, class Visit>
void for_each_in_code(Part& part, Visit& visit) {
  if constexpr (is_a<Part, NamedCode>) visit("name", part.name);
  if constexpr (is_a<Part, LineReport>) for_each_in_place(part, visit);
  std::conditional_t<std::is_const_v<Part>, const CodeTotals, CodeTotals>& totals = part;
  visit_counts(totals, visit);
  visit("machine_instructions", part.machine_instructions);
  if constexpr (is_a<Part, CodeReport>) {
    visit("lines", part.lines);
    visit("scopes", part.scopes);
    visit("passes", part.passes);
    visit("pixels", part.pixels);
  }
}

template <class Part, class Visit>
void for_each_in_cost(Part& part, Visit& visit) {
  if constexpr (is_a<Part, NamedCost>) visit("name", part.name);
  if constexpr (is_a<Part, LineCost>) for_each_in_place(part, visit);
  visit("seconds", part.seconds);
  if constexpr (is_a<Part, PassCost>) {
    visit("units", part.units);
    visit("unmapped_seconds", part.unmapped_seconds);
  }
  if constexpr (!is_a<Part, CostReport>) visit("pixels", part.pixels);
  if constexpr (is_a<Part, CostReport>) {
    visit("limit", part.limit);
    visit("runner_up", part.runner_up);
    visit("units", part.units);
    visit("unseen", part.unseen);
    visit("least_seconds", part.least_seconds);
    visit("unmapped_seconds", part.unmapped_seconds);
    visit("written_sectors", part.written_sectors);
    visit("buffers", part.buffers);
    visit("lines", part.lines);
    visit("scopes", part.scopes);
    visit("passes", part.passes);
    visit("findings", part.findings);
  }
}

template <class Part, class Visit>
void for_each_in_measured(Part& part, Visit& visit) {
  if constexpr (is_a<Part, MeasuredPass>) visit("name", part.name);
  if constexpr (is_a<Part, MeasuredLine>) for_each_in_place(part, visit);
  visit("seconds", part.seconds);
  if constexpr (is_a<Part, MeasuredPass>) {
    visit("recorded", part.is_recorded);
  } else if constexpr (is_a<Part, MeasuredLine>) {
    visit("divided", part.is_divided);
  } else if constexpr (is_a<Part, LastWarp>) {
    visit("pass", part.pass);
    visit("region", part.region);
  } else {
    visit("spread_seconds", part.spread_seconds);
    visit("unmapped_seconds", part.unmapped_seconds);
    visit("divided_seconds", part.divided_seconds);
    visit("empty_seconds", part.empty_seconds);
    visit("warp_clock_slowdown", part.warp_clock_slowdown);
    visit("block_clock_slowdown", part.block_clock_slowdown);
    visit("passes", part.passes);
    visit("lines", part.lines);
    visit("last_warps", part.last_warps);
    visit("counters", part.counters);
    visit("pixels", part.pixels);
  }
}

/// Calls visit(key, member) for each member of a part of a report, in the order of the file.
template <class Part, class Visit>
void for_each_member(Part& part, Visit&& visit) {
  if constexpr (is_a<Part, ReportData>) {
    visit("width", part.width);
    visit("height", part.height);
    visit("complete", part.complete);
    visit("unlike_sum", part.is_unlike_sum);
    visit("model", part.model);
    visit("backend", part.backend);
    visit("simulator", part.simulator);
    visit("gpu", part.gpu);
    visit("replay", part.replay);
    visit("sample", part.sample);
    visit("recording", part.recording);
    visit("labels", part.labels);
    visit("warnings", part.warnings);
    visit("assumptions", part.assumptions);
    visit("guesses", part.guesses);
    visit("sources", part.sources);
    visit("trace_digest", part.trace_digest);
    visit("pixels_outside_frame", part.pixels_outside_frame);
    visit("launches", part.launches);
    visit("cost", part.cost);
    visit("measured", part.measured);
    visit("unmapped", part.unmapped);
    visit("unmapped_counts", part.unmapped_counts);
    for_each_in_breakdown(part, visit);
    visit("textures", part.textures);
    visit("local_memory", part.local_memory);
    visit("instructions", part.instructions);
    visit("shared", part.shared);
    visit("hooks", part.hooks);
    visit("code", part.code);
    visit("counters", part.counters);
    visit("branches", part.branches);
    visit("loops", part.loops);
    visit("image", part.image);
  } else if constexpr (is_a<Part, Breakdown>) {
    for_each_in_breakdown(part, visit);
  } else if constexpr (is_one_of<std::remove_const_t<Part>, Totals, AccessTotals, MissCauses> ||
                       holds_maps<std::remove_const_t<Part>>) {
    visit_counts(part, visit);
  } else if constexpr (is_a<Part, AllocationReport>) {
    visit("name", part.name);
    visit("bytes", part.bytes);
    visit("estimate", part.estimate);
    for_each_traffic(part, visit);
    visit("l1_hits_by_ways", part.l1_hits_by_ways);
    visit("evicted_by", part.evicted_by);
    visit("addresses", part.addresses);
    visit("pixels", part.pixels);
  } else if constexpr (is_a<Part, SiteReport>) {
    for_each_in_place(part, visit);
    visit("code", part.code);
    for_each_traffic(part, visit);
    visit("allocations", part.allocations);
  } else if constexpr (is_a<Part, NamedTraffic>) {
    visit("name", part.name);
    for_each_traffic(part, visit);
    if constexpr (is_a<Part, PassReport>) visit("allocations", part.allocations);
  } else if constexpr (is_a<Part, CounterReport>) {
    visit("name", part.name);
    visit_counts(part, visit);
    visit("pixels", part.pixels);
  } else if constexpr (is_a<Part, BranchReport>) {
    for_each_in_place(part, visit);
    visit("code", part.code);
    visit_counts(part, visit);
    visit("mapped", part.mapped);
    if (part.mapped) visit("pixels", part.pixels);
  } else if constexpr (is_a<Part, CodeTotals>) {
    for_each_in_code(part, visit);
  } else if constexpr (is_a<Part, CostReport> || is_a<Part, NamedCost> || is_a<Part, LineCost>) {
    for_each_in_cost(part, visit);
  } else if constexpr (is_one_of<std::remove_const_t<Part>, MeasuredReport, MeasuredPass,
                                 MeasuredLine, LastWarp>) {
    for_each_in_measured(part, visit);
  } else if constexpr (is_a<Part, AddressReport>) {
    visit("bin_bytes", part.bin_bytes);
    visit("sectors", part.sectors);
    visit("l1_misses", part.l1_misses);
    visit("dram_sectors", part.dram_sectors);
    visit("read_bytes", part.read_bytes);
  } else if constexpr (is_a<Part, UnmappedReport>) {
    visit("pass", part.pass);
    visit("allocation", part.allocation);
    visit("active_lanes", part.active_lanes);
  } else if constexpr (is_a<Part, UnmappedCount>) {
    visit("of", part.of);
    visit("pass", part.pass);
    visit("name", part.name);
    for_each_in_place(part, visit);
    visit("count", part.count);
  } else if constexpr (is_a<Part, Finding>) {
    visit("rule", part.rule);
    visit("title", part.title);
    visit("evidence", part.evidence);
    visit("advice", part.advice);
    visit("share", part.share);
    visit("at_most", part.at_most);
    visit("allocation", part.allocation);
    visit("loop", part.loop);
    for_each_in_place(part, visit);
    visit("code", part.code);
    visit("region", part.region);
  } else if constexpr (is_a<Part, InstructionsReport>) {
    visit("warps", part.warps);
    visit("lanes", part.lanes);
    visit("machine", part.machine);
  } else if constexpr (is_a<Part, SharedReport>) {
    visit("requests", part.requests);
    visit("wavefronts", part.wavefronts);
  } else if constexpr (is_a<Part, HooksReport>) {
    visit("requests", part.requests);
    visit("real_requests", part.real_requests);
  } else if constexpr (is_a<Part, SourceLocation>) {
    visit("file", part.file);
    visit("line", part.line);
  } else if constexpr (is_a<Part, LoopReport>) {
    visit("name", part.name);
    visit("file", part.file);
    visit("line", part.line);
    visit_counts(part, visit);
    visit("by_idle_lanes", part.by_idle_lanes);
    visit("course", part.course);
    visit("predictions", part.predictions);
    visit("pixels", part.pixels);
  } else if constexpr (is_a<Part, decltype(LoopReport::course)>) {
    visit("iterations", part.iterations);
    visit("active_lanes", part.active_lanes);
  } else if constexpr (is_a<Part, PredictionReport>) {
    visit("interval", part.interval);
    visit("threshold", part.threshold);
    visit("iterations", part.iterations);
    visit("regroupings", part.regroupings);
    visit("moved_items", part.moved_items);
  } else if constexpr (is_a<Part, LaunchReport>) {
    visit("name", part.name);
    visit("blocks", part.blocks);
    visit("warps_per_block", part.warps_per_block);
    visit("registers_per_thread", part.registers_per_thread);
    visit("registers_assumed", part.registers_assumed);
    visit("shared_bytes", part.shared_bytes);
    visit("resident_blocks_per_sm", part.resident_blocks_per_sm);
    visit("l1_bytes", part.l1_bytes);
  } else if constexpr (is_a<Part, ReplayReport>) {
    visit("drift", part.drift);
    visit("warp_drift", part.warp_drift);
    visit("seed", part.seed);
    visit("warm_l2", part.warm_l2);
  } else if constexpr (is_a<Part, SampleReport>) {
    visit("region", part.region);
    visit("blocks_taken", part.blocks_taken);
    visit("block_period", part.block_period);
    visit("in_runs", part.in_runs);
  } else if constexpr (is_a<Part, Region>) {
    visit("x", part.x);
    visit("y", part.y);
    visit("width", part.width);
    visit("height", part.height);
  } else {
    static_assert(is_a<Part, RecordingReport>);
    visit("overflow_records", part.overflow_records);
    visit("spilled_bytes", part.spilled_bytes);
    visit("lost_records", part.lost_records);
  }
}

}  // namespace dvrprof::detail
