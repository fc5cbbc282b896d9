// Which blocks of a long launch are recorded.
#pragma once

#include "dvrprof/detail/config.hpp"

namespace instrument {

/// The grid is cut into *runs* of consecutive blocks, and of every `period` runs one is counted,
/// chosen at random. Neighbours are counted together, so that they share data in L2 as they would.
///
/// In the whole launch, a run finds much of its data in L2 already. So the blocks that come `lead`
/// before a counted one are recorded too, as a *warm-up*: they fill L2, and are not counted.
struct BlockSample {
  using u32 = dvrprof::detail::u32;
  using u64 = dvrprof::detail::u64;

  u32 run_blocks, period, lead;

  static constexpr BlockSample all() { return {1, 1, 0}; }

  /// About one block in `period`. A run is whole rows of the grid, if those are short enough. The
  /// lead is a third of a run, rounded up to whole rows, to reach its neighbours in the image.
  static constexpr BlockSample of(u64 blocks, u32 blocks_in_row, u32 period) {
    constexpr u64 wanted_runs = 6, fewest_runs = 4;
    if (period > blocks / wanted_runs) period = static_cast<u32>(blocks / wanted_runs);
    if (period < 2) return all();
    const u64 taken = blocks / period;
    auto run = static_cast<u32>(taken / wanted_runs);
    if (taken >= fewest_runs * blocks_in_row)
      run = run < blocks_in_row ? blocks_in_row : run - run % blocks_in_row;
    const u64 rows = dvrprof::detail::divide_up(run, u64{3} * blocks_in_row);
    return {run, period, static_cast<u32>(rows * blocks_in_row)};
  }

  DVRPROF_DETAIL_HD constexpr bool takes_all() const { return period < 2; }
  DVRPROF_DETAIL_HD constexpr bool counts(u32 block) const {
    if (takes_all()) return true;
    const u32 run = block / run_blocks;
    return run % period == static_cast<u32>(dvrprof::detail::mix(run / period + 1)) % period;
  }
  DVRPROF_DETAIL_HD constexpr bool records(u32 block) const {
    return counts(block) || counts(block + lead);
  }

  constexpr bool operator==(const BlockSample& other) const {
    return run_blocks == other.run_blocks && period == other.period && lead == other.lead;
  }
};

}  // namespace instrument
