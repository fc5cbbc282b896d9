// Names launches from the host, with a marker on either side: see PassSlot.
#pragma once

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include "dvrprof/record/cuda_units.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// What dvrprof::launch needs to know of the open frame.
class DVRPROF_DETAIL_SHARED LaunchGate {
 public:
  static constexpr int no_device = -1;

  /// Never destroyed, since a frame may be open at exit.
  static LaunchGate& instance() {
    static auto* const gate = new LaunchGate;
    return *gate;
  }

  void open(int device) {
    strayed_ = false;
    device_ = device;
  }
  void close() { device_ = no_device; }
  /// Whether a launch went to another device than the frame's.
  bool strayed() const { return strayed_; }

  /// Calls launch(), and returns its status. It allocates nothing on the GPU and waits for nothing.
  template <class Launch>
  cudaError_t pass(const std::string& name, cudaStream_t stream, const Launch& launch) {
    const int device = device_;
    if (int current = 0; device != no_device && cudaGetDevice(&current) == cudaSuccess) {
      if (current != device) strayed_ = true;
    }
    // A graph that is captured now may run in a later frame.
    if (name.empty() || (device == no_device && !is_captured(stream))) {
      const std::shared_lock<std::shared_mutex> lock(mutex_);
      return launch();
    }
    const std::unique_lock<std::shared_mutex> lock(mutex_);
    const u32 number = numbers_.try_emplace(name, static_cast<u32>(numbers_.size())).first->second;
    const cudaError_t marked = HookedUnit::mark(PassSlot::opening_marker, number, stream);
    if (marked != cudaSuccess) return marked;
    const cudaError_t status = launch();
    HookedUnit::mark(PassSlot::closing_marker, number, stream);
    return status;
  }

  /// Fills in Trace::launches from the frame's slots. A name from the host replaces a kernel's own.
  void name_launches(const std::vector<PassSlot>& slots, KernelNeeds needs, Trace& trace) {
    const std::shared_lock<std::shared_mutex> lock(mutex_);
    std::vector<const std::string*> names(numbers_.size());
    for (const auto& [name, number] : numbers_) names[number] = &name;
    std::map<u32, PassSlot> markers;
    for (const PassSlot& slot : slots) {
      const auto launch = static_cast<u32>(slot.key - 1);
      if (slot.key == 0) continue;
      if (slot.source == PassSlot::hook) {
        trace.launches[launch] = {trace.sites[slot.name].text, needs};
      } else {
        markers[launch] = slot;
      }
    }
    for (const auto& [opening, slot] : markers) {
      if (slot.source != PassSlot::opening_marker) continue;
      // The driver may launch kernels of its own in between, and other threads theirs.
      constexpr u32 most_between = 64;
      u32 between = 0;
      const auto after = [first = opening](u32 step) {
        return (first + 1 + step) & WarpKey::launch_mask;
      };
      while (between < most_between && markers.count(after(between)) == 0) ++between;
      for (u32 i = 0; between < most_between && i < between; ++i) {
        const bool own = between > 1 && trace.launches.count(after(i)) != 0;
        if (!own) trace.launches[after(i)] = {*names[slot.name], needs};
      }
    }
  }

 private:
  static bool is_captured(cudaStream_t stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    return cudaStreamIsCapturing(stream, &status) == cudaSuccess &&
           status == cudaStreamCaptureStatusActive;
  }

  std::atomic<int> device_{no_device};
  std::atomic<bool> strayed_{false};
  std::shared_mutex mutex_;  ///< Keeps other threads' calls out from between two markers.
  std::map<std::string, u32> numbers_;
};

}  // namespace dvrprof::detail
