// Which blocks of a long launch are recorded.
#pragma once

#include "dvrprof/detail/config.hpp"

namespace instrument {

/// The grid is cut into *runs* of consecutive blocks, and of every `period` runs one is recorded,
/// chosen at random. Neighbours are recorded together, so that they share data in L2 as they would.
struct BlockSample {
  using u32 = dvrprof::detail::u32;
  using u64 = dvrprof::detail::u64;

  u32 run_blocks, period;

  static constexpr BlockSample all() { return {1, 1}; }

  /// About one block in `period`. A run is whole rows of the grid, if those are short enough.
  static constexpr BlockSample of(u64 blocks, u32 blocks_in_row, u32 period) {
    constexpr u64 wanted_runs = 6, fewest_runs = 4;
    if (period > blocks / wanted_runs) period = static_cast<u32>(blocks / wanted_runs);
    if (period < 2) return all();
    const u64 taken = blocks / period, run = taken / wanted_runs;
    if (taken < fewest_runs * blocks_in_row) return {static_cast<u32>(run), period};
    return {static_cast<u32>(run < blocks_in_row ? blocks_in_row : run - run % blocks_in_row),
            period};
  }

  DVRPROF_DETAIL_HD constexpr bool takes_all() const { return period < 2; }
  DVRPROF_DETAIL_HD constexpr bool takes(u32 block) const {
    if (takes_all()) return true;
    const u32 run = block / run_blocks;
    return run % period == static_cast<u32>(dvrprof::detail::mix(run / period + 1)) % period;
  }
};

}  // namespace instrument
