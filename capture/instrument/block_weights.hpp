// Shares a function's machine code out among its PTX statements.
#pragma once

#include <vector>

#include "capture/instrument/hooks.hpp"
#include "capture/instrument/machine_code.hpp"

namespace instrument {

struct StatementWeight {
  u32 machine = 0;                  ///< In LineInstructions's unit.
  std::vector<StackAccess> spills;  ///< Saved registers too. The PTX shows neither.
};

/// `blocks` lists the statements of each basic block. The result has an element for each statement.
std::vector<StatementWeight> weigh_statements(const Function& function,
                                              const std::vector<std::vector<u32>>& blocks,
                                              const MachineLines& machine);

}  // namespace instrument
