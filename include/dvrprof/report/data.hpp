// The contents of a report. docs/report.md defines each count.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/model/gpu.hpp"
#include "dvrprof/options.hpp"

namespace dvrprof {

/// Row-major, with row 0 on top.
using PixelMap = std::vector<std::uint64_t>;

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

  std::optional<double> branching_rate() const { return rate(active_lanes, 32 * requests); }
  std::optional<double> l1_hit_rate() const { return rate(l1_hits, sectors); }
  std::optional<double> l2_hit_rate() const { return rate(l2_hits, sectors - l1_hits); }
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
};

struct AllocationReport : Traffic {
  std::string name;
  std::uint64_t bytes = 0;
  struct {
    PixelMap sectors, l1_hits, l2_hits;
  } pixels;
};

struct SiteReport : Traffic {
  std::string file;
  std::uint32_t line = 0;
};

/// What was done in scopes of this name, but not in scopes within them.
struct ScopeReport : Traffic {
  std::string name;
};

/// How a launch was modelled.
struct LaunchReport {
  std::string name;          ///< Empty unless the trace was imported.
  std::uint64_t blocks = 0;  ///< Those that reached a hook.
  std::uint32_t warps_per_block = 0;
  std::uint32_t registers_per_thread = 0;
  std::uint32_t shared_bytes = 0;
  std::uint32_t resident_blocks_per_sm = 0;
  std::uint32_t l1_bytes = 0;
};

/// The options that gave the order of replay.
struct ReplayReport {
  double drift = 0;
  double warp_drift = 0;
  std::uint64_t seed = 0;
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

namespace detail {

/// The members of Report, apart from it so that the writers can come in between.
struct ReportData : Traffic {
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

  struct {
    PixelMap requests, active_lanes, warp_requests;
  } pixels;
  std::vector<AllocationReport> allocations;
  std::vector<SiteReport> sites;
  std::vector<ScopeReport> scopes;
  std::vector<LaunchReport> launches;
};

}  // namespace detail
}  // namespace dvrprof
