// One frame, from its options to its report.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/detail/run_link.hpp"
#include "dvrprof/report/assemble.hpp"
#include "dvrprof/session/current_gpu.hpp"
#include "dvrprof/session/save_trace.hpp"
#include "dvrprof/session/settings.hpp"
#include "dvrprof/session/source_digests.hpp"
#include "dvrprof/session/warm_l2.hpp"
#include "dvrprof/simulate/host/simulator.hpp"

#if DVRPROF_DETAIL_CUDA
#include "dvrprof/record/cuda/capture.hpp"
#else
#include "dvrprof/record/host/capture.hpp"
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

/// The CPU back end launches no kernel that `dvrprof run` could see.
inline const RunLink* observing_run() { return DVRPROF_DETAIL_CUDA ? run_link() : nullptr; }

class Frame {
 public:
  Frame(u32 width, u32 height, std::size_t tags, const Options& options)
      : width_(width),
        height_(height),
        options_(
            with_room_for_maps(with_writable_paths(settle_options(options)), width, height, tags)),
        gpu_(choose_gpu(options_)),
        on_gpu_(simulates_on_gpu(options_)) {
    const Sample sample = choose_sample(options_, gpu_.sms, width, height);
    if (const RunLink* run = observing_run()) {
      run->set_frame_size(width, height);
      return;
    }
    capture_ = std::make_unique<Capture>(options_, sample, FrameSize{width, height});
#if !DVRPROF_DETAIL_CUDA
    capture_->set_residency([this](u32 warps, KernelNeeds needs) {
      return gpu_.sms *
             occupancy(gpu_, warps, needs.registers_per_thread, needs.shared_bytes).blocks_per_sm;
    });
#endif
  }

  void check_fits(std::size_t tags) const { check_maps_fit(width_, height_, tags); }

  void set_textures(const std::vector<TextureLayout>& slots) {
    if (capture_) capture_->set_textures(slots);
  }

  ReportData finish(const std::vector<Tag>& tags, WarmL2& warm) {
    if (!capture_) return report_of_nothing(tags);
    Replay replay{capture_->finish(), tags, gpu_, options_, width_, height_};
    const L2Contents lines = warm.take(replay);
    if (options_.warm_l2) replay.warm_l2 = &lines;
    if (!on_gpu_) capture_->move_to_host();
    Counters counters = on_gpu_ ? gpu_simulator(replay) : simulate_on_host(replay);
    warm.keep(replay, std::move(counters.l2));
    ReportData report =
        assemble_report(replay, std::move(counters), Capture::backend, on_gpu_ ? "cuda" : "cpu");
    report.sources = digest_sources(report);
    if (!options_.trace_path.empty()) {
      save_trace(options_.trace_path, replay, report, [&] {
        if (on_gpu_) capture_->move_to_host();
      });
    }
    return report;
  }

 private:
#if DVRPROF_DETAIL_CUDA
  using Capture = CudaCapture;
#else
  using Capture = CpuCapture;
#endif

  /// The program may go on to use its report, so that has every tag.
  ReportData report_of_nothing(const std::vector<Tag>& tags) const {
    Trace trace(options_);
    trace.sites.resize(1);
    const Replay replay{trace, tags, gpu_, options_, width_, height_};
    ReportData report = assemble_report(replay, simulate_on_host(replay), Capture::backend, "cpu");
    report.complete = false;
    report.is_placeholder = true;
    report.warnings = {
        "the hooks were off, since dvrprof run recorded this frame; its report has the counts, and "
        "its --save-trace saves the trace"};
    return report;
  }

  /// Refuses a bad path before the frame, when that costs nothing.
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
  std::unique_ptr<Capture> capture_;  ///< Null under `dvrprof run`, which records in its place.
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
