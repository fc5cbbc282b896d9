// Times work on the GPU with two events.
#pragma once

#include <cuda_runtime.h>

#include <cstdlib>

#include "dvrprof/detail/cuda_memory.hpp"

/// Only the emulator defines it.
extern "C" __attribute__((weak)) int dvrprof_emulator_is_present();

namespace dvrprof::detail {

/// The emulator's clocks follow the CPU's, and are no measurement. The tests take them for one by
/// setting DVRPROF_TEST_CLOCKS.
inline bool has_real_clocks() {
  return dvrprof_emulator_is_present == nullptr || std::getenv("DVRPROF_TEST_CLOCKS") != nullptr;
}

class Stopwatch {
 public:
  Stopwatch() {
    for (cudaEvent_t& event : events_) check_cuda(cudaEventCreate(&event), "create an event");
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
  }

  void start(cudaStream_t stream) { cudaEventRecord(events_[0], stream); }
  void stop(cudaStream_t stream) { cudaEventRecord(events_[1], stream); }

  /// Waits for the work before stop(). Throws if that has failed.
  double seconds() const {
    float milliseconds = 0;
    check_cuda(cudaEventSynchronize(events_[1]), "time the GPU");
    check_cuda(cudaEventElapsedTime(&milliseconds, events_[0], events_[1]), "time the GPU");
    return milliseconds * 1e-3;
  }

 private:
  cudaEvent_t events_[2] = {};
};

}  // namespace dvrprof::detail
