// ptxas joins neighbouring words of shared memory into one access, where it can prove that they are
// aligned. The PTX does not show that, and it can be four times as fast.
#pragma once

#include <vector>

#include "capture/instrument/hooks.hpp"

namespace instrument {

/// For each statement: 8 or 16 if it is the first part of such an access, 1 if it is a later part,
/// and otherwise 0. `blocks` lists the statements of each basic block.
std::vector<u8> join_shared_accesses(const Function& function,
                                     const std::vector<std::vector<u32>>& blocks);

}  // namespace instrument
