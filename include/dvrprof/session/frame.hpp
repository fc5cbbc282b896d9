// Records one frame with hooks, from its options to its report.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/detail/run_link.hpp"
#include "dvrprof/session/analyse.hpp"
#include "dvrprof/session/current_gpu.hpp"
#include "dvrprof/session/trace_writer.hpp"

#if DVRPROF_DETAIL_CUDA
#include "dvrprof/record/cuda/capture.hpp"
#else
#include "dvrprof/record/host/capture.hpp"
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

/// The link to `dvrprof run` if it is recording. Null on the CPU back end, which it cannot observe.
inline const RunLink* observing_run() { return DVRPROF_DETAIL_CUDA ? run_link() : nullptr; }

/// The frame between begin_frame and report(), which the hooks record.
class OpenFrame {
 public:
  OpenFrame(u32 width, u32 height, std::size_t tags, const Options& options)
      : frame_(
            with_room_for_maps(with_writable_paths(settle_options(options)), width, height, tags)) {
    frame_.gpu = choose_gpu(frame_.options);
    frame_.width = width;
    frame_.height = height;
    frame_.backend = Capture::backend;
    frame_.coverage.needs_hooks = true;
    frame_.ran_in_this_process = true;
    const bool on_gpu = simulates_on_gpu(frame_.options);
    const Sample sample = choose_sample(frame_.options, frame_.gpu.sms, width, height);
    if (const RunLink* run = observing_run()) {
      run->set_frame_size(width, height);
      return;
    }
    frame_.trace.sample = sample;
    if (on_gpu) frame_.simulate_on_gpu = gpu_simulator;
    capture_ = std::make_unique<Capture>(frame_.trace, frame_.options, FrameSize{width, height});
#if DVRPROF_DETAIL_CUDA
    frame_.move_to_host = [this] { capture_->move_to_host(); };
#else
    capture_->set_residency([&gpu = frame_.gpu](u32 warps, KernelNeeds needs) {
      return gpu.sms *
             occupancy(gpu, warps, needs.registers_per_thread, needs.shared_bytes).blocks_per_sm;
    });
#endif
  }

  void set_textures(const std::vector<TextureLayout>& slots) {
    if (capture_) capture_->set_textures(slots);
  }

  void note_missing_work(std::string warning) {
    frame_.trace.note_missing_work(std::move(warning));
  }

  /// Ends the recording. `warnings` go into the trace, so that a replay repeats them.
  Report finish(std::vector<Tag> tags, const std::vector<std::string>& warnings, WarmL2& warm_l2) {
    if (capture_) {
      capture_->finish();
    } else {
      note_missing_work(
          "the hooks were off, since dvrprof run recorded this frame; its report has the counts, "
          "and its --save-trace saves the trace");
    }
    for (const std::string& warning : warnings) frame_.trace.warnings.push_back(warning);
    frame_.tags = std::move(tags);
    Report report = analyse(frame_, &warm_l2);
    report.is_placeholder = !capture_;
    const std::string& path = frame_.options.trace_path;
    if (capture_ && !path.empty()) save_trace(path, frame_, report);
    return report;
  }

 private:
#if DVRPROF_DETAIL_CUDA
  using Capture = CudaCapture;
#else
  using Capture = CpuCapture;
#endif

  /// Throws for a path that cannot be written, before any time is spent on the frame.
  static Options with_writable_paths(Options options) {
    if (!options.trace_path.empty()) const OutputFile trial(options.trace_path);
    try {
      if (!options.spill_directory.empty()) SpillFile(options.spill_directory, 0).claim(0);
    } catch (const Error& error) {
      throw Error(std::string("dvrprof: ") + error.what());
    }
    return options;
  }

  static Gpu choose_gpu(const Options& options) {
    Gpu gpu = options.gpu.empty() ? default_gpu() : find_gpu(options.gpu);
    // Throws before the frame runs if not even a block of one warp fits on an SM.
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

  CapturedFrame frame_;
  std::unique_ptr<Capture> capture_;  ///< Null under `dvrprof run`, which records in its place.
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
