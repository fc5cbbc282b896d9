#include "capture/instrument/machine_costs.hpp"

#include <array>
#include <cstdlib>
#include <deque>
#include <optional>

#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

using dvrprof::detail::InstructionCost;
using ptx::SassControl;
using ptx::SassInstruction;

/// The pipes are those that Nsight Compute's counters show on an H100.
InstructionCost pipes_of(const SassInstruction& instruction) {
  const std::string_view name = instruction.name();
  InstructionCost cost{.estimated = 1};
  if (is_one_of(name, {"FFMA", "FMUL", "FADD", "IMAD"})) {
    cost.fp32 = 1;
  } else if (is_one_of(name,
                       {"IADD3", "IADD",   "LOP3",    "PLOP3",     "SHF",   "LEA",  "SEL",
                        "FSEL",  "ISETP",  "FSETP",   "FSET",      "FMNMX", "MOV",  "PRMT",
                        "IMNMX", "VIMNMX", "VIMNMX3", "VIADDMNMX", "IABS",  "I2FP", "F2FP",
                        "F2IP",  "SGXT",   "BMSK",    "P2R",       "R2P",   "VOTE", "CS2R"})) {
    cost.alu = 1;
  } else if (is_one_of(name, {"DFMA", "DMUL", "DADD", "DSETP", "DMNMX"})) {
    cost.fp64 = 1;
  } else if (is_one_of(name, {"MUFU", "F2I", "I2F", "F2F", "FRND", "POPC", "FLO", "BREV"})) {
    cost.sfu = 1;
    cost.conversions = instruction.has_modifier("F64") ? 1 : 0;
  } else {
    cost.shuffles = name == "SHFL" ? 1 : 0;
    cost.barriers = name == "BAR" ? 1 : 0;
    cost.constant_loads = name == "LDC" ? 1 : 0;
  }
  return cost;
}

bool is_texture_load(const SassInstruction& instruction) {
  return is_one_of(instruction.name(), {"TEX", "TLD", "TLD4", "TXD", "SULD"});
}

/// Whether the instruction's result comes through L1, so that it may miss.
bool is_cached_load(const SassInstruction& instruction) {
  if (is_one_of(instruction.name(), {"ATOM", "ATOMG"}))
    return instruction.control.write_scoreboard != SassControl::no_scoreboard;
  return is_one_of(instruction.name(), {"LDG", "LD", "LDL", "LDGSTS"}) ||
         is_texture_load(instruction);
}

/// The cycles from the issue of an instruction until it releases its write scoreboard. They were
/// measured on an H100, but for the last. Loads are taken to hit L1.
double latency_of(const MachineInstruction& instruction) {
  const std::string_view name = instruction.sass->name();
  if (is_texture_load(*instruction.sass)) return 117;
  if (is_cached_load(*instruction.sass)) return 33;
  if (instruction.cost.sfu != 0) return 17;
  if (is_one_of(name, {"LDS", "SHFL", "ATOMS"})) return 23;
  if (is_one_of(name, {"LDC", "MATCH"})) return 28;
  return 20;
}

/// The cycles between an instruction and the next, beyond its stall count.
double delay_after(const MachineInstruction& instruction) {
  constexpr double jump = 6, barrier = 20;
  const std::string_view name = instruction.sass->name();
  if (name == "BAR") return barrier;
  if (name == "BSYNC") return jump;
  if (instruction.jumps == MachineInstruction::sometimes) return jump / 2;
  return instruction.jumps == MachineInstruction::never ? 0 : jump;
}

/// Issues instructions as a scheduler with one warp does.
class LoneWarp {
 public:
  /// The warp may have come another way, on which no load is in flight.
  void end_batch() { batch_ = batch_boards_ = 0; }
  bool has_batch() const { return batch_ != 0; }

  /// `batches` counts those of the whole function.
  void issue(MachineInstruction& instruction, u32& batches) {
    constexpr double operand_cycles = 10, sfu_cycles = 8;
    const SassInstruction& sass = *instruction.sass;
    const SassControl& control = sass.control;
    const double before = now_;
    wait_for(control.wait_mask | board_of_depbar(sass));
    double cycles = unhidden(now_ - before);

    double start = now_;
    if (instruction.cost.sfu != 0) {
      start = std::max(start, sfu_free_);
      sfu_free_ = start + sfu_cycles;
    }
    hold(control.write_scoreboard, start + latency_of(instruction));
    hold(control.read_scoreboard, start + operand_cycles);
    if (is_cached_load(sass)) {
      instruction.opens_batch = !has_batch();
      if (instruction.opens_batch) {
        batch_ = ++batches;
        hidden_ = latency_of(instruction);
      }
      instruction.batch = batch_;
    }
    // The scoreboard of asynchronous copies is held by the LDGDEPBAR that follows them.
    if (is_cached_load(sass) || sass.name() == "LDGDEPBAR")
      batch_boards_ |= 1U << control.write_scoreboard;

    const double stall = std::max<double>(control.stall, 1) + delay_after(instruction);
    now_ += stall;
    cycles += unhidden(stall);
    instruction.cost.cycles = cycles;
  }

 private:
  /// A DEPBAR names the scoreboard that it waits for in its operands, as in "SB5, 0x2".
  static u32 board_of_depbar(const SassInstruction& sass) {
    if (sass.name() != "DEPBAR" || !sass.operands.starts_with("SB")) return 0;
    return 1U << (sass.operands[2] & 7);
  }

  void wait_for(u32 boards) {
    for (u32 board = 0; board < SassControl::scoreboards; ++board) {
      if ((boards >> board & 1) != 0) now_ = std::max(now_, released_[board]);
    }
    if ((boards & batch_boards_) != 0) end_batch();
  }

  void hold(u32 board, double until) {
    if (board < SassControl::scoreboards) released_[board] = std::max(released_[board], until);
  }

  /// The simulators charge each batch its latency. Returns those of `cycles` that come on top.
  double unhidden(double cycles) {
    const double hidden = std::min(cycles, hidden_);
    hidden_ -= hidden;
    return cycles - hidden;
  }

  double now_ = 0, sfu_free_ = 0;
  std::array<double, SassControl::scoreboards> released_{};
  double hidden_ = 0;     ///< What is left of the latency of the latest batch's first load.
  u32 batch_ = 0;         ///< The batch that the warp has not yet waited for, or 0.
  u32 batch_boards_ = 0;  ///< The mask of the scoreboards that its loads hold.
};

/// Each block goes on from the last one before it that leads to it. A loop starts afresh.
void add_cycles(MachineFlow& flow) {
  const Graph predecessors = reversed(flow.successors);
  std::vector<LoneWarp> after(flow.blocks.size());
  u32 batches = 0;
  for (u32 block = 0; block < flow.blocks.size(); ++block) {
    const std::vector<u32>& from = predecessors[block];
    LoneWarp warp;
    if (!from.empty() && from.back() < block) {
      warp = after[from.back()];
      if (!std::ranges::all_of(from, [&](u32 other) { return after[other].has_batch(); }))
        warp.end_batch();
    }
    for (MachineInstruction& instruction : flow.blocks[block].instructions) {
      instruction.cost = pipes_of(*instruction.sass);
      instruction.cost.branches = instruction.is_branch() ? 1 : 0;
      warp.issue(instruction, batches);
    }
    after[block] = warp;
  }
}

/// In a kernel with a fence, ptxas gives a scoreboard even to an atomic whose result is unused.
/// Other instructions share the scoreboard, so the loop may then wait for the atomic in every
/// iteration.
void find_awaited_atomics(MachineFlow& flow, const LoopNest& loops) {
  std::map<u32, u32> awaited;  // by loop: a mask of scoreboards
  for (u32 block = 0; block < flow.blocks.size(); ++block) {
    for (const MachineInstruction& instruction : flow.blocks[block].instructions) {
      if (instruction.sass->name() == "MEMBAR") continue;  // its own cost covers that wait
      for (u32 loop = loops.loop_of(block); loop != no_node; loop = loops.outer(loop))
        awaited[loop] |= instruction.sass->control.wait_mask;
    }
  }
  for (u32 block = 0; block < flow.blocks.size(); ++block) {
    for (MachineInstruction& instruction : flow.blocks[block].instructions) {
      const SassInstruction& sass = *instruction.sass;
      instruction.is_awaited_atomic =
          sass.name().starts_with("ATOM") && is_cached_load(sass) &&
          (awaited[loops.loop_of(block)] >> sass.control.write_scoreboard & 1) != 0;
    }
  }
}

/// The cache line of an operand such as c[0x3][0x40], if there is one with a fixed address.
std::optional<u64> constant_line_of(const SassInstruction& instruction) {
  const std::string& operands = instruction.operands;
  const size_t bank = operands.find("c[0x");
  const size_t offset = operands.find("][0x", bank);
  if (bank == std::string::npos || offset == std::string::npos) return {};
  return std::strtoull(&operands[bank + 2], nullptr, 16) << 32 |
         std::strtoull(&operands[offset + 2], nullptr, 16) / dvrprof::detail::constant_line_bytes;
}

/// An SM's warps are at different places of a loop, so the cache holds a random part of all that
/// the loop reads. Only a line that the warp itself has just read is sure to be there.
void add_constant_misses(MachineFlow& flow, const LoopNest& loops) {
  constexpr size_t safe_lines = 4;  // the cache's 32 lines, divided among a scheduler's 8 warps
  std::map<u32, std::set<u64>> lines_of_loop;
  for (u32 block = 0; block < flow.blocks.size(); ++block) {
    for (const MachineInstruction& instruction : flow.blocks[block].instructions) {
      const std::optional<u64> line = constant_line_of(*instruction.sass);
      if (!line) continue;
      for (u32 loop = loops.loop_of(block); loop != no_node; loop = loops.outer(loop))
        lines_of_loop[loop].insert(*line);
      lines_of_loop[no_node].insert(*line);
    }
  }
  std::deque<u64> recent;
  for (u32 block = 0; block < flow.blocks.size(); ++block) {
    const auto bytes = static_cast<u32>(lines_of_loop[loops.loop_of(block)].size() *
                                        dvrprof::detail::constant_line_bytes);
    flow.blocks[block].constant_bytes = bytes;
    for (MachineInstruction& instruction : flow.blocks[block].instructions) {
      const std::optional<u64> line = constant_line_of(*instruction.sass);
      if (!line) continue;
      if (std::erase(recent, *line) == 0)
        instruction.cost.constant_misses = dvrprof::detail::constant_miss_rate(bytes);
      recent.push_back(*line);
      if (recent.size() > safe_lines) recent.pop_front();
    }
  }
}

}  // namespace

void add_machine_costs(MachineFlow& flow, const LoopNest& loops) {
  add_cycles(flow);
  find_awaited_atomics(flow, loops);
  add_constant_misses(flow, loops);
}

}  // namespace instrument
