#pragma once

#include <vector>

#include "dvrprof/record/cuda/ring.hpp"

namespace dvrprof::detail {

/// Expands the deferred records in the ring: see expand.cuh. A .cu file that includes dvrprof.hpp
/// sets it, so that a host compiler can build the code that calls it.
DVRPROF_DETAIL_SHARED inline void (*gpu_expander)(const Ring&, const RingCounters&,
                                                  const std::vector<TextureLayout>&) = nullptr;

}  // namespace dvrprof::detail
