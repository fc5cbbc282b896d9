// Makes the variants of a kernel that read the GPU's clocks.
#pragma once

#include <map>

#include "capture/instrument/bare_kernel.hpp"
#include "dvrprof/trace/labels.hpp"

namespace instrument {

/// The number of PTX statements that each source line has in some code.
using LineStatements = std::map<dvrprof::detail::InlinedLine, u32>;

/// Each warp fills a row of the table, in the order of blocks and warps: its WarpClocks, and then
/// the cycles that it spent in each timed basic block, as 32-bit words.
struct ClockedKernel {
  ptx::DeviceCode code;
  u32 row_bytes = 0;
  /// For each timed basic block, and last for all other code. Empty if no block is timed.
  std::vector<LineStatements> parts{};
};

/// `registers` are the bare kernel's. With `times_blocks` it also times the basic blocks that load:
/// clocks around all blocks would slow the kernel twice as much, and misjudge the tiny ones.
ClockedKernel add_clocks(const BareKernel& bare, u32 registers, u32 warps_per_block,
                         bool times_blocks);

}  // namespace instrument
