// What the two captures have in common.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "capture/images.hpp"
#include "capture/pixel_layout.hpp"
#include "dvrprof/decode/decode.hpp"
#include "dvrprof/session/captured_frame.hpp"

namespace run {

/// One call that launches a kernel. In a graph it may run many times.
class Launch {
 public:
  u32 number = 0;  ///< Counts these objects.
  Kernel kernel{};
  const instrument::KernelFacts* facts = nullptr;
  Triple grid{}, block{};
  LaunchInfo info;
  std::vector<std::vector<u8>> arguments;

  /// While the frame is open, each run is announced, and then taken by the capture in that order.
  void announce_run(bool is_recorded) {
    const std::lock_guard lock(mutex_);
    runs_.push_back(is_recorded);
  }
  void withdraw_run() {
    const std::lock_guard lock(mutex_);
    runs_.pop_back();
  }
  /// Returns whether it is recorded.
  bool take_run() {
    const std::lock_guard lock(mutex_);
    const bool is_recorded = !runs_.empty() && runs_.front();
    if (!runs_.empty()) runs_.pop_front();
    return is_recorded;
  }

 private:
  std::mutex mutex_;
  std::deque<bool> runs_;
};

/// A finished recording. Its lanes have no pixels yet, but for those that markers gave.
struct Recording {
  Trace& trace;
  std::map<u32, const Launch*> launches;  ///< The key is WarpKey::launch().
  std::vector<u64> divergent;  ///< For each block of code: the times that its branch diverged.
  FrameSize marked;            ///< Holds the pixels that markers named.

  /// Fills in the trace's sites, and `divergent`, from what decoding the probes' fields has found.
  template <class Fields>
  void take_decoded(const DecodeResults& decoded, const Fields& fields, const Code& code) {
    trace.sites.assign(max_sites + 1, {});
    for (u32 id = 1; id <= max_sites; ++id) {
      if (decoded.site_locations[id] == 0) continue;
      trace.sites[id] = code.locations.at(decoded.site_locations[id] - 1);
      trace.sites[id].traits.is_trilinear = decoded.is_trilinear[id] != 0;
    }
    divergent.resize(code.blocks.size());
    for (const EntryField& field : fields) {
      if (field.role == EntryField::block) divergent.at(field.code_block) += field.divergent;
    }
  }
};

constexpr const char* unmodelled_textures =
    "fetches from mipmapped, layered and cubemap textures are left out, as are those from a "
    "texture that was not made by cudaCreateTextureObject";

/// Until a program says otherwise, a marker's index is taken for one in rows of this width.
constexpr FrameSize assumed_frame = {1024, 1 << 16};

class Capture {
 public:
  using Call = std::function<cudaError_t()>;

  Capture(const dvrprof::Options& options, const char* backend) : frame(options) {
    frame.backend = backend;
    frame.ran_in_this_process = true;
  }
  virtual ~Capture() = default;

  /// Starts to record. The device is idle.
  virtual void open() = 0;
  // These apply to the launches that follow.
  virtual void set_textures(const std::vector<TextureLayout>& slots) = 0;
  virtual void set_frame_size(FrameSize size) = 0;
  /// Comes before each call that starts recorded work.
  virtual void prepare() {}

  /// Each returns what call() does. The stream may be capturing a graph, and the frame not yet
  /// open.
  virtual cudaError_t launch(Launch& launch, cudaStream_t stream, const Call& call) = 0;
  virtual cudaError_t launch_graph(const Call& call) { return call(); }
  /// Comes before any launch of a kernel with probes, recorded or not.
  virtual void make_room_for(const instrument::KernelFacts& /*kernel*/) {}

  /// `launches` is indexed by Launch::number.
  virtual Recording finish(const Code& code, std::deque<Launch>& launches) = 0;
  virtual void bind_pixels(const FirstPixel& first_pixel) = 0;

  /// The capture records into this frame's trace. send_outcome() fills in the rest.
  CapturedFrame frame;
};

std::unique_ptr<Capture> make_emulator_capture(Images& images, const dvrprof::Options& options);
std::unique_ptr<Capture> make_ring_capture(Images& images, const dvrprof::Options& options);

/// Stops the emulator for good, wherever its warps are.
void halt_emulator();

}  // namespace run
