#pragma once

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// What a warp has read from the GPU's clocks in a timed launch. Rewritten PTX stores these too, so
/// the order of the members matters.
struct WarpClocks {
  u64 start_cycle, end_cycle;  ///< Of %clock64, which each SM has for itself.
  u64 start_ns, end_ns;        ///< Of %globaltimer, which is common to all but coarse.
  u64 sm;

  /// 0 unless it has read the clocks both at its start and at its end.
  constexpr u64 cycles() const {
    return start_cycle != 0 && end_cycle > start_cycle ? end_cycle - start_cycle : 0;
  }
};

}  // namespace dvrprof::detail
