// Gives a report its cost: in all, and by pixel, buffer, line, scope and pass.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/report/assemble_shares.hpp"
#include "dvrprof/report/findings.hpp"
#include "dvrprof/report/limits.hpp"
#include "dvrprof/report/sum.hpp"
#include "dvrprof/report/totals.hpp"

namespace dvrprof::detail {

// Rows that let a breakdown add up to the frame.
constexpr const char* instructions_row = "(instructions)";
constexpr const char* shared_row = "(shared memory)";
constexpr const char* no_scope_row = "(no scope)";
constexpr const char* no_access_row = "(launches with no access)";

/// What fold_breakdowns() calls an allocation.
inline std::string folded_name(const Replay& replay, const ReportData& report, u32 allocation) {
  const std::string& name = replay.named.entries[allocation].name;
  return replay.named.side(allocation) == texture_side ? texture_name(report, name) : name;
}

/// Site ids differ from run to run, so parts go by their lines.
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
    // A lane's value takes a wavefront for each of its words.
    const double words = lanes * std::max(block.width, 4U) / 4;
    const double least_shared =
        ticks.wavefront == 0 ? 0
                             : executions * std::max<double>(ticks.shared, words * ticks.wavefront);
    for (const auto& [location, demand] : demands_of(code, block, tally, replay.speeds.delays))
      parts.push_back(
          {key.first, code.locations[location], "", global_side, demand, {}, lanes, least_shared});
  }
}

/// It takes the launches. The report must have its allocations.
inline FrameWork work_of(const Replay& replay, Counters& counters, const ReportData& report) {
  CostLog& log = counters.costs;
  FrameWork work{replay.gpu, log.speeds, std::move(log.launches), std::move(log.estimates)};
  for (const std::string& name : pass_names(counters)) work.passes.emplace_back().name = name;
  for (const auto& [key, demand] : log.scopes)
    work.passes[key.first].scopes[key.second == 0 ? "" : replay.trace.sites[key.second].text] +=
        demand;
  add_access_parts(replay, counters, report, work.parts);
  add_code_parts(replay, counters, work.parts);
  work.add_up();
  return work;
}

inline std::vector<Unit> unseen_units(const Trace& trace, const ReportData& report) {
  if (!trace.code.empty()) return {};
  std::vector<Unit> unseen = {Unit::issue, Unit::fp64, Unit::sfu, Unit::shared};
  if (report.backend == "import") unseen.push_back(Unit::texture);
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

inline void add_cost_maps(const Replay& replay, Counters& counters, ReportData& report,
                          CostReport& cost) {
  constexpr double picoseconds = 1e12;
  Shares& shares = counters.shares;
  const auto take = [&](auto& part, u32 map) {
    part.pixels.cost = take_shares(replay, counters, map, part.seconds * picoseconds);
  };
  for (LineCost& line : cost.lines) {
    if (shares.lines.count(InlinedLine::of(line)) != 0)
      take(line, shares.lines[InlinedLine::of(line)]);
  }
  for (NamedCost& scope : cost.scopes) {
    if (shares.scopes.count(scope.name) != 0) take(scope, shares.scopes[scope.name]);
  }
  for (const auto& [pass, map] : shares.passes) take(cost.passes[pass], map);
  for (const auto& [allocation, map] : shares.buffers) {
    for (NamedCost& buffer : cost.buffers) {
      if (buffer.name == folded_name(replay, report, allocation)) take(buffer, map);
    }
  }

  for (std::size_t i = 0; i < cost.passes.size(); ++i) {
    PassCost& pass = cost.passes[i];
    pass.unmapped_seconds =
        pass.seconds * rate(shares.unmapped[i].price, shares.unmapped[i].of_price).value_or(1);
    cost.unmapped_seconds += pass.unmapped_seconds;
    for (const auto& [allocation, lanes] : shares.unmapped[i].lanes)
      report.unmapped.push_back({pass.name, folded_name(replay, report, allocation), lanes});
  }
  const PixelMap& own = shares.maps[Shares::cost];
  const u64 whole = sum_of(own), mapped = whole - own[replay.map_size()];
  report.pixels.idle = scale_shares(replay, shares.maps[Shares::idle],
                                    cost.seconds * picoseconds / warp_size, whole);
  report.pixels.cost =
      scale_shares(replay, own, std::max(0.0, cost.seconds - cost.unmapped_seconds) * picoseconds,
                   std::max<u64>(mapped, 1));
}

/// It comes after all counts, and takes what `counters` has on time.
inline void add_cost(const Replay& replay, Counters& counters, ReportData& report) {
  const FrameWork work = work_of(replay, counters, report);
  CostReport& cost = report.cost.emplace();
  const std::vector<Unit> unseen = unseen_units(replay.trace, report);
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

  add_cost_maps(replay, counters, report, cost);
  cost.findings = find_cures(work, report);
}

}  // namespace dvrprof::detail
