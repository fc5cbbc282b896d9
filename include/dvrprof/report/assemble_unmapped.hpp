// Lists in a report the work of lanes that had no pixel, which the per-pixel maps leave out.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/assemble_cost.hpp"
#include "dvrprof/simulate/prices.hpp"

namespace dvrprof::detail {

/// For each map of an Attribution, by its number: the line, scope or buffer that it describes.
inline std::vector<UnmappedCount> subjects_of_maps(const Replay& replay, const Attribution& shares,
                                                   const ReportData& report) {
  std::vector<UnmappedCount> subjects(shares.of_traffic(replay.allocations()));
  subjects[Attribution::idle].of = "idle";
  for (const auto& [line, map] : shares.lines)
    subjects[map] = {"line", "", 0, "", line.file, line.line, line.callers};
  for (const auto& [name, map] : shares.scopes) subjects[map] = {"scope", "", 0, name};
  for (const auto& [allocation, map] : shares.buffers)
    subjects[map] = {"buffer", "", 0, folded_name(replay, report, allocation)};
  for (u32 i = 0; i < replay.allocations(); ++i) {
    subjects[shares.of_traffic(i)] = {"l2_bytes", "", 0, folded_name(replay, report, i)};
    subjects[shares.of_traffic(i) + 1] = {"dram_bytes", "", 0, folded_name(replay, report, i)};
  }
  return subjects;
}

/// Calls add(UnmappedCount) for the counter, loop, branch or code at `index` of an UnmappedLayout.
template <class Add>
void describe_unmapped_events(const Replay& replay, u32 index, u64 count, const Add& add) {
  const UnmappedLayout layout = unmapped_layout(replay);
  const auto add_branch = [&](const SourceSite& at) {
    add({"branch", "", count, "", at.file, at.line, at.callers});
  };
  if (index < layout.of_block(0)) {
    const SourceSite& site = replay.trace.sites[index - layout.of_site(0)];
    if (site.kind == Kind::branch) add_branch(site);
    if (site.kind == Kind::count) add({"counter", "", count, site.text});
    if (site.kind == Kind::iteration) add({"loop", "", count, site.text});
    return;
  }
  const u32 number = (index - layout.of_block(0)) / 2;
  const CodeBlock& block = replay.trace.code.blocks[number];
  if (index == layout.of_whole_block(number)) {
    if (block.facts.role == BlockFacts::shared_access) add({"shared", "", count});
    return;
  }
  if (block.facts.instructions != 0) add({"instructions", "", count * block.facts.instructions});
  if (block.facts.role == BlockFacts::branch && block.facts.branch_map != BlockFacts::no_map)
    add_branch(replay.trace.code.locations[block.location]);
}

/// Fills `unmapped` and `unmapped_counts`. The report must already have its allocations.
inline void add_unmapped(const Replay& replay, const Counters& counters, ReportData& report) {
  const Attribution& shares = counters.attribution;
  const std::vector<UnmappedCount> subjects = subjects_of_maps(replay, shares, report);
  const std::vector<std::string> passes = pass_names(counters);
  std::vector<UnmappedCount>& list = report.unmapped_counts.emplace();
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    // Sort by name and source line, and not by site id, since ids differ from run to run.
    std::map<decltype(key_of(UnmappedCount{})), UnmappedCount> sorted;
    const auto add = [&](UnmappedCount more) {
      more.pass = passes[pass];
      const auto [known, is_new] = sorted.emplace(key_of(more), more);
      if (!is_new) known->second.count += more.count;
    };
    for (const auto& [map, amount] : shares.unmapped[pass].amounts) {
      UnmappedCount count = subjects[map];
      count.count = amount;
      if (map != Attribution::cost) add(count);
    }
    for (const auto& [index, count] : shares.unmapped[pass].counts) {
      if (index < replay.allocations()) {
        report.unmapped.push_back({passes[pass], folded_name(replay, report, index), count});
      } else {
        describe_unmapped_events(replay, index, count, add);
      }
    }
    for (auto& entry : sorted) list.push_back(std::move(entry.second));
  }
}

}  // namespace dvrprof::detail
