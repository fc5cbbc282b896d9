// Attributes a function's machine instructions and spills to its PTX statements.
#pragma once

#include <vector>

#include "capture/instrument/hooks.hpp"
#include "capture/instrument/machine_code.hpp"

namespace instrument {

struct StatementWeight {
  u32 machine = 0;                  ///< Machine instructions, in LineInstructions's fixed point.
  std::vector<StackAccess> spills;  ///< Spills and saved registers, which the PTX does not show.
};

/// `blocks` lists the statements of each basic block. The result has an element for each statement.
std::vector<StatementWeight> weigh_statements(const Function& function,
                                              const std::vector<std::vector<u32>>& blocks,
                                              const MachineLines& machine);

}  // namespace instrument
