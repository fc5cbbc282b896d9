// One frame, from its options to its report.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/report/assemble.hpp"
#include "dvrprof/session/settings.hpp"
#include "dvrprof/session/warm_l2.hpp"
#include "dvrprof/simulate/host/simulator.hpp"
#include "dvrprof/trace/file_writer.hpp"

#if DVRPROF_DETAIL_CUDA
#include "dvrprof/record/cuda/capture.hpp"
#else
#include "dvrprof/record/host/capture.hpp"
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

class Frame {
 public:
  Frame(u32 width, u32 height, std::size_t tags, const Options& options)
      : width_(width),
        height_(height),
        options_(
            with_room_for_maps(with_writable_trace(settle_options(options)), width, height, tags)),
        gpu_(choose_gpu(options_)),
        on_gpu_(simulates_on_gpu(options_)),
        capture_(options_, choose_sample(options_, gpu_.sms, width, height), {width, height}) {
#if !DVRPROF_DETAIL_CUDA
    capture_.set_residency([this](u32 warps, KernelNeeds needs) {
      return gpu_.sms *
             occupancy(gpu_, warps, needs.registers_per_thread, needs.shared_bytes).blocks_per_sm;
    });
#endif
  }

  void check_fits(std::size_t tags) const { check_maps_fit(width_, height_, tags); }

  void set_textures(const std::vector<TextureLayout>& slots) { capture_.set_textures(slots); }

  ReportData finish(const std::vector<Tag>& tags, WarmL2& warm) {
    Replay replay{capture_.finish(), tags, gpu_, options_, width_, height_};
    const L2Contents lines = warm.take(replay);
    if (options_.warm_l2) replay.warm_l2 = &lines;
    if (!on_gpu_) capture_.move_to_host();
    Counters counters = on_gpu_ ? gpu_simulator(replay) : simulate_on_host(replay);
    warm.keep(replay, std::move(counters.l2));
    ReportData report =
        assemble_report(replay, std::move(counters), Capture::backend, on_gpu_ ? "cuda" : "cpu");
    if (options_.trace_path.empty()) return report;
    try {
      if (on_gpu_) capture_.move_to_host();
      write_trace_file(options_.trace_path, replay.trace, options_,
                       {width_, height_, Capture::backend, tags, gpu_to_json(gpu_)});
    } catch (const std::exception& error) {
      report.warnings.push_back(std::string("the trace was not saved: ") + error.what());
    }
    return report;
  }

 private:
#if DVRPROF_DETAIL_CUDA
  using Capture = CudaCapture;
  static Gpu default_gpu() {
    cudaDeviceProp device{};
    check_cuda(cudaGetDeviceProperties(&device, current_device()), "query the GPU");
    return make_gpu(device.name, std::to_string(device.major) + '.' + std::to_string(device.minor),
                    static_cast<u32>(device.multiProcessorCount),
                    static_cast<u64>(device.l2CacheSize));
  }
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

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
