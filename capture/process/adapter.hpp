// How the core reaches the program's own kernels and variables. Each library that `dvrprof run`
// preloads has one definition of these: emulator/ for the runtime's API, and driver/ for a GPU.
//
// The core's own work, with twins, the ring and the simulator, goes through a CUDA runtime. On a
// GPU that is a private copy, which knows nothing of the program's.
#pragma once

#include <cuda_runtime_api.h>

#include "capture/images.hpp"
#include "capture/process/calls.hpp"

namespace run::adapter {

cudaError_t get_attributes(const Kernel& kernel, cudaFuncAttributes& attributes);

/// What the program's own calls take in place of a twin's host function. Null if there is none.
const void* handle_of_twin(const void* twin);
/// The launch that a graph's kernel node makes. It points into the node. Throws dvrprof::Error.
LaunchCall launch_of_node(cudaGraphNode_t node, cudaStream_t stream,
                          const std::vector<cudaLaunchAttribute>& attributes);

/// Fills in Image::variables, unless the program has registered those.
void find_variables(Images& images, Image& image, u32 architecture);
/// The variable's address on the current device, or null.
void* device_address(const Variable& variable, void** image_handle);
/// Copies to a constant of the recorder in an image that was replaced whole. `shadow` is its member
/// of the Substitute.
cudaError_t write_to_replacement(const Substitute& substitute, const void* shadow, const char* name,
                                 const void* value, size_t bytes);

/// The kernel's host function, whose debug information has the names of its parameters.
const void* host_function(const Kernel& kernel);

/// A private function of the core's runtime, such as __cudaRegisterVar.
void* runtime_function(const char* name);

/// The current context becomes the frame's.
void keep_context();
/// Calls work() with the frame's context current, on any thread.
void in_kept_context(const std::function<void()>& work);

}  // namespace run::adapter
