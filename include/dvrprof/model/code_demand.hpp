// Converts blocks of compiled code into the ticks that they need of each unit of a given GPU.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "dvrprof/model/tally.hpp"
#include "dvrprof/model/warp_clock.hpp"

namespace dvrprof::detail {

/// The SASS instructions of a line: counted by nvdisasm if that was available, or else estimated.
inline double machine_instructions(const Code& code, const LineInstructions& line) {
  return code.has_machine ? static_cast<double>(line.machine) / LineInstructions::machine_unit
                          : line.cost.estimated;
}

inline BlockTicks ticks_of(const Code& code, const CodeBlock& block, const Delays& delays) {
  constexpr u32 sfu_ticks = 2 * ticks_per_cycle;
  // A warp that waits for nothing still cannot issue in every cycle.
  constexpr double ticks_between_issues = 1.5 * ticks_per_cycle;
  if (block.facts.role == BlockFacts::shared_access && block.width != 0)
    return {0, 0, 0, delays.least_request, 0, ticks_per_cycle, 0};
  // A shared atomic reads and then writes, so it costs twice as much as a load.
  if (block.facts.role == BlockFacts::shared_atomic)
    return {0, 0, 0, 2 * delays.least_request, 0, 2 * ticks_per_cycle, 0};

  InstructionCost cost;
  double instructions = 0;
  for (const LineInstructions& line : block.lines) {
    cost += line.cost;
    instructions += machine_instructions(code, line);
  }
  const auto rounded = [](double ticks) {
    return static_cast<u32>(std::lround(std::min(ticks, 1e6)));
  };
  return {std::max(rounded(instructions), cost.fp32 * delays.fp32),
          cost.fp64 * delays.fp64,
          cost.sfu * sfu_ticks,
          cost.shuffles * delays.least_request,
          rounded(std::hypot(cost.chain * ticks_per_cycle, instructions * ticks_between_issues)),
          0,
          cost.barriers};
}

/// The ticks of each block, by its index in Code::blocks.
inline std::vector<BlockTicks> ticks_of(const Code& code, const Delays& delays) {
  std::vector<BlockTicks> all;
  all.reserve(code.blocks.size());
  for (const CodeBlock& block : code.blocks) all.push_back(ticks_of(code, block, delays));
  return all;
}

/// The demand of all executions of a block of code, as pairs of an index of Code::locations and a
/// Demand. There is one for each source line, or a single one for an access to shared memory.
inline std::vector<std::pair<u32, Demand>> demands_of(const Code& code, const CodeBlock& block,
                                                      const BlockTally& tally,
                                                      const Delays& delays) {
  const BlockTicks ticks = ticks_of(code, block, delays);
  std::vector<std::pair<u32, Demand>> demands;
  if (ticks.wavefront != 0) {
    demands.emplace_back(block.location, Demand{}).second[Need::shared] = static_cast<double>(
        std::max(tally.executions * ticks.shared, tally.values * ticks.wavefront));
    return demands;
  }
  for (const LineInstructions& line : block.lines) demands.emplace_back(line.location, Demand{});
  const auto divide = [&](Need need, u32 amount, const auto& weight) {
    double all = 0;
    for (const LineInstructions& line : block.lines) all += weight(line);
    for (std::size_t i = 0; all > 0 && i < demands.size(); ++i)
      demands[i].second[need] =
          static_cast<double>(tally.executions) * amount * weight(block.lines[i]) / all;
  };
  const auto by = [](u32 InstructionCost::* member) {
    return
        [member](const LineInstructions& line) { return static_cast<double>(line.cost.*member); };
  };
  const auto instructions = [&](const LineInstructions& line) {
    return machine_instructions(code, line);
  };
  divide(Need::issue, ticks.issue, instructions);
  divide(Need::fp64, ticks.fp64, by(&InstructionCost::fp64));
  divide(Need::sfu, ticks.sfu, by(&InstructionCost::sfu));
  divide(Need::shared, ticks.shared, by(&InstructionCost::shuffles));
  divide(Need::wait, ticks.wait,
         [&](const LineInstructions& line) { return line.cost.chain + instructions(line); });
  return demands;
}

}  // namespace dvrprof::detail
