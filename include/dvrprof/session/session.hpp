// The process's tags and its open frame.
#pragma once

#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "dvrprof/report/assemble.hpp"
#include "dvrprof/session/save_trace.hpp"
#include "dvrprof/session/settings.hpp"
#include "dvrprof/session/tags.hpp"
#include "dvrprof/simulate/cpu_simulator.hpp"

#if DVRPROF_DETAIL_CUDA
#include "dvrprof/record/cuda_capture.hpp"
#else
#include "dvrprof/record/cpu_capture.hpp"
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

/// Set by any .cu file that includes dvrprof.hpp, so that no other file has to compile CUB.
DVRPROF_DETAIL_SHARED inline Counters (*gpu_simulator)(const Replay&) = nullptr;

class Frame {
 public:
  Frame(u32 width, u32 height, std::size_t tags, const Options& options)
      : width_(width),
        height_(height),
        options_(
            with_room_for_maps(with_writable_trace(settle_options(options)), width, height, tags)),
        gpu_(choose_gpu(options_)),
        on_gpu_(simulates_on_gpu(options_)),
        capture_(options_, choose_sample(options_, gpu_.sms, width, height)) {}

  void check_fits(std::size_t tags) const { check_maps_fit(width_, height_, tags); }

  Report finish(const std::vector<Tag>& tags) {
#if DVRPROF_DETAIL_CUDA
    const DeviceScope device = capture_.select_device();
#endif
    const Replay replay{capture_.finish(), tags, gpu_, options_, width_, height_};
    if (!on_gpu_) capture_.move_to_host();
    Report report =
        assemble_report(replay, on_gpu_ ? gpu_simulator(replay) : simulate_on_cpu(replay),
                        Capture::backend, on_gpu_ ? "cuda" : "cpu");
    if (options_.trace_path.empty()) return report;
    try {
      if (on_gpu_) capture_.move_to_host();
      save_trace(replay, Capture::backend, options_.trace_path);
    } catch (const std::exception& error) {
      report.warnings.push_back(std::string("the trace was not saved: ") + error.what());
    }
    return report;
  }

 private:
#if DVRPROF_DETAIL_CUDA
  using Capture = CudaCapture;
  static Gpu default_gpu() { return CudaCapture::gpu_in_use(); }
#else
  using Capture = CpuCapture;
  static Gpu default_gpu() { return find_gpu(default_gpu_name); }
#endif

  /// Refuses a bad path before the frame, when that costs nothing.
  static Options with_writable_trace(Options options) {
    if (!options.trace_path.empty()) const OutputFile trial(options.trace_path);
    return options;
  }

  static Gpu choose_gpu(const Options& options) {
    Gpu gpu = options.gpu.empty() ? default_gpu() : find_gpu(options.gpu);
    // Blocks of one warp need the most shared memory. Refuse now what report() would.
    occupancy(gpu, 1, options.registers_per_thread, options.shared_bytes);
    return gpu;
  }

  static bool simulates_on_gpu(const Options& options) {
    if (options.simulator == Simulator::cuda && gpu_simulator == nullptr) {
      throw Error(
          "dvrprof: the program has no GPU simulator; link dvrprof::dvrprof and include "
          "<dvrprof/dvrprof.hpp> in one .cu file, or leave Options::simulator automatic");
    }
    return options.simulator != Simulator::cpu && gpu_simulator != nullptr;
  }

  u32 width_, height_;
  Options options_;
  Gpu gpu_;
  bool on_gpu_;
  Capture capture_;
};

class DVRPROF_DETAIL_SHARED Session {
 public:
  /// Never destroyed, so that static objects may untag their buffers.
  static Session& instance() {
    static auto* const session = new Session;
    return *session;
  }

  void tag(const Tag& tag) {
    const std::lock_guard<std::mutex> lock(mutex_);
    tags_.set(tag);
  }

  void untag(const std::string& name) {
    const std::lock_guard<std::mutex> lock(mutex_);
    tags_.erase(name);
  }

  void begin_frame(long long width, long long height, const Options& options) try {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (frame_) {
      throw Error(
          "dvrprof: begin_frame was called while a frame is open; call dvrprof::report() first");
    }
    check_frame_size(width, height);
    check_maps_fit(static_cast<u32>(width), static_cast<u32>(height), tags_.all().size());
    frame_ = std::make_unique<Frame>(static_cast<u32>(width), static_cast<u32>(height),
                                     tags_.all().size(), options);
    // Registered after CUDA has started, so a frame that is left open closes before CUDA does.
    [[maybe_unused]] static const int closes_at_exit =
        std::atexit([] { instance().frame_.reset(); });
  } catch (const std::bad_alloc&) {
    throw Error("dvrprof: the host ran out of memory before the frame could begin");
  }

  Report report() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!frame_) {
      throw Error(
          "dvrprof: report() was called with no open frame; call dvrprof::begin_frame(width, "
          "height) before the launches, once for each report");
    }
    frame_->check_fits(tags_.all().size());
    // From here on the frame ends whatever happens, so that the next one can begin.
    const std::unique_ptr<Frame> frame = std::move(frame_);
    try {
      return frame->finish(tags_.all());
    } catch (const std::bad_alloc&) {
      throw Error(
          "dvrprof: the host ran out of memory for the report; lower the frame size, "
          "Options::memory_bytes or Options::window_requests");
    }
  }

 private:
  std::mutex mutex_;
  TagTable tags_;
  std::unique_ptr<Frame> frame_;
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
