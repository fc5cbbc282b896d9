// What the host tells a frame about its launches. Names and needs go by a marker kernel on either
// side of a launch: see PassSlot.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/record/cuda/graphs.hpp"
#include "dvrprof/record/cuda/units.hpp"
#include "dvrprof/trace/labels.hpp"

namespace dvrprof::detail {

/// What dvrprof::launch and cudaGraphLaunch need to know of the open frame.
class DVRPROF_DETAIL_SHARED LaunchGate {
 public:
  static constexpr int no_device = -1;

  /// Never destroyed, since a frame may be open at exit.
  static LaunchGate& instance() {
    static auto* const gate = new LaunchGate;
    return *gate;
  }

  /// `needs` are those of launches that give none. `before_graph` may throw.
  void open(int device, KernelNeeds needs, std::function<void()> before_graph) {
    const std::unique_lock<std::shared_mutex> lock(mutex_);
    strayed_ = false;
    needs_ = needs;
    before_graph_ = std::move(before_graph);
    graph_failure_.clear();
    device_ = device;
#ifndef DVRPROF_DISABLE
    __atomic_store_n(&graph_observer, &launch_graph, __ATOMIC_RELEASE);
#endif
  }
  void close() {
    const std::unique_lock<std::shared_mutex> lock(mutex_);
    device_ = no_device;
  }
  /// Whether a launch went to another device than the frame's.
  bool strayed() const { return strayed_; }
  /// After close(): what `before_graph` threw, or empty.
  const std::string& graph_failure() const { return graph_failure_; }

  /// Empty outside a frame.
  std::optional<KernelNeeds> frame_needs() {
    const std::shared_lock<std::shared_mutex> lock(mutex_);
    return device_ == no_device ? std::nullopt : std::optional(needs_);
  }

  /// Whether a launch may be in a frame: in the open one, or through a graph in a later one.
  bool may_record(cudaStream_t stream) const { return device_ != no_device || is_captured(stream); }

  /// Calls launch(), and returns its status. It allocates nothing on the GPU and waits for nothing.
  template <class Launch>
  cudaError_t pass(const LaunchLabel& label, cudaStream_t stream, const Launch& launch) {
    if (device_ != no_device) is_on_frames_device();
    if (label.is_empty() || !may_record(stream)) {
      const std::shared_lock<std::shared_mutex> lock(mutex_);
      return launch();
    }
    const std::unique_lock<std::shared_mutex> lock(mutex_);
    const u32 number = number_of(label);
    const cudaError_t marked = HookedUnit::mark(PassSlot::opening_marker, number, stream);
    if (marked != cudaSuccess) return marked;
    const cudaError_t status = launch();
    HookedUnit::mark(PassSlot::closing_marker, number, stream);
    return status;
  }

  /// Calls visit(number, label) for each label that markers have carried.
  template <class Visit>
  void for_each_label(const Visit& visit) {
    const std::shared_lock<std::shared_mutex> lock(mutex_);
    for (const auto& [label, number] : numbers_) visit(number, label);
  }

 private:
  __attribute__((cold)) u32 number_of(const LaunchLabel& label) {
    return numbers_.insert({label, static_cast<u32>(numbers_.size())}).first->second;
  }

  static bool is_captured(cudaStream_t stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    return cudaStreamIsCapturing(stream, &status) == cudaSuccess &&
           status == cudaStreamCaptureStatusActive;
  }

  bool is_on_frames_device() {
    int current = 0;
    const bool strays = cudaGetDevice(&current) == cudaSuccess && current != device_;
    if (strays) strayed_ = true;
    return !strays;
  }

  /// The application's graph runs whatever becomes of the frame.
  static cudaError_t launch_graph(cudaError_t (*launch)(cudaGraphExec_t, cudaStream_t),
                                  cudaGraphExec_t graph, cudaStream_t stream) {
    LaunchGate& gate = instance();
    if (gate.device_ == no_device) return launch(graph, stream);
    const std::unique_lock<std::shared_mutex> lock(gate.mutex_);
    try {
      if (gate.device_ != no_device && gate.is_on_frames_device()) gate.before_graph_();
    } catch (const std::exception& error) {
      gate.graph_failure_ = error.what();
    }
    return launch(graph, stream);
  }

  std::atomic<int> device_{no_device};
  std::atomic<bool> strayed_{false};
  std::shared_mutex mutex_;  ///< Also keeps other threads' calls out from between two markers.
  KernelNeeds needs_;
  std::function<void()> before_graph_;
  std::string graph_failure_;
  std::map<LaunchLabel, u32> numbers_;  ///< What the markers of each label carry.
};

}  // namespace dvrprof::detail
