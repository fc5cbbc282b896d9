// A frame's meters: one for each name of DVRPROF_COUNT or DVRPROF_LOOP, and one for each
// DVRPROF_BRANCH.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// A counter has one map, a branch has these, and a loop has the first two.
struct BranchMap {
  enum : u8 { executions, active_lanes, divergent };
};

DVRPROF_DETAIL_HD constexpr bool diverges(const Record& branch) {
  return branch.payload != 0 && branch.payload != branch.lanes;
}

struct MeterTally {
  u64 executions;  ///< By a warp. It means nothing for a counter.
  u64 active_lanes;
  u64 sum;  ///< Of what lanes added, or of the lanes that took the branch.
  u64 divergent;

  /// Takes the number of bits in the event's lanes and in its payload.
  DVRPROF_DETAIL_HD static constexpr MeterTally of(const Record& event, u64 lanes, u64 taken) {
    if (event.kind() == Kind::count) return {0, lanes, lanes * event.payload, 0};
    return {1, lanes, taken, diverges(event) ? 1U : 0U};
  }

  MeterTally& operator+=(const MeterTally& other) {
    return *this = {executions + other.executions, active_lanes + other.active_lanes,
                    sum + other.sum, divergent + other.divergent};
  }
};

struct MeterSlot {
  Kind kind;  ///< Not that of a meter if the site is none, as is one that found no room.
  u32 index;
  u32 first_map;  ///< Among the maps of all meters.
  u32 loop;       ///< Among the loops, if it is one.
};

struct Meters {
  struct Meter {
    SourceSite site;  ///< The first of its sites. The text is a counter's or a loop's name.
    u32 first_map;
    u32 loop;
  };

  /// Site ids differ from run to run, so the meters are ordered by what describes them.
  explicit Meters(const std::vector<SourceSite>& sites) : slots(sites.size()) {
    std::map<std::tuple<Kind, std::string, u32, std::string>, std::vector<u32>> groups;
    for (u32 id = 1; id < sites.size(); ++id) {
      const SourceSite& site = sites[id];
      if (site.kind == Kind::count || site.kind == Kind::iteration)
        groups[{site.kind, "", 0, site.text}].push_back(id);
      if (site.kind == Kind::branch)
        groups[{site.kind, site.file, site.line, site.text}].push_back(id);
    }
    for (const auto& [key, ids] : groups) {
      const SourceSite& site = sites[*std::min_element(ids.begin(), ids.end(), [&](u32 a, u32 b) {
        return std::tie(sites[a].file, sites[a].line) < std::tie(sites[b].file, sites[b].line);
      })];
      for (const u32 id : ids) slots[id] = {site.kind, static_cast<u32>(list.size()), maps, loops};
      list.push_back({site, maps, loops});
      maps += site.kind == Kind::count ? 1 : site.kind == Kind::branch ? 3 : 2;
      loops += site.kind == Kind::iteration ? 1 : 0;
    }
  }

  std::vector<MeterSlot> slots;  ///< By site id.
  std::vector<Meter> list;
  u32 maps = 0, loops = 0;
};

}  // namespace dvrprof::detail
