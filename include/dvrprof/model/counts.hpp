// The structs in which a report holds its counts. quantities.hpp says what each member means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/pixel_map.hpp"
#include "dvrprof/trace/labels.hpp"

namespace dvrprof {

/// `part` / `whole`. It is empty if `whole` is 0, since no data is not the same as 0%.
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
  std::uint64_t used_bytes = 0;      ///< The bytes of the sectors that their requests really read.
  std::uint64_t split_requests = 0;  ///< Requests for the second or a later part of one value.

  std::optional<double> branching_rate() const { return rate(active_lanes, 32 * requests); }
  std::optional<double> l1_hit_rate() const { return rate(l1_hits, sectors); }
  std::optional<double> l2_hit_rate() const { return rate(l2_hits, sectors - l1_hits); }
  std::optional<double> used_share() const { return rate(used_bytes, 32 * sectors); }
};

/// Why loaded sectors missed L1. Together they are `sectors - l1_hits`.
struct MissCauses {
  std::uint64_t first_use = 0;     ///< New to this SM in this launch, and its line was absent.
  std::uint64_t other_sector = 0;  ///< New to this SM too, but its line was resident.
  std::uint64_t evicted = 0;       ///< The sector had been in L1: a larger L1 would have hit.
  std::uint64_t bypassed = 0;      ///< The load does not use L1.
  std::uint64_t unknown = 0;       ///< Cause lost: Options::history_bytes was too small.
};

/// Counts of stores, atomics or local accesses, for which no hit rate is reported.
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
  AccessTotals local;  ///< Loads and stores of local memory, which hooks cannot see.
  MissCauses l1_misses{};
};

struct FrameMaps {
  PixelMap requests, active_lanes, warp_requests;
  /// Time and idle time, in picoseconds. Filled only for the whole frame, if the report has a cost.
  PixelMap cost{}, idle{};
};

struct AllocationMaps {
  PixelMap sectors, l1_hits, l2_hits, used_bytes;
  /// Traffic into L1 and out of DRAM. A sector's misses are divided among its reads.
  PixelMap l2_bytes, dram_bytes;
};

/// The time by pixel of a line, buffer, scope or pass. It is empty except for the most expensive.
struct CostMaps {
  PixelMap cost;
};

/// Measured time, in picoseconds.
struct MeasuredMaps {
  PixelMap time;
};

struct CounterMaps {
  PixelMap counts;
};

/// A branch's counts by pixel. A pixel counts the executions in which one of its lanes was active.
struct BranchMaps {
  PixelMap executions, divergent, active_lanes;
};

/// A loop's counts by pixel. A pixel counts the iterations in which one of its lanes was active.
struct LoopMaps {
  PixelMap iterations, active_lanes;
};

/// What compiled code executed. Only `dvrprof run` sees it.
struct CodeTotals {
  std::uint64_t instructions = 0;
  std::uint64_t active_lanes = 0;
  /// An estimate of `instructions` in SASS. Empty without nvdisasm, and for scopes.
  std::optional<std::uint64_t> machine_instructions{};
  std::uint64_t shared_requests = 0;
  std::uint64_t shared_wavefronts = 0;
  std::uint64_t shared_atomics = 0;

  std::optional<double> lane_share() const { return rate(active_lanes, 32 * instructions); }
};

/// Compiled code's counts by pixel. A pixel counts the instructions that its lanes executed.
struct CodeMaps {
  PixelMap instructions, active_lanes, shared_requests, shared_wavefronts;
};

/// What DVRPROF_COUNT added up under one name.
struct CounterReport {
  std::string name;
  std::uint64_t total = 0;  ///< Includes what threads with no pixel added.
  std::uint64_t calls = 0;  ///< The times that a thread added to the counter.
  CounterMaps pixels;
};

/// How warps went through one DVRPROF_BRANCH, or the conditional branches of one line.
struct BranchReport {
  std::string file;
  std::uint32_t line = 0;
  std::string code;
  std::uint64_t executions = 0;  ///< The times that a warp came to the branch.
  std::uint64_t divergent = 0;   ///< The executions in which lanes went both ways.
  std::uint64_t active_lanes = 0;
  std::uint64_t taken_lanes = 0;
  BranchMaps pixels;  ///< Empty unless `mapped`.
  std::vector<SourceLocation> callers{};
  bool mapped = true;

  std::optional<double> divergence() const { return rate(divergent, executions); }
};

/// A loop's predicted counts if the scheduler regrouped its threads, with one setting.
struct PredictionReport {
  std::uint32_t interval =
      0;                 ///< L: the iterations between two checks of how many threads are live.
  double threshold = 0;  ///< P: a block regroups once fewer than this fraction are live.
  std::uint64_t iterations = 0;
  std::uint64_t regroupings = 0;
  std::uint64_t moved_items = 0;
};

namespace detail {
/// The size of each array of LoopReport::course.
constexpr std::uint32_t course_steps = 64;
}  // namespace detail

/// How warps went through the DVRPROF_LOOP of one name. Iterations are those of warps.
struct LoopReport {
  std::string name;
  std::string file;
  std::uint32_t line = 0;
  std::uint64_t iterations = 0;
  std::uint64_t active_lanes = 0;
  std::vector<std::uint64_t> by_idle_lanes;  ///< Element n is the iterations with n idle lanes.
  /// The counts over time: the modelled time of the launches that ran the loop, in 64 equal steps.
  struct {
    std::vector<std::uint64_t> iterations, active_lanes;
  } course;
  /// Empty if idle lanes became active again, as in an inner loop, or if the frame has a counter
  /// named "regrouped".
  std::vector<PredictionReport> predictions;
  LoopMaps pixels;

  std::optional<double> utilisation() const { return utilisation_in(iterations); }
  std::optional<double> utilisation(const PredictionReport& predicted) const {
    return utilisation_in(predicted.iterations);
  }

 private:
  std::optional<double> utilisation_in(std::uint64_t count) const {
    return rate(active_lanes, 32 * count);
  }
};

}  // namespace dvrprof
