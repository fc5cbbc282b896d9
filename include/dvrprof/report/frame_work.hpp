// The input of the model of time for one frame. The report's cost and findings both come from it.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "dvrprof/model/address_map.hpp"
#include "dvrprof/model/time.hpp"
#include "dvrprof/model/warp_place.hpp"
#include "dvrprof/report/data.hpp"
#include "dvrprof/trace/code.hpp"

namespace dvrprof::detail {

/// What a line's instructions did, in all of their executions.
struct CodeWork {
  InstructionCost cost{};
  double constant_requests = 0;  ///< Loads of constant memory in which lanes read different words.
  u32 constant_bytes = 0;        ///< See CodeBlock.
};

/// The work of one source line in one pass: its accesses to one allocation, or its instructions.
struct WorkPart {
  u32 pass = 0;
  SourceSite site;
  /// The allocation's name after fold_breakdowns(). Empty for instructions and shared memory.
  std::string allocation;
  Side side = global_side;
  Demand demand{};
  Traffic traffic;   ///< The line's accesses to the allocation.
  double lanes = 1;  ///< The fraction of the lanes that are active.
  double least_shared =
      0;               ///< For shared memory: the ticks that it would take with no bank conflict.
  double seconds = 0;  ///< The part of the frame's time that is charged to it.
  TextureTraits texture{};  ///< Of the allocation, for fetches.
  double batches = 0;       ///< The times that a warp waits for its loads: see Batch.
  CodeWork code{};

  bool is_access() const { return !allocation.empty(); }
  double requests() const {
    return static_cast<double>(traffic.totals.requests + traffic.stores.requests +
                               traffic.atomics.requests);
  }
};

struct PassWork : PassTime {
  std::string name;
  std::map<std::string, Demand> scopes;  ///< The key is empty for what is in no scope.
  SourceLocation kernel;                 ///< See LaunchInfo.
  u32 local_bytes = 0;
};

struct FrameWork {
  Gpu gpu;
  Speeds speeds;
  std::vector<LaunchWork> launches{};
  std::vector<Estimate> estimates{};  ///< One for each launch.
  /// By launch, as LaunchWork::warps. Empty if the work is guessed.
  std::vector<std::vector<WarpPlace>> places{};
  std::vector<std::vector<u32>> blocks{};  ///< Likewise: each block's linear index in its grid.
  std::vector<PassWork> passes{};
  std::vector<WorkPart> parts{};
  Estimate estimate{};

  /// Sets the passes' and the frame's sums, and each part's seconds. Call it once all else is set.
  void add_up() {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      passes[launches[i].pass].demand += launches[i].demand;
      passes[launches[i].pass].estimate += estimates[i];
      estimate += estimates[i];
    }
    // Apportion each pass's time by the sum of its parts' demands. The pass's own demand, from the
    // simulator, is rounded differently, so the parts' times would not add up with it.
    std::vector<PassTime> of_parts;
    for (const PassWork& pass : passes) of_parts.push_back({{}, pass.estimate});
    for (const WorkPart& part : parts) of_parts[part.pass].demand += part.demand;
    for (WorkPart& part : parts) part.seconds = of_parts[part.pass].seconds_of(part.demand);
    divide_batches();
  }

 private:
  /// A batch has loads of several lines, so a pass's batches are divided by its parts' requests.
  void divide_batches() {
    std::vector<double> batches(passes.size()), loads(passes.size());
    for (const WorkPart& part : parts) {
      if (!part.is_access()) continue;
      const Delays& delays = speeds.delays;
      batches[part.pass] +=
          part.demand[Need::wait] / (part.side == texture_side ? delays.texture : delays.l1);
      loads[part.pass] += static_cast<double>(part.traffic.totals.requests);
    }
    for (WorkPart& part : parts) {
      part.batches = batches[part.pass] * static_cast<double>(part.traffic.totals.requests) /
                     std::max(1.0, loads[part.pass]);
    }
  }
};

inline double real(u64 count) { return static_cast<double>(count); }

/// The fraction of lanes that are active, over all loads, stores and atomics. 1 if there are none.
inline double lane_share(const Traffic& traffic) {
  return rate(traffic.totals.active_lanes + traffic.stores.active_lanes +
                  traffic.atomics.active_lanes,
              warp_size *
                  (traffic.totals.requests + traffic.stores.requests + traffic.atomics.requests))
      .value_or(1);
}

}  // namespace dvrprof::detail
