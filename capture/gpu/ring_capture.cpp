// The capture in which instrumented kernels record into the device ring, as hooks do.
#include "capture/capture.hpp"
#include "capture/gpu/ring_streams.hpp"
#include "capture/process/adapter.hpp"
#include "capture/process/write_constant.hpp"
#include "dvrprof/record/cuda/capture.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace run {
namespace {

class RingCapture : public Capture {
 public:
  RingCapture(Images& images, const dvrprof::Options& options)
      : Capture(options, "instrumented"), images_(images) {
    frame.simulate_on_gpu = gpu_simulator;
    frame.move_to_host = [this] { recorder().move_to_host(); };
  }

  void open() override {
    instance = this;
    // The recorder sets the ring of each unit with hooks. Register all images as one such unit.
    static const HookedUnit unit([](const Ring& ring) { return instance->set_ring(ring); },
                                 nullptr);
    settings_ = {assumed_frame, extent_.zeroed(1), instrument::BlockSample::all()};
    recorder_.emplace(frame.trace, frame.options, instrument::largest_frame);
  }

  void set_textures(const std::vector<TextureLayout>& slots) override {
    recorder().set_textures(slots);
  }

  void set_frame_size(FrameSize size) override {
    settings_.frame = size;
    renew_constants();
  }

  /// The sample stays set after its launch, since that may be waiting for the host. The wait for
  /// the device fails only after a kernel's fault, which the program will see.
  void set_sample(instrument::BlockSample sample) override try {
    if (std::exchange(settings_.sample, sample) != sample) renew_constants();
  } catch (const dvrprof::Error&) {  // NOLINT(*-empty-catch)
  }

  /// Kernels get their probes at their first launch, so there may be new modules and new blocks.
  void prepare() override {
    recorder().decoder().add_fields(images_.table().fields());
    for (Substitute* own : images_.substitutes()) {
      if (own->is_armed) continue;
      if (!own->is_twin) return renew_constants();
      // A new twin has never run, so there is no need to wait for the device. That would be an
      // error while any stream is capturing a graph.
      check_cuda(write_constant(&own->settings, settings_), "turn the probes on");
      check_cuda(write_constant(&own->ring, ring_), "turn the probes on");
      own->is_armed = true;
    }
  }

  /// Launches as a pass that is named by Launch::number, so that finish() can identify the launch.
  cudaError_t launch(Launch& launch, cudaStream_t stream, const Call& call) override {
    set_sample(launch.sample);
    return LaunchGate::instance().pass({std::to_string(launch.number), 0}, stream, call);
  }

  /// Probes make stack frames larger. The compiler sizes the stack for that, except with recursion
  /// or indirect calls, so for those kernels the stack limit is raised here.
  void make_room_for(const instrument::KernelFacts& kernel) override {
    constexpr size_t for_recorder = 1024;
    size_t bytes = 0;
    if (!(kernel.recurses || kernel.calls_indirectly) ||
        cudaDeviceGetLimit(&bytes, cudaLimitStackSize) != cudaSuccess || bytes == stack_bytes_)
      return;
    if (cudaDeviceSetLimit(cudaLimitStackSize, 3 * bytes + for_recorder) != cudaSuccess)
      cudaGetLastError();
    cudaDeviceGetLimit(&stack_bytes_, cudaLimitStackSize);
  }

  Recording finish(const Code& code, std::deque<Launch>& launches) override {
    recorder().decoder().add_fields(images_.table().fields());
    trace_ = &recorder().finish(unmodelled_textures);
    Recording recording{*trace_, {}, {}, download(extent_.data(), 1)[0]};
    recording.take_decoded(recorder().decoder().results(), recorder().decoder().fields(), code);
    for (const auto& [number, info] : trace_->launches)
      recording.launches[number] = &launches.at(std::stoul(info.name));
    return recording;
  }

  /// A stream that has overflowed begins in the ring, and goes on in host memory.
  StoreLog stores(const StoreFilter& filter) override {
    StoreLog log = ring_stores(trace_->device, filter);
    add_host_stores(trace_->host, filter, frame.options.threads, log);
    return log;
  }

  void bind_pixels(const std::map<u32, const Launch*>& launches,
                   const FirstPixel& first_pixel) override {
    trace_->host.remove_streams([&](WarpKey key) { return !launches.contains(key.launch()); });
    std::vector<RingStream> streams = list_streams(trace_->device);
    std::set<u64> in_ring;
    for (RingStream& stream : streams) {
      const WarpKey key{stream.key};
      in_ring.insert(stream.key);
      stream.is_dropped = !launches.contains(key.launch());
      for (u32 lane = 0; !stream.is_dropped && lane < warp_size; ++lane)
        stream.pixels[lane] = first_pixel(key, lane).value_or(cleared_pixel);
    }
    edit_streams(trace_->device, streams);
    for (const auto& stream : trace_->host.streams()) {
      if (!in_ring.contains(stream.first))
        bind_on_host(trace_->host, WarpKey{stream.first}, first_pixel);
    }
  }

 private:
  CudaCapture& recorder() { return recorder_.value(); }  // NOLINT(*-unchecked-optional-access)

  cudaError_t set_ring(const Ring& ring) {
    ring_ = ring;
    for (Substitute* substitute : images_.substitutes()) {
      Substitute& own = *substitute;
      own.is_armed = true;
      const auto write = [&](const auto& shadow, const char* name, const auto& value) {
        return own.is_twin
                   ? cudaMemcpyToSymbol(static_cast<const void*>(&shadow), &value, sizeof value)
                   : adapter::write_to_replacement(own, &shadow, name, &value, sizeof value);
      };
      cudaError_t status = write(own.settings, instrument::settings_symbol, settings_);
      if (status == cudaSuccess) status = write(own.ring, own.code.ring_symbol.c_str(), ring);
      if (status != cudaSuccess) return status;
    }
    return cudaSuccess;
  }

  void renew_constants() {
    const char* const doing = "turn the probes on";
    check_cuda(cudaDeviceSynchronize(), doing);
    check_cuda(set_ring(Ring(ring_)), doing);
    check_cuda(cudaDeviceSynchronize(), doing);
  }

  static inline RingCapture* instance = nullptr;
  static inline size_t stack_bytes_ = 0;  ///< The stack limit that make_room_for() last left.

  Images& images_;
  std::optional<CudaCapture> recorder_;
  Trace* trace_ = nullptr;
  Ring ring_{};
  instrument::ProbeSettings settings_{};
  DeviceArray<FrameSize> extent_;
};

}  // namespace

std::unique_ptr<Capture> make_ring_capture(Images& images, const dvrprof::Options& options) {
  return std::make_unique<RingCapture>(images, options);
}

}  // namespace run
