// Gives a report its cost: in all, and by pixel, buffer, line, scope and pass.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/report/findings.hpp"
#include "dvrprof/report/limits.hpp"
#include "dvrprof/report/sum.hpp"
#include "dvrprof/report/tiles.hpp"
#include "dvrprof/report/totals.hpp"

namespace dvrprof::detail {

// Rows that let a breakdown add up to the frame.
constexpr const char* instructions_row = "(instructions)";
constexpr const char* shared_row = "(shared memory)";
constexpr const char* no_scope_row = "(no scope)";
constexpr const char* no_access_row = "(launches with no access)";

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
    const std::string& name = replay.named.entries[allocation].name;
    const Traffic traffic = traffic_of(sum.tally, counters);
    parts.push_back({pass,
                     {line.file, line.line, text, Kind::load, line.callers},
                     side == texture_side ? texture_name(report, name) : name,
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
    const double executions = real(tally.executions);
    WorkPart part{key.first, code.locations[block.location], "", global_side, {}, {}};
    part.site.text.clear();
    part.lanes = real(tally.lanes) / (warp_size * executions);
    if (ticks.wavefront != 0) {
      // A lane's value takes a wavefront for each of its words.
      const double words = part.lanes * std::max(block.width, 4U) / 4;
      part.demand[Need::shared] =
          std::max(executions * ticks.shared, real(tally.values) * ticks.wavefront);
      part.least_shared = executions * std::max<double>(ticks.shared, words * ticks.wavefront);
      parts.push_back(part);
    }
    const std::vector<Demand> demands = demands_of_lines(code, block, ticks);
    for (std::size_t i = 0; i < demands.size(); ++i) {
      part.site = code.locations[block.lines[i].location];
      part.demand = demands[i];
      part.demand *= executions;
      parts.push_back(part);
    }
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
    std::vector<const Demand*> demands;
    for (const auto& scope : pass.scopes) demands.push_back(&scope.second);
    const std::vector<double> seconds = pass.divide(demands);
    auto next = seconds.begin();
    for (const auto& scope : pass.scopes)
      scopes[scope.first.empty() ? no_scope_row : scope.first] += *next++;
  }
  for (const auto& [name, seconds] : buffers) cost.buffers.push_back({name, seconds});
  for (const auto& [name, seconds] : scopes) cost.scopes.push_back({name, seconds});
  for (const auto& [at, seconds] : lines)
    cost.lines.push_back({at.file, at.line, at.callers, seconds});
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

  FrameMaps& maps = report.pixels;
  maps.cost = std::move(counters.costs.cost);
  maps.idle = std::move(counters.costs.idle);
  for (PixelMap* const map : {&maps.cost, &maps.idle}) spread_tiles(replay, *map, true);
  const u64 mapped = std::accumulate(maps.cost.begin(), maps.cost.end(), u64{0});
  cost.unmapped_seconds = std::max(0.0, cost.seconds - real(mapped) * 1e-12);
  cost.findings = find_cures(work, report);
}

}  // namespace dvrprof::detail
