// Helpers and types common to the files that implement the CUDA runtime API.
#pragma once

#include <cuda_runtime_api.h>

#include <set>

#include "emulator/device/device.hpp"
#include "emulator/memory.hpp"
#include "emulator/program/symbols.hpp"
#include "emulator/runtime/capture.hpp"

namespace emulator {

// Makes `error` the calling thread's last error, and returns it.
cudaError_t fail(cudaError_t error);
#define FAIL_UNLESS(condition, error) \
  if (!(condition)) return emulator::fail(error)

// Returns from the enclosing function with the error, if `call` fails.
#define CHECKED(call) \
  if (const cudaError_t checked_error = (call)) return checked_error

template <class T, class U>
cudaError_t answer(T* result, U value) {
  FAIL_UNLESS(result, cudaErrorInvalidValue);
  *result = value;
  return cudaSuccess;
}

// Reads an enum argument as an integer. The program may pass a value outside the enum's range, and
// reading that as the enum would be undefined behaviour.
template <class Enum>
u32 number_of(const Enum& given) {
  static_assert(sizeof given == sizeof(u32));
  return load_as<u32>(&given);
}

int attribute_value(cudaDeviceAttr attribute);
cudaError_t elapsed_time(float* milliseconds, cudaEvent_t start, cudaEvent_t end);

// Use the declarations below only with the Lock held.

bool is_event(cudaEvent_t handle);
Stream* stream_for(cudaStream_t handle, bool per_thread_default);  // null for an invalid handle
Kernel* kernel_for(const void* host_function);            // null unless it is a kernel's host stub
const Variable* variable_for(const void* host_variable);  // null unless it is a device symbol

std::set<const void*>& graph_allocations();  // what cudaMallocAsync gave during stream captures

u64 next_launch_number();
u64 next_grid_id();

struct LaunchShape {
  dim3 grid, block;
  size_t dynamic_shared;
  bool cooperative = false;
};
cudaError_t launch(const void* host_function, const LaunchShape& shape, void** arguments,
                   Stream* stream);

// The source or destination of a copy. Rows are `pitch` bytes apart, and slices `rows` rows apart.
struct Rows {
  u64 address;
  u64 pitch = 0, rows = 0;
};
struct Box {
  u64 width, height = 1, depth = 1;  // in bytes, rows and slices
};
cudaError_t copy(Rows to, Rows from, Box box, cudaMemcpyKind kind, Stream* stream, bool async);
// `value` has `value_bytes` bytes, of which the box's width is a multiple.
cudaError_t fill(Rows to, int value, Box box, Stream* stream, bool async, u32 value_bytes = 1);
cudaError_t allocate(void** pointer, Allocation::Kind kind, size_t size, u32 flags = 0);

}  // namespace emulator

struct CUevent_st {
  unsigned flags;
  emulator::WorkPtr marker;  // the queued work that completes the event; null until recorded
  std::weak_ptr<emulator::Capture> capture;  // the graph capture that it was recorded in, if any
  std::vector<cudaGraphNode_t> last_nodes;   // the captured nodes that precede the event
};

// A CUDA array, stored row-major in device memory. An element is a texel, or a 4x4 block of texels
// in a compressed format.
struct cudaArray {
  cudaChannelFormatDesc format;
  cudaExtent extent;
  unsigned flags;
  emulator::Rows storage;
  emulator::u64 slices;   // the depth, or the number of layers and cube faces
  bool is_level = false;  // a mipmapped array owns it
};

struct cudaMipmappedArray {
  std::vector<cudaArray_t> levels;
};
