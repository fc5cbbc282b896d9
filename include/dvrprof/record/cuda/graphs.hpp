// Lets a frame tell the runs of a CUDA graph apart.
//
// Each run has the same %gridid, and nothing else on the device differs between them. So the host
// has to say when one begins, and cudaGraphLaunch is redefined here to do that.
#pragma once

#include <cuda_runtime.h>

#include "dvrprof/detail/config.hpp"

#ifndef DVRPROF_DISABLE

namespace dvrprof::detail {

using GraphLaunch = cudaError_t (*)(cudaGraphExec_t, cudaStream_t);

/// Set by the first frame. It calls `launch` with the other two arguments.
DVRPROF_DETAIL_SHARED inline cudaError_t (*graph_observer)(GraphLaunch launch, cudaGraphExec_t,
                                                           cudaStream_t) = nullptr;

}  // namespace dvrprof::detail

/// It is global, so that ::cudaGraphLaunch works. It is static, since each file has its own meaning
/// of the default stream.
[[maybe_unused]] static inline DVRPROF_DETAIL_HD cudaError_t
dvrprof_detail_graph_launch(cudaGraphExec_t graph, cudaStream_t stream) {
#ifndef __CUDA_ARCH__
  if (const auto observer = __atomic_load_n(&dvrprof::detail::graph_observer, __ATOMIC_ACQUIRE))
    return observer(cudaGraphLaunch, graph, stream);
#endif
  return cudaGraphLaunch(graph, stream);
}

#undef cudaGraphLaunch
#define cudaGraphLaunch dvrprof_detail_graph_launch

#endif
