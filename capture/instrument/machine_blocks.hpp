// Cuts a function's machine code into basic blocks, and leaves out what seldom runs.
#pragma once

#include <vector>

#include "capture/instrument/loop_nest.hpp"
#include "capture/instrument/machine_code.hpp"

namespace instrument {

struct MachineInstruction {
  /// How often an instruction sends the warp elsewhere.
  enum Jumps : u8 { never, sometimes, usually, always };

  const ptx::SassInstruction* sass;
  u32 line;  ///< In the PTX. The instructions of a subroutine of ptxas have that of their call.
  Jumps jumps = never;
  // add_machine_costs() sets the rest.
  dvrprof::detail::InstructionCost cost{};
  u32 batch = 0;  ///< For a load that the warp waits for: the number of its batch, from 1.
  bool opens_batch = false;
  bool is_awaited_atomic = false;  ///< Its loop waits for it, whether or not it has a result.

  bool is_branch() const { return jumps == sometimes || jumps == usually; }
};

struct MachineBlock {
  std::vector<MachineInstruction> instructions;
  /// If it begins with a BSYNC: the block of the BSSY, which runs as often. Otherwise no_node.
  u32 opener = no_node;
  u32 constant_bytes = 0;  ///< See CodeBlock. add_machine_costs() sets it.
};

struct MachineFlow {
  std::vector<MachineBlock> blocks;  ///< In the order of the code.
  Graph successors;
};

/// `function` is one of `unit`, and has instructions. Left out are the slow paths of division and
/// square roots, and the code for a shuffle or a vote in a warp that has not reconverged.
MachineFlow cut_into_blocks(const ptx::SassFunction& function, const MachineUnit& unit);

}  // namespace instrument
