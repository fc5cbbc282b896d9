#include "capture/instrument/block_weights.hpp"

#include <cmath>
#include <cstdlib>

#include "capture/instrument/block_homes.hpp"
#include "capture/instrument/fetch_lines.hpp"
#include "capture/instrument/machine_costs.hpp"
#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

using ptx::SassInstruction;

/// Without -rdc each kernel has its own copy of the functions that it calls, and ptxas may inline
/// them. The first copy stands for all.
const ptx::SassFunction* find_machine_code(const Function& function, const MachineUnit& unit) {
  const auto is_own = [&](const SassInstruction& instruction) {
    return function.holds_line(instruction.line);
  };
  for (const ptx::SassFunction& candidate : unit) {
    if (std::ranges::any_of(candidate.instructions, is_own)) return &candidate;
  }
  return nullptr;
}

std::optional<Probe> probe_of(const ptx::Statement& statement) {
  const std::vector<MemoryUse> uses = memory_uses(statement);
  return uses.empty() ? std::nullopt : std::optional(uses[0].probe);
}

std::optional<StackAccess> stack_access_of(const SassInstruction& sass) {
  const size_t frame = std::min(sass.operands.find("[R1+"), sass.operands.find("[R1]"));
  if (!is_one_of(sass.name(), {"LDL", "STL"}) || frame == std::string::npos) return {};
  return StackAccess{
      sass.name() == "STL", false,
      static_cast<u32>(std::labs(std::strtol(&sass.operands[frame + 4], nullptr, 16))),
      sass.has_modifier("128")  ? 16U
      : sass.has_modifier("64") ? 8U
                                : 4U};
}

class Weigher {
 public:
  Weigher(const Function& function, const std::vector<std::vector<u32>>& blocks,
          const MachineFlow& flow, const LoopNest& loops)
      : statements_(function.parsed.statements),
        blocks_(blocks),
        flow_(flow),
        homes_(function, blocks, flow, loops),
        weights_(statements_.size()),
        tallies_(statements_.size()) {}

  std::vector<StatementWeight> run() {
    for (const MachineBlock& block : flow_.blocks) note_opcodes(block);
    for (u32 block = 0; block < flow_.blocks.size(); ++block) add_block(block);
    for (size_t i = 0; i < weights_.size(); ++i) finish(i);
    for (const std::vector<u32>& block : blocks_) find_arrays_in_registers(block);
    return std::move(weights_);
  }

 private:
  /// A statement's loads, and the batches that it opens.
  struct Loads {
    u32 count = 0, batches = 0;
  };

  /// What the machine code has made of one statement.
  struct Tally {
    std::set<std::string_view> names;  ///< Those of the opcodes on its own line.
    bool joins_lanes = false;          ///< It is an atomic that one lane makes for all.
    u32 most_loads = 0;                ///< The most loads that it has in one block.
    Loads loads;                       ///< Those of the blocks that have so many.
    double spills = 0;  ///< Those of StatementWeight::spills that one execution makes.

    bool has(std::initializer_list<std::string_view> wanted) const {
      return std::ranges::any_of(wanted, [&](auto name) { return names.contains(name); });
    }
  };

  void note_opcodes(const MachineBlock& block) {
    std::set<std::string_view> elections;  // the guards that pick one lane of a vote
    for (const MachineInstruction& instruction : block.instructions) {
      const u32 origin = homes_.origin_of(instruction);
      if (origin == no_node || statements_[origin].line != instruction.line) continue;
      Tally& tally = tallies_[origin];
      const SassInstruction& sass = *instruction.sass;
      tally.names.insert(sass.name());
      weights_[origin].is_awaited_atomic |= instruction.is_awaited_atomic;
      if (!sass.name().starts_with("ATOM") && !sass.name().starts_with("RED")) continue;
      // To join the lanes of an atomic, ptxas has them vote, and lets one of them make it. Later
      // atomics can use the same vote. An ATOMS.POPC.INC joins equal addresses by itself.
      const bool has_vote = tally.has({"VOTE", "VOTEU"});
      if (has_vote && !sass.guard.empty()) elections.insert(sass.guard);
      tally.joins_lanes |= has_vote || elections.contains(sass.guard) || sass.has_modifier("POPC");
    }
  }

  /// Whether an LDL or STL is the statement's own access, which has a probe.
  bool is_own_access(const MachineInstruction& instruction, u32 origin) const {
    const std::optional<Probe> probe = probe_of(statements_[origin]);
    return probe && statements_[origin].line == instruction.line &&
           (probe->space == ptx::Space::local ||
            (probe->space == ptx::Space::generic &&
             !tallies_[origin].has({"LD", "LDG", "LDS", "ST", "STG", "STS"})));
  }

  void add_block(u32 number) {
    const MachineBlock& block = flow_.blocks[number];
    // A trace has a batch's loads in the order of the PTX, so the first of that order opens it.
    struct Opener {
      u32 statement = no_node;
      u32 spilling = no_node;  ///< If it has only spills: the statement and index of the first.
      size_t spill = 0;
    };
    std::map<u32, Opener> openers;  // by batch
    std::map<u32, Loads> loads;     // by statement
    for (size_t i = 0; i < block.instructions.size(); ++i) {
      const MachineInstruction& instruction = block.instructions[i];
      if (instruction.opens_batch) openers[instruction.batch];
      const u32 origin = homes_.origin_of(instruction);
      if (origin == no_node) continue;
      const auto [statement, fraction] = homes_.charge_of(number, i);
      StatementWeight& weight = weights_[statement];
      dvrprof::detail::InstructionCost cost = instruction.cost;
      weight.costs[origin] += cost *= fraction;
      if (cost.constant_misses != 0)
        weight.constant_bytes = std::max(weight.constant_bytes, block.constant_bytes);

      const auto opener = openers.find(instruction.batch);
      const std::optional<StackAccess> stack = stack_access_of(*instruction.sass);
      if (stack && !is_own_access(instruction, origin)) {
        if (instruction.opens_batch) opener->second = {no_node, statement, weight.spills.size()};
        weight.spills.push_back(*stack);
        tallies_[statement].spills += fraction;
      } else if (instruction.batch != 0) {
        ++loads[origin].count;
        if (opener != openers.end())
          opener->second.statement = std::min(opener->second.statement, origin);
      }
    }
    for (const auto& [batch, opener] : openers) {
      if (opener.statement != no_node) {
        ++loads[opener.statement].batches;
      } else if (opener.spilling != no_node) {
        weights_[opener.spilling].spills[opener.spill].opens_batch = true;
      }
    }
    // An unrolled loop spends its time in the longest copy, and not in the remainders.
    for (const auto& [statement, own] : loads) {
      Tally& tally = tallies_[statement];
      if (own.count > tally.most_loads) tally.loads = {};
      tally.most_loads = std::max(tally.most_loads, own.count);
      if (own.count == tally.most_loads)
        tally.loads = {tally.loads.count + own.count, tally.loads.batches + own.batches};
    }
  }

  void finish(size_t i) {
    StatementWeight& weight = weights_[i];
    const Tally& tally = tallies_[i];
    constexpr double rounding = 1e-6;
    weight.spills.resize(static_cast<size_t>(std::max(0.0, std::ceil(tally.spills - rounding))));
    if (const auto [count, batches] = tally.loads; batches != 0)
      weight.batch_period = (count + batches / 2) / batches;
    weight.is_per_lane = is_one_of(statements_[i].name, {"atom", "red"}) && !tally.joins_lanes;
  }

  /// ptxas can merge neighbouring local accesses into the first. So an array is taken to be in
  /// registers only if none of the block's local loads, or none of its stores, is left.
  void find_arrays_in_registers(const std::vector<u32>& block) {
    for (const Kind kind : {Kind::load, Kind::store}) {
      std::vector<u32> accesses;
      for (const u32 i : block) {
        const std::optional<Probe> probe = probe_of(statements_[i]);
        if (probe && probe->space == ptx::Space::local && probe->kind == kind)
          accesses.push_back(i);
      }
      const auto is_left = [&](u32 i) { return tallies_[i].has({"LDL", "STL"}); };
      if (std::ranges::any_of(accesses, is_left)) continue;
      for (const u32 i : accesses) weights_[i].is_in_registers = true;
    }
  }

  const std::vector<ptx::Statement>& statements_;
  const std::vector<std::vector<u32>>& blocks_;
  const MachineFlow& flow_;
  BlockHomes homes_;
  std::vector<StatementWeight> weights_;
  std::vector<Tally> tallies_;
};

}  // namespace

std::vector<StatementWeight> weigh_statements(const Function& function,
                                              const std::vector<std::vector<u32>>& blocks,
                                              const MachineUnit& machine) {
  const ptx::SassFunction* const code = find_machine_code(function, machine);
  if (code == nullptr || blocks.empty()) return std::vector<StatementWeight>(function.fates.size());
  MachineFlow flow = cut_into_blocks(*code, machine);
  restore_fetch_lines(function, blocks, flow);
  const LoopNest loops(flow.successors);
  add_machine_costs(flow, loops);
  return Weigher(function, blocks, flow, loops).run();
}

}  // namespace instrument
