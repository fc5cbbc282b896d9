// Lists what a frame counts besides accesses: a counter for each name of DVRPROF_COUNT, a loop for
// each name of DVRPROF_LOOP, and a branch for each DVRPROF_BRANCH.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "dvrprof/model/tally.hpp"

namespace dvrprof::detail {

constexpr Per counted_per(Kind event) {
  return event == Kind::count ? Per::counter : event == Kind::branch ? Per::branch : Per::iteration;
}

/// Where the events of one site are counted.
struct EventTarget {
  Kind kind;      ///< Events of another kind are ignored: their site did not fit in the site table.
  u32 index;      ///< In CountedEvents::list.
  u32 first_map;  ///< The index of its first per-pixel map: see MapIndex.
  u32 loop;       ///< Its number among the loops, if it is one.
};

struct CountedEvents {
  struct Entry {
    SourceSite site;  ///< The first of its sites. The text is a counter's or a loop's name.
    EventTarget target;
  };

  /// Site ids differ from run to run, so the list is sorted by name, or by file and line.
  CountedEvents(const std::vector<SourceSite>& sites, u32 first_map)
      : targets(sites.size()), end_of_maps(first_map) {
    std::map<std::tuple<Kind, std::string, u32, std::string>, std::vector<u32>> groups;
    for (u32 id = 1; id < sites.size(); ++id) {
      const SourceSite& site = sites[id];
      if (!is_counted_event(site.kind)) continue;
      const bool by_line = site.kind == Kind::branch;
      groups[{site.kind, by_line ? site.file : "", by_line ? site.line : 0, site.text}].push_back(
          id);
    }
    for (const auto& [key, ids] : groups) {
      const SourceSite& site = sites[*std::min_element(ids.begin(), ids.end(), [&](u32 a, u32 b) {
        return std::tie(sites[a].file, sites[a].line) < std::tie(sites[b].file, sites[b].line);
      })];
      const EventTarget target{site.kind, static_cast<u32>(list.size()), end_of_maps, loops};
      for (const u32 id : ids) targets[id] = target;
      list.push_back({site, target});
      end_of_maps += subset_size(counted_per(site.kind), Subset::maps);
      loops += site.kind == Kind::iteration ? 1 : 0;
    }
  }

  std::vector<EventTarget> targets;  ///< Indexed by site id.
  std::vector<Entry> list;
  u32 end_of_maps;
  u32 loops = 0;
};

}  // namespace dvrprof::detail
