// Converts the simulators' tallies and passes to the form that a report has.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dvrprof/model/rules.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// The name of the pass that holds the unnamed launches, in a frame that also has named ones.
constexpr const char* unnamed_pass = "unnamed";

inline Traffic traffic_of(const Tally& tally, const Counters& counters) {
  const auto fill = [&](auto& part, AccessClass access) {
    for_each_count(part, [&](const Quantity& entry, std::uint64_t& total) {
      total = tally.get(access, entry.id);
    });
  };
  Traffic traffic;
  fill(traffic.totals, AccessClass::loads);
  fill(traffic.l1_misses, AccessClass::loads);
  fill(traffic.stores, AccessClass::stores);
  fill(traffic.atomics, AccessClass::atomics);
  fill(traffic.local, AccessClass::local);

  traffic.totals.l1_hits = l1_hits_from(traffic.totals.sectors, traffic.totals.l1_hits);
  if (MissCauses& misses = traffic.l1_misses; !counters.history_kept) {
    misses.unknown = std::exchange(misses.first_use, 0) + std::exchange(misses.other_sector, 0) +
                     std::exchange(misses.evicted, 0);
  }
  return traffic;
}

/// The names of the passes, indexed by OrderedLaunch::pass.
inline std::vector<std::string> pass_names(const Counters& counters) {
  std::vector<std::string> names;
  for (const OrderedLaunch& launch : counters.launches) {
    if (launch.pass == names.size())
      names.push_back(launch.info.name.empty() ? unnamed_pass : launch.info.name);
  }
  return names;
}

}  // namespace dvrprof::detail
