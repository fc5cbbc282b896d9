// Loads and launches twins. A *twin* is a copy of one kernel with probes, in a module of its own.
// The program's module stays loaded: it keeps the variables, and runs the unrecorded launches.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>

#include "capture/images.hpp"

namespace run {

/// Registers the fat binary and the recorder's constants with the runtime, and returns the handle.
void** register_substitute(Substitute& substitute);

/// A loaded twin. This object's address is registered with the runtime as the twin's host function.
class Twin {
 public:
  Twin(const Kernel& original, Substitute& substitute);
  Twin(const Twin&) = delete;

  /// Points the twin at the original's variables on the current device, and gives it the original's
  /// attributes. It may be called while a stream is capturing. Throws dvrprof::Error.
  void match_original(cudaFuncCache cache_config);
  /// Call it at cudaDeviceReset, so that match_original() looks up the variables' new addresses.
  void forget_device() { bound_device_ = -1; }
  /// Copies the original's __constant__ variables to the twin, in the order of the stream.
  cudaError_t copy_constants(cudaStream_t stream) const;

  /// Whether the program has been told the twin's occupancy. It may then make a cooperative launch
  /// that is too large for the original, so the twin runs all its launches.
  bool gave_occupancy = false;

 private:
  /// A constant of the twin. The runtime knows it by the address of this object.
  struct Constant {
    std::string name;
    const Variable& source;
    bool holds_address;  ///< It holds the address of `source`, and not a copy of its value.
    void* source_address = nullptr;
  };

  void bind_variables();

  Kernel original_;
  std::deque<Constant> constants_;
  int bound_device_ = -1;
  cudaFuncCache cache_config_ = cudaFuncCachePreferNone;
};

/// The twins of the process. Their addresses never change.
class Twins {
 public:
  /// Loads the kernel's twin if it has none yet, and calls Twin::match_original().
  void load(const Kernel& kernel, Substitute& substitute);
  /// Null if the kernel has none.
  Twin* of(const Kernel& kernel);
  /// The runtime has no call that reads this back.
  void set_cache_config(const Kernel& kernel, cudaFuncCache config) {
    cache_configs_[kernel.stub] = config;
  }
  cudaFuncCache cache_config(const Kernel& kernel) { return cache_configs_[kernel.stub]; }
  void forget_device();

 private:
  std::map<std::pair<const Image*, const void*>, Twin> twins_;  ///< By image and stub.
  std::map<const void*, cudaFuncCache> cache_configs_;          ///< By stub.
};

}  // namespace run
