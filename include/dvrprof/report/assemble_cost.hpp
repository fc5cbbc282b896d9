// Fills in a report's modelled time: in total, and by pixel, buffer, line, scope and pass.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/report/assemble_attribution.hpp"
#include "dvrprof/report/findings.hpp"
#include "dvrprof/report/limits.hpp"
#include "dvrprof/report/sum.hpp"
#include "dvrprof/report/totals.hpp"

namespace dvrprof::detail {

// The names of the extra rows that make each table of time add up to the frame's time.
constexpr const char* instructions_row = "(instructions)";
constexpr const char* shared_row = "(shared memory)";
constexpr const char* no_scope_row = "(no scope)";
constexpr const char* no_access_row = "(launches with no access)";

/// An allocation's name after fold_breakdowns(), which appends " (texture)" to a texture's name.
inline std::string folded_name(const Replay& replay, const ReportData& report, u32 allocation) {
  const std::string& name = replay.named.entries[allocation].name;
  return replay.named.side(allocation) == texture_side ? texture_name(report, name) : name;
}

/// Appends a WorkPart for each pass, source line and allocation. Parts are ordered by line, since
/// site ids differ from run to run.
inline void add_access_parts(const Replay& replay, const Counters& counters,
                             const ReportData& report, std::vector<WorkPart>& parts) {
  struct Sum {
    Demand demand{};
    Tally tally{};
    std::set<std::string> texts;
  };
  std::map<std::tuple<u32, InlinedLine, u32>, Sum> sums;
  for (const auto& [key, demand] : counters.costs.accesses) {
    const auto [pass, site, allocation] = key;
    Sum& sum = sums[{pass, InlinedLine::of(replay.trace.sites[site]), allocation}];
    sum.demand += demand;
    sum.texts.insert(replay.trace.sites[site].text);
    if (const auto tally = counters.parts.find(key); tally != counters.parts.end())
      sum.tally += tally->second;
  }
  for (const auto& [key, sum] : sums) {
    const auto& [pass, line, allocation] = key;
    std::string text;
    for (const std::string& one : sum.texts) text += (text.empty() ? "" : "; ") + one;
    const Side side = replay.named.side(allocation);
    const Traffic traffic = traffic_of(sum.tally, counters);
    parts.push_back({pass,
                     {line.file, line.line, text, Kind::load, line.callers},
                     folded_name(replay, report, allocation),
                     side,
                     sum.demand,
                     traffic,
                     lane_share(traffic)});
    parts.back().texture = replay.named.entries[allocation].traits;
  }
}

inline void add_code_parts(const Replay& replay, const Counters& counters,
                           std::vector<WorkPart>& parts) {
  const Code& code = replay.trace.code;
  for (const auto& [key, tally] : counters.blocks) {
    const CodeBlock& block = code.blocks[key.second];
    const BlockTicks ticks = ticks_of(code, block, replay.speeds.delays);
    const double executions = real(tally.executions),
                 lanes = real(tally.lanes) / (warp_size * executions);
    // A wide access takes a wavefront for each half or quarter of the warp that has an active lane.
    const double words = std::min(real(tally.values) / executions, std::max(block.width, 4U) / 4.0);
    const double least_shared =
        ticks.wavefront == 0 ? 0
                             : executions * std::max<double>(ticks.shared, words * ticks.wavefront);
    std::size_t line = 0;
    for (const auto& [location, demand] : demands_of(code, block, tally, replay.speeds.delays)) {
      parts.push_back(
          {key.first, code.locations[location], "", global_side, demand, {}, lanes, least_shared});
      CodeWork& own = parts.back().code;
      if (line < block.lines.size()) own.cost = block.lines[line++].cost;
      own.cost *= executions;
      own.constant_requests = block.facts.role == BlockFacts::constant_access ? executions : 0;
      own.constant_bytes = block.constant_bytes;
    }
  }
}

/// Collects the input of the model of time, and moves the launches out of the counters. The report
/// must already have its allocations.
inline FrameWork work_of(const Replay& replay, Counters& counters, const ReportData& report) {
  CostLog& log = counters.costs;
  FrameWork work{replay.gpu,
                 log.speeds,
                 std::move(log.launches),
                 std::move(log.estimates),
                 std::move(log.places),
                 std::move(log.blocks)};
  for (const std::string& name : pass_names(counters)) work.passes.emplace_back().name = name;
  for (const OrderedLaunch& launch : counters.launches) {
    work.passes[launch.pass].kernel = launch.info.kernel;
    work.passes[launch.pass].local_bytes = launch.info.local_bytes;
  }
  for (const auto& [key, demand] : log.scopes)
    work.passes[key.first].scopes[key.second == 0 ? "" : replay.trace.sites[key.second].text] +=
        demand;
  add_access_parts(replay, counters, report, work.parts);
  add_code_parts(replay, counters, work.parts);
  work.add_up();
  return work;
}

inline std::vector<Unit> unseen_units(const Trace& trace, const Coverage& coverage) {
  std::vector<Unit> unseen;
  if (trace.code.empty())
    unseen = {Unit::issue, Unit::fp64, Unit::sfu, Unit::constant, Unit::shared};
  if (!coverage.sees_textures) unseen.push_back(Unit::texture);
  return unseen;
}

inline void add_cost_breakdowns(const FrameWork& work, CostReport& cost) {
  std::map<std::string, double> buffers, scopes;
  std::map<InlinedLine, double> lines;
  for (const WorkPart& part : work.parts) {
    buffers[part.is_access()        ? part.allocation
            : part.least_shared > 0 ? shared_row
                                    : instructions_row] += part.seconds;
    lines[InlinedLine::of(part.site)] += part.seconds;
  }
  for (const PassWork& pass : work.passes) {
    if (pass.demand.serial() == 0) {
      for (double* row :
           {&buffers[no_access_row], &scopes[no_scope_row], &lines[{no_access_row, 0, {}}]})
        *row += pass.estimate.seconds;
      continue;
    }
    for (const auto& [name, demand] : pass.scopes)
      scopes[name.empty() ? no_scope_row : name] += pass.seconds_of(demand);
  }
  for (const auto& [name, seconds] : buffers) cost.buffers.push_back({name, seconds});
  for (const auto& [name, seconds] : scopes) cost.scopes.push_back({name, seconds});
  for (const auto& [at, seconds] : lines)
    cost.lines.push_back({at.file, at.line, at.callers, seconds});
}

/// Makes the scopes' times agree with their maps, which charge a site at one rate in all scopes. A
/// scope with a map gets the time charged to its lanes; the others are scaled to fill the rest.
inline void settle_scopes(const Attribution& shares, CostReport& cost) {
  double rest = cost.seconds, others = 0;
  for (NamedCost& scope : cost.scopes) {
    if (const auto map = shares.scopes.find(scope.name); map != shares.scopes.end()) {
      rest -= scope.seconds = shares.seconds[map->second];
    } else {
      others += scope.seconds;
    }
  }
  for (NamedCost& scope : cost.scopes) {
    if (shares.scopes.count(scope.name) == 0 && others > 0)
      scope.seconds *= std::max(0.0, rest) / others;
  }
}

inline void add_cost_maps(const Replay& replay, Attribution& shares, ReportData& report,
                          CostReport& cost) {
  const auto take_parts = [&](auto& parts, const auto& numbers, const auto& key_of) {
    PartMaps maps(replay);
    for (auto& part : parts) {
      if (const auto number = numbers.find(key_of(part)); number != numbers.end())
        part.pixels.cost = maps.take(shares.maps[number->second]);
    }
  };
  const auto name_of = [](const NamedCost& part) { return part.name; };
  std::map<std::string, u32> buffers;
  for (const auto& [allocation, map] : shares.buffers)
    buffers[folded_name(replay, report, allocation)] = map;
  take_parts(cost.lines, shares.lines, InlinedLine::of<LineCost>);
  take_parts(cost.buffers, buffers, name_of);
  take_parts(cost.scopes, shares.scopes, name_of);
  PartMaps passes(replay);
  for (auto& [pass, map] : shares.passes) cost.passes[pass].pixels.cost = passes.take(map);

  for (std::size_t i = 0; i < cost.passes.size(); ++i)
    cost.unmapped_seconds += cost.passes[i].unmapped_seconds = shares.unmapped[i].seconds;
  report.pixels.idle = take_attributed(replay, shares.maps[Attribution::idle]);
  report.pixels.cost = take_attributed(replay, shares.maps[Attribution::cost]);
}

/// Fills the report's cost and findings. Call it last: it needs all counts, and moves the maps of
/// time out of the counters.
inline void add_cost(const Replay& replay, const Coverage& coverage, Counters& counters,
                     ReportData& report) {
  report.work = std::make_shared<const FrameWork>(work_of(replay, counters, report));
  const FrameWork& work = *report.work;
  CostReport& cost = report.cost.emplace();
  const std::vector<Unit> unseen = unseen_units(replay.trace, coverage);
  const auto seen = [&](const UnitTimes& times) {
    std::map<std::string, double> seconds;
    for (const UnitEntry& entry : units) {
      if (std::count(unseen.begin(), unseen.end(), entry.unit) == 0)
        seconds[entry.key] = times[entry.unit];
    }
    return seconds;
  };
  for (const Unit unit : unseen) cost.unseen.emplace_back(units[static_cast<u32>(unit)].key);
  cost.seconds = work.estimate.seconds;
  cost.least_seconds = work.estimate.least_seconds;
  cost.units = seen(work.estimate.needed);
  std::tie(cost.limit, cost.runner_up) = limits_of(cost.units);
  for (const PassWork& pass : work.passes) {
    cost.passes.push_back({{pass.name, pass.estimate.seconds}, seen(pass.estimate.needed)});
    cost.written_sectors += static_cast<u64>(pass.demand[Need::dram_writes]);
  }
  add_cost_breakdowns(work, cost);
  settle_scopes(counters.attribution, cost);
  add_cost_maps(replay, counters.attribution, report, cost);
  cost.findings = find_fixes(work, report);
}

}  // namespace dvrprof::detail
