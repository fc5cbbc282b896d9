// A graph that allocates cannot be copied, or run node by node. So while a frame may yet be
// recorded, memory that a stream would allocate in its graph is allocated at once instead.
#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>
#include <vector>

namespace run::driver {

/// Each such allocation lasts until the program has freed it, and no graph can use it any more.
class GraphAllocations {
 public:
  static GraphAllocations& instance() {
    static auto& allocations = *new GraphAllocations;
    return allocations;
  }

  /// Gives the graph that `stream` captures a *user object*. CUDA passes that on to the graph's
  /// copies and executables, and destroys it when the last of them is gone.
  void add(const void* pointer, cudaStream_t stream) {
    {
      const std::lock_guard lock(mutex_);
      uses_[pointer] = {};
    }
    cudaStreamCaptureStatus status{};
    cudaGraph_t graph = nullptr;
    cudaUserObject_t object = nullptr;
    if (cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph) != cudaSuccess ||
        cudaUserObjectCreate(&object, const_cast<void*>(pointer), see_last_graph_end, 1,
                             cudaUserObjectNoDestructorSync) != cudaSuccess ||
        cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove) != cudaSuccess)
      cudaGetLastError();  // the allocation then stays
  }

  /// For the program's calls that free. Returns false if the pointer is none of these.
  bool take_release(const void* pointer) {
    const std::lock_guard lock(mutex_);
    const auto known = uses_.find(pointer);
    if (known != uses_.end()) known->second.by_program = false;
    return known != uses_.end();
  }

  /// Forgets the allocations that nothing uses, and returns them to be freed.
  std::vector<const void*> take_unused() {
    const std::lock_guard lock(mutex_);
    std::vector<const void*> unused;
    for (const auto& [pointer, use] : uses_) {
      if (!use.by_program && !use.by_graph) unused.push_back(pointer);
    }
    for (const void* pointer : unused) uses_.erase(pointer);
    return unused;
  }

 private:
  struct Use {
    bool by_program = true, by_graph = true;
  };

  /// CUDA calls it on a thread of its own, where no CUDA call is allowed.
  static void see_last_graph_end(void* pointer) {
    GraphAllocations& all = instance();
    const std::lock_guard lock(all.mutex_);
    all.uses_[pointer].by_graph = false;
  }

  std::mutex mutex_;
  std::map<const void*, Use> uses_;
};

}  // namespace run::driver
