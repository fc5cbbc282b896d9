// The program's launches and copies, as either adapter tells the core of them.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "capture/basics.hpp"

namespace run {

/// What the program passed to any of the calls that launch.
struct LaunchCall {
  const void* function;
  dim3 grid, block;
  void** arguments;
  size_t shared_bytes;
  cudaStream_t stream;
  /// Makes the launch with that function, or with another from adapter::handle_of_twin().
  std::function<cudaError_t(const void* function)> start;
  int preferred_carveout = -1;       ///< The launch's own carve-out, or -1 to use the kernel's.
  bool binds_blocks = false;         ///< It is cooperative, or has clusters.
  void* packed_arguments = nullptr;  ///< In place of `arguments`: all of them in one buffer.
};

/// A copy, or a clearing if it has no source. A copy to a CUDA array has no `to`.
struct Transfer {
  const void *from = nullptr, *from_array = nullptr, *from_symbol = nullptr;
  const void* to = nullptr;
  u64 bytes = 0;  ///< Unused for `from_array`, which is taken to be copied whole.
  cudaStream_t stream = nullptr;
};

/// Transfer::bytes of a 2D copy. Rows that fill over half of their pitch count with their padding.
/// Narrower ones are those of a tile.
inline u64 bytes_of_rows(u64 row_bytes, u64 pitch, u64 rows) {
  return (2 * row_bytes > pitch ? std::max(pitch, row_bytes) : row_bytes) * rows;
}

inline Transfer transfer_of(const cudaMemcpy3DParms& copy) {
  const cudaPitchedPtr& source = copy.srcPtr;
  const u64 offset = (copy.srcPos.z * source.ysize + copy.srcPos.y) * source.pitch + copy.srcPos.x;
  return {.from = source.ptr == nullptr ? nullptr : static_cast<const u8*>(source.ptr) + offset,
          .from_array = copy.srcArray,
          .to = copy.dstPtr.ptr,
          .bytes = copy.dstArray != nullptr  // its extent is then in texels
                       ? source.pitch * copy.extent.height * copy.extent.depth
                       : bytes_of_rows(copy.extent.width, source.pitch,
                                       copy.extent.height * copy.extent.depth)};
}

/// Whether the stream is capturing a graph, so that nothing runs in it.
inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  return cudaStreamIsCapturing(stream, &status) == cudaSuccess &&
         status != cudaStreamCaptureStatusNone;
}

}  // namespace run
