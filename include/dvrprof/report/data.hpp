// The contents of a report. docs/report.md defines each count.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/model/gpu.hpp"
#include "dvrprof/options.hpp"
#include "dvrprof/pixel_map.hpp"

namespace dvrprof {

/// Empty if `whole` is 0: no data is not the same as 0%.
inline std::optional<double> rate(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// Counts of loads.
struct Totals {
  std::uint64_t requests = 0;
  std::uint64_t active_lanes = 0;
  std::uint64_t sectors = 0;
  std::uint64_t l1_hits = 0;
  std::uint64_t l2_hits = 0;
  std::uint64_t dram_sectors = 0;
  std::uint64_t used_bytes = 0;      ///< Of the 32 in each sector, those that its request read.
  std::uint64_t split_requests = 0;  ///< Requests for the second or a later part of one value.

  std::optional<double> branching_rate() const { return rate(active_lanes, 32 * requests); }
  std::optional<double> l1_hit_rate() const { return rate(l1_hits, sectors); }
  std::optional<double> l2_hit_rate() const { return rate(l2_hits, sectors - l1_hits); }
  std::optional<double> used_share() const { return rate(used_bytes, 32 * sectors); }
};

/// Why loaded sectors missed L1. Together they are `sectors - l1_hits`.
struct MissCauses {
  std::uint64_t first_use = 0;     ///< New to this SM in this launch, and its line was absent.
  std::uint64_t other_sector = 0;  ///< As new, but its line was resident.
  std::uint64_t evicted = 0;       ///< It had been there: a large enough L1 would have hit.
  std::uint64_t bypassed = 0;      ///< The load does not use L1.
  std::uint64_t unknown = 0;       ///< One of the first three; see Options::history_bytes.
};

/// Counts of accesses that have no hit rate.
struct AccessTotals {
  std::uint64_t requests = 0;
  std::uint64_t active_lanes = 0;
  std::uint64_t sectors = 0;
};

/// What a frame, or a part of it, asked of memory.
struct Traffic {
  Totals totals;  ///< Of global loads.
  AccessTotals stores;
  AccessTotals atomics;
  AccessTotals local;  ///< Loads and stores of local memory, which only imported traces hold.
  MissCauses l1_misses{};
};

struct NamedTraffic : Traffic {
  std::string name;
};

struct AllocationReport : Traffic {
  std::string name;
  std::uint64_t bytes = 0;
  struct {
    PixelMap sectors, l1_hits, l2_hits, used_bytes;
    /// Traffic into L1 and out of DRAM. Each sector is shared out among its pixels.
    PixelMap l2_bytes, dram_bytes;
  } pixels;
  /// Element i is `totals.l1_hits` for an L1 with the same sets and i + 1 ways.
  std::vector<std::uint64_t> l1_hits_by_ways;
  /// `l1_misses.evicted`, by the allocation whose access had evicted the sector.
  std::map<std::string, std::uint64_t> evicted_by;
  bool estimate = false;  ///< It is a texture, whose layout in memory is assumed.
};

struct SiteReport : Traffic {
  std::string file;
  std::uint32_t line = 0;
  std::string code;                       ///< The expressions that the line's hooks wrap.
  std::vector<NamedTraffic> allocations;  ///< The line's traffic, by allocation.
};

/// What was done in scopes of this name, but not in scopes within them.
using ScopeReport = NamedTraffic;

/// What the launches of one name did.
struct PassReport : NamedTraffic {
  std::vector<NamedTraffic> allocations;
};

/// Traffic, by all that it can be told apart by.
struct Breakdown : Traffic {
  struct {
    PixelMap requests, active_lanes, warp_requests;
  } pixels;
  std::vector<AllocationReport> allocations;
  std::vector<SiteReport> sites;
  std::vector<ScopeReport> scopes;
  std::vector<PassReport> passes;  ///< Empty if no launch has a name.
};

/// What DVRPROF_COUNT added up under one name.
struct CounterReport {
  std::string name;
  std::uint64_t total = 0;  ///< With what threads added that had no pixel.
  std::uint64_t calls = 0;  ///< By a thread.
  struct {
    PixelMap counts;
  } pixels;
};

/// How warps went through one DVRPROF_BRANCH.
struct BranchReport {
  std::string file;
  std::uint32_t line = 0;
  std::string code;
  std::uint64_t executions = 0;  ///< By a warp.
  std::uint64_t divergent = 0;   ///< The executions in which lanes went both ways.
  std::uint64_t active_lanes = 0;
  std::uint64_t taken_lanes = 0;
  /// Over the executions in which a lane of the pixel was active.
  struct {
    PixelMap executions, divergent, active_lanes;
  } pixels;

  std::optional<double> divergence() const { return rate(divergent, executions); }
};

/// What the scheduler's re-convergence would make of a loop, with one rule.
struct PredictionReport {
  std::uint32_t interval = 0;  ///< L
  double threshold = 0;        ///< P
  std::uint64_t iterations = 0;
  std::uint64_t regroupings = 0;
  std::uint64_t moved_items = 0;
};

/// How warps went through the DVRPROF_LOOP of one name. Iterations are those of warps.
struct LoopReport {
  std::string name;
  std::string file;
  std::uint32_t line = 0;
  std::uint64_t iterations = 0;
  std::uint64_t active_lanes = 0;
  std::vector<std::uint64_t> by_idle_lanes;  ///< Element n is the iterations with n idle lanes.
  /// In 64 equal parts of the modelled time of the launches that ran it.
  struct {
    std::vector<std::uint64_t> iterations, active_lanes;
  } course;
  /// Empty if lanes came back to the loop, as to an inner one, or if the frame counts "regrouped".
  std::vector<PredictionReport> predictions;
  /// Over the iterations in which a lane of the pixel was active.
  struct {
    PixelMap iterations, active_lanes;
  } pixels;

  std::optional<double> utilisation() const { return utilisation_in(iterations); }
  std::optional<double> utilisation(const PredictionReport& predicted) const {
    return utilisation_in(predicted.iterations);
  }

 private:
  std::optional<double> utilisation_in(std::uint64_t count) const {
    return rate(active_lanes, 32 * count);
  }
};

/// How a launch was modelled.
struct LaunchReport {
  std::string name;          ///< Its pass, or the name of an imported kernel, or empty.
  std::uint64_t blocks = 0;  ///< Those that reached a hook.
  std::uint32_t warps_per_block = 0;
  std::uint32_t registers_per_thread = 0;
  std::uint32_t shared_bytes = 0;
  std::uint32_t resident_blocks_per_sm = 0;
  std::uint32_t l1_bytes = 0;
  bool registers_assumed = false;  ///< Nobody gave `registers_per_thread`.
};

/// The options that gave the order of replay.
struct ReplayReport {
  double drift = 0;
  double warp_drift = 0;
  std::uint64_t seed = 0;
  bool warm_l2 = false;  ///< L2 began as an earlier frame left it.
};

/// The part of the frame that was recorded: `blocks_taken` of every `block_period` blocks, and of
/// those the warps that named a pixel in `region`, unless that is empty.
struct SampleReport {
  Region region;
  std::uint32_t blocks_taken = 1;
  std::uint32_t block_period = 1;
};

/// What became of the trace.
struct RecordingReport {
  std::uint64_t overflow_records = 0;  ///< Sent to the host because the ring was full.
  std::uint64_t spilled_bytes = 0;     ///< Written to disk.
  std::uint64_t lost_records = 0;
};

/// Something worth changing. It is worked out from a report, and not stored in it.
struct Finding {
  std::string rule;  ///< "coalescing", "split", "divergence", "thrashing" or "regrouping".
  std::string title, evidence, advice;
  /// Roughly, the share of the frame's memory work that a full cure would save.
  double share = 0;
  std::string allocation;  ///< Empty for divergence and regrouping.
  std::string file;        ///< With `line` and `code`: where most of it happens.
  std::uint32_t line = 0;
  std::string code;
  Region region;     ///< Where in the image most of it happens. Empty if no pixel has any.
  std::string loop;  ///< Only for regrouping.
};

namespace detail {

/// The members of Report, apart from it so that the writers can come in between.
struct ReportData : Breakdown {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  bool complete = true;  ///< If not, `warnings` says why, and what to change.
  std::string backend;
  std::string simulator;
  Gpu gpu;
  ReplayReport replay;
  SampleReport sample;
  RecordingReport recording;
  std::map<std::string, std::string> labels;
  std::vector<std::string> warnings;
  std::uint64_t pixels_outside_frame = 0;

  PixelMap image;                     ///< The rendered frame as 0xRRGGBB, or empty.
  std::optional<Breakdown> textures;  ///< Fetches, counted as loads are, if a texture has a tag.
  std::vector<CounterReport> counters;
  std::vector<BranchReport> branches;
  std::vector<LoopReport> loops;
  std::vector<LaunchReport> launches;
};

}  // namespace detail
}  // namespace dvrprof
