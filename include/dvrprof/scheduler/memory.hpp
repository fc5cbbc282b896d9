// What the scheduler's two kinds of host object share.
#pragma once

#include <memory>
#include <string>

#include "dvrprof/launch.hpp"
#include "dvrprof/scheduler/worker.hpp"

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

/// A base class that owns some device memory, and checks arguments and CUDA calls.
class SchedulerMemory {
 public:
  /// The memory, so that dvrprof::tag("queue", scheduler) names it.
  const char* data() const { return memory_.get(); }
  std::size_t size() const { return bytes_; }

 protected:
  static void require(bool holds, const char* what) {
    if (!holds) throw Error(std::string("dvrprof: the scheduler needs ") + what);
  }

  static void require_valid(Reconvergence rule) {
    require(rule.interval != 0, "an interval of at least 1 iteration");
    require(rule.threshold >= 0 && rule.threshold <= 1, "a threshold from 0 to 1");
  }

  static void check(cudaError_t status, const char* doing) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    throw Error(std::string("dvrprof: the scheduler cannot ") + doing + ": " +
                cudaGetErrorString(status));
  }

  void allocate(std::size_t bytes) {
    char* memory = nullptr;
    check(cudaMalloc(&memory, bytes_ = bytes), "allocate its queues");
    memory_.reset(memory);
  }

  template <class T>
  T* at(std::size_t offset) const {
    return reinterpret_cast<T*>(memory_.get() + offset);
  }

 private:
  struct Free {
    void operator()(char* memory) const { cudaFree(memory); }
  };

  std::unique_ptr<char, Free> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
