// A frame as the model of time sees it. Its cost and its findings are both worked out from this.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/model/address_map.hpp"
#include "dvrprof/model/time.hpp"
#include "dvrprof/report/data.hpp"

namespace dvrprof::detail {

/// What one source line does in one pass: to one allocation, or to none.
struct WorkPart {
  u32 pass = 0;
  SourceSite site;
  /// Empty for instructions and shared memory. It is the name that fold_breakdowns() gives.
  std::string allocation;
  Side side = global_side;
  Demand demand{};
  Traffic traffic;          ///< Of an allocation.
  double lanes = 1;         ///< The share that is active.
  double least_shared = 0;  ///< Of shared memory: Need::shared if it had no bank conflict.
  double seconds = 0;       ///< Its share of the frame's time.

  bool is_access() const { return !allocation.empty(); }
  double requests() const {
    return static_cast<double>(traffic.totals.requests + traffic.stores.requests +
                               traffic.atomics.requests);
  }
};

struct PassWork {
  std::string name;
  Demand demand{};
  Estimate estimate;
  std::map<std::string, Demand> scopes;  ///< The key is empty for what is in no scope.

  /// Divides the pass's time among some demands that make up all of it.
  std::vector<double> divide(const std::vector<const Demand*>& demands) const {
    Demand all{};
    for (const Demand* one : demands) all += *one;
    std::vector<double> seconds(demands.size());
    for (const UnitEntry& entry : units) {
      const double whole = weight_in(entry.unit, all);
      for (std::size_t i = 0; whole > 0 && i < demands.size(); ++i)
        seconds[i] += estimate.charged[entry.unit] * weight_in(entry.unit, *demands[i]) / whole;
    }
    return seconds;
  }
};

struct FrameWork {
  Gpu gpu;
  Speeds speeds;
  std::vector<LaunchWork> launches{};
  std::vector<Estimate> estimates{};  ///< One for each launch.
  std::vector<PassWork> passes{};
  std::vector<WorkPart> parts{};
  Estimate estimate{};

  /// Once all else is there, this sets the sums and each part's time.
  void add_up() {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      passes[launches[i].pass].demand += launches[i].demand;
      passes[launches[i].pass].estimate += estimates[i];
      estimate += estimates[i];
    }
    std::vector<std::vector<WorkPart*>> members(passes.size());
    for (WorkPart& part : parts) members[part.pass].push_back(&part);
    for (std::size_t pass = 0; pass < passes.size(); ++pass) {
      std::vector<const Demand*> demands;
      for (const WorkPart* part : members[pass]) demands.push_back(&part->demand);
      const std::vector<double> seconds = passes[pass].divide(demands);
      for (std::size_t i = 0; i < seconds.size(); ++i) members[pass][i]->seconds = seconds[i];
    }
  }
};

inline double real(u64 count) { return static_cast<double>(count); }

/// The share of the lanes that are active in all its requests.
inline double lane_share(const Traffic& traffic) {
  return rate(traffic.totals.active_lanes + traffic.stores.active_lanes +
                  traffic.atomics.active_lanes,
              warp_size *
                  (traffic.totals.requests + traffic.stores.requests + traffic.atomics.requests))
      .value_or(1);
}

}  // namespace dvrprof::detail
