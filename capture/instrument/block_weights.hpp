// Charges a function's machine instructions and spills to its PTX statements.
#pragma once

#include <map>
#include <vector>

#include "capture/instrument/hooks.hpp"
#include "capture/instrument/machine_code.hpp"

namespace instrument {

/// An LDL or STL at a fixed offset in its function's frame.
struct StackAccess {
  bool is_store, opens_batch;
  u32 offset, width;
};

struct StatementWeight {
  /// What runs for each execution of the statement, by the statement that it came from.
  std::map<u32, dvrprof::detail::InstructionCost> costs;
  std::vector<StackAccess> spills;  ///< Spills and saved registers, which the PTX does not show.
  u32 constant_bytes = 0;           ///< See CodeBlock.
  u32 batch_period = 0;             ///< See SiteTraits. It is 0 if the statement opens no batch.
  bool is_per_lane = false;         ///< See SiteTraits.
  bool is_awaited_atomic = false;   ///< See MachineInstruction.
  bool is_in_registers =
      false;  ///< It is a local access to an array that ptxas keeps in registers.
};

/// `blocks` lists the statements of each basic block. The result has an element for each statement.
std::vector<StatementWeight> weigh_statements(const Function& function,
                                              const std::vector<std::vector<u32>>& blocks,
                                              const MachineUnit& machine);

}  // namespace instrument
