// The capture that runs the kernels in the emulator, and records their probes on the host.
#include <dlfcn.h>

#include "capture/emulator/warp_recorder.hpp"
#include "capture/progress.hpp"
#include "dvrprof/record/notices.hpp"

namespace run {
namespace {

/// Advances the progress of its launch when the warp ends.
class CountedWarp : public WarpRecorder {
 public:
  CountedWarp(EmulatedFrame& frame, const LaunchView& view, WarpKey key, LaunchWaits* waits,
              std::shared_ptr<CountedActivity> progress)
      : WarpRecorder(frame, view, key, waits), progress_(std::move(progress)) {}
  ~CountedWarp() override { progress_->finish_step(); }

 private:
  std::shared_ptr<CountedActivity> progress_;
};

/// A warp outside the launch's sample.
class SkippedWarp : public emulator::WarpObserver {
 public:
  explicit SkippedWarp(std::shared_ptr<CountedActivity> progress)
      : progress_(std::move(progress)) {}
  ~SkippedWarp() override { progress_->finish_step(); }

  bool probe(ptx::u64 /*number*/, u32 /*lanes*/,
             const emulator::ProbeOperand* /*operands*/) override {
    return false;
  }

 private:
  std::shared_ptr<CountedActivity> progress_;
};

class LaunchRecorder : public emulator::LaunchObserver {
 public:
  LaunchRecorder(EmulatedFrame& frame, std::shared_ptr<const LaunchView> view, u32 number,
                 const Launch& launch, LaunchWaits* waits)
      : frame_(frame),
        waits_(waits),
        view_(std::move(view)),
        sample_(launch.sample),
        number_(number),
        warps_(launch.warps_per_block()),
        progress_(std::make_shared<CountedActivity>("emulating " + launch.info.name,
                                                    volume(launch.grid) * warps_)) {}

  bool has_clocks() const override { return waits_ != nullptr; }

  std::unique_ptr<emulator::WarpObserver> begin_warp(ptx::u64 block, u32 warp) override {
    if (!sample_.records(static_cast<u32>(block))) return std::make_unique<SkippedWarp>(progress_);
    return std::make_unique<CountedWarp>(
        frame_, *view_, WarpKey::make(number_, static_cast<u32>(block), warps_, warp), waits_,
        progress_);
  }

 private:
  EmulatedFrame& frame_;
  LaunchWaits* waits_;
  std::shared_ptr<const LaunchView> view_;
  instrument::BlockSample sample_;
  u32 number_, warps_;
  std::shared_ptr<CountedActivity> progress_;
};

class EmulatorCapture : public Capture, emulator::Observer {
 public:
  EmulatorCapture(Images& images, const dvrprof::Options& options)
      : Capture(options, "emulator"), images_(images), frame_(frame.trace) {
    attach(this);
  }
  EmulatorCapture(const EmulatorCapture&) = delete;
  /// The device must be idle.
  // NOLINTNEXTLINE(*-exception-escape): it has attached once
  ~EmulatorCapture() override { attach(outer_); }

  void open() override {}
  void set_textures(const std::vector<TextureLayout>& slots) override {
    change_view({slots, view_->frame});
  }
  void set_frame_size(FrameSize size) override { change_view({view_->textures, size}); }

  cudaError_t launch(Launch& launch, cudaStream_t /*stream*/, const Call& call) override {
    // A sample lacks the blocks that the others wait for.
    if (launch.facts->sleeps && launch.sample.takes_all()) {
      const Code& code = images_.probed_code();
      const std::lock_guard lock(frame_.mutex);
      waits_.try_emplace(&launch, code, volume(launch.grid));
    }
    launching = &launch;
    const cudaError_t status = call();
    launching = nullptr;
    return status;
  }

  Recording finish(const Code& code, std::deque<Launch>& launches) override {
    const std::lock_guard lock(frame_.mutex);
    for (WarpRecorder* warp : frame_.running) warp->flush();
    for (Launch& launch : launches) {
      if (waits_.contains(&launch)) launch.info.waits = waits_.at(&launch).by_block();
    }
    Trace& trace = frame_.trace;
    add_notices(trace, frame_.notices);
    if (frame_.decoded->has_unknown_texture != 0) trace.note_missing_work(unmodelled_textures);
    Recording recording{trace, launches_, {}, frame_.marked};
    recording.take_decoded(*frame_.decoded, images_.table().fields(), code);
    return recording;
  }

  void bind_pixels(const std::map<u32, const Launch*>& launches,
                   const FirstPixel& first_pixel) override {
    HostTrace& host = frame_.trace.host;
    host.remove_streams([&](WarpKey key) { return !launches.contains(key.launch()); });
    for (const auto& stream : host.streams())
      bind_on_host(host, WarpKey{stream.first}, first_pixel);
  }

 private:
  static void attach(emulator::Observer* observer) {
    const auto function = reinterpret_cast<decltype(&dvrprof_emulator_attach)>(
        dlsym(RTLD_DEFAULT, "dvrprof_emulator_attach"));
    if (function == nullptr)
      throw std::runtime_error(
          "the emulator is not loaded; the program must leave LD_PRELOAD as it is");
    function(attached = observer);
  }

  const std::vector<emulator::ProbedUnit>& with_probes(const void* stub) override {
    return images_.with_probes(stub);
  }
  u32 registers(const void* stub, u32 architecture) override {
    return images_.bare_registers(stub, architecture);
  }

  void* label_launch() override { return launching; }

  std::shared_ptr<emulator::LaunchObserver> begin_launch(void* label) override {
    auto* const launch = static_cast<Launch*>(label);
    if (launch == nullptr) return nullptr;
    const std::lock_guard lock(frame_.mutex);
    const auto number = static_cast<u32>(launches_.size());
    launches_[number] = launch;
    return std::make_shared<LaunchRecorder>(frame_, view_, number, *launch,
                                            waits_.contains(launch) ? &waits_.at(launch) : nullptr);
  }

  /// Waits for the device first, since queued launches must see the old textures and frame size.
  void change_view(LaunchView view) {
    cudaDeviceSynchronize();
    const std::lock_guard lock(frame_.mutex);
    view_ = std::make_shared<LaunchView>(std::move(view));
  }

  static inline thread_local Launch* launching = nullptr;
  static inline emulator::Observer* attached = nullptr;

  emulator::Observer* outer_ = attached;  ///< `dvrprof try` has a capture for each run.
  Images& images_;
  EmulatedFrame frame_;
  std::shared_ptr<const LaunchView> view_ =
      std::make_shared<LaunchView>(LaunchView{make_texture_table({}), assumed_frame});
  std::map<u32, const Launch*> launches_;
  std::map<const Launch*, LaunchWaits> waits_;
};

}  // namespace

std::unique_ptr<Capture> make_emulator_capture(Images& images, const dvrprof::Options& options) {
  return std::make_unique<EmulatorCapture>(images, options);
}

void halt_emulator() {
  reinterpret_cast<decltype(&dvrprof_emulator_halt)>(
      dlsym(RTLD_DEFAULT, "dvrprof_emulator_halt"))();
}

}  // namespace run
