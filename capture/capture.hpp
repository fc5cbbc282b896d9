// The interface of the two captures: one records on a GPU, and the other in the emulator.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "capture/image/store_log.hpp"
#include "capture/images.hpp"
#include "capture/instrument/block_sample.hpp"
#include "capture/launch_times.hpp"
#include "capture/pixel_layout.hpp"
#include "dvrprof/decode/decode.hpp"
#include "dvrprof/session/captured_frame.hpp"

namespace run {

/// One recorded run of a kernel.
struct Launch {
  u32 number = 0;    ///< This launch's index in the process's list of launches.
  u64 position = 0;  ///< See FrameRange.
  Kernel kernel{};
  const instrument::KernelFacts* facts = nullptr;
  Triple grid{}, block{};
  LaunchInfo info;
  std::vector<std::vector<u8>> arguments;
  instrument::BlockSample sample = instrument::BlockSample::all();
  // From running it several times beforehand.
  std::optional<LaunchTimes> times;
  TryOutcome tried;
  std::string why_not_repeated;

  u32 warps_per_block() const { return static_cast<u32>(divide_up(volume(block), warp_size)); }
  /// Its arguments as words of 32 bits, among which the image's width and height may be.
  std::vector<u32> argument_words() const {
    std::vector<u32> words;
    for (const std::vector<u8>& argument : arguments) {
      for (size_t at = 0; at + 4 <= argument.size(); at += 4)
        words.push_back(ptx::load_as<u32>(&argument[at]));
    }
    return words;
  }
  bool is_planar() const { return grid[1] > 1 || block[1] > 1; }
  /// Whether it has a thread for each pixel, and at most one row and one column of blocks more.
  bool covers(FrameSize frame) const {
    if (!is_planar())
      return volume(grid) == divide_up(u64{frame.width} * frame.height, volume(block));
    return grid[0] - divide_up(frame.width, block[0]) <= 1 &&
           grid[1] - divide_up(frame.height, block[1]) <= 1;
  }
};

/// A finished recording. So far, only the lanes that ran a pixel marker have pixels.
struct Recording {
  Trace& trace;
  std::map<u32, const Launch*> launches;  ///< The key is WarpKey::launch().
  std::vector<u64> divergent;  ///< For each block of code: the times that its branch diverged.
  FrameSize marked;            ///< The smallest frame that holds all pixels that markers named.
  u32 constant_bytes = 0;      ///< In the lines that DecodeResults::constant_lines marks.

  /// Leaves out the launches whose position is outside the range.
  void keep_launches(u64 first, u64 last) {
    std::erase_if(launches, [&](const auto& launch) {
      return launch.second->position < first || launch.second->position > last;
    });
  }

  /// Fills in the trace's sites, and `divergent`, from what decoding the probes' fields has found.
  template <class Fields>
  void take_decoded(const DecodeResults& decoded, const Fields& fields, const Code& code) {
    trace.sites.assign(max_sites + 1, {});
    for (u32 id = 1; id <= max_sites; ++id) {
      if (decoded.site_locations[id] == 0) continue;
      trace.sites[id] = code.locations.at(decoded.site_locations[id] - 1);
      decoded.describe(id, trace.sites[id].traits);
    }
    for (const u32 is_read : decoded.constant_lines)
      constant_bytes += is_read * constant_line_bytes;
    divergent.resize(code.blocks.size());
    for (const EntryField& field : fields) {
      if (field.role == EntryField::block) divergent.at(field.code_block) += field.divergent;
    }
  }
};

constexpr const char* unmodelled_textures =
    "accesses to a texture or surface are left out, since its format is not modelled or it was not "
    "made by cudaCreateTextureObject or cudaCreateSurfaceObject";

/// The frame size that turns a marker's pixel index into x and y, until the real size is given.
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
  /// A change may wait for the device. launch() makes it if needed, so call this only to be early.
  virtual void set_sample(instrument::BlockSample /*sample*/) {}
  /// Call it before each launch that is recorded, to turn on any new probes.
  virtual void prepare() {}

  /// Records the launch that call() makes, and returns its status.
  virtual cudaError_t launch(Launch& launch, cudaStream_t stream, const Call& call) = 0;
  /// Makes the device stack large enough for a kernel with probes. Call it before each launch of
  /// such a kernel, recorded or not.
  virtual void make_room_for(const instrument::KernelFacts& /*kernel*/) {}

  /// `launches` is indexed by Launch::number.
  virtual Recording finish(const Code& code, std::deque<Launch>& launches) = 0;
  // These follow finish().
  virtual StoreLog stores(const StoreFilter& filter) {
    StoreLog log;
    add_host_stores(frame.trace.host, filter, frame.options.threads, log);
    return log;
  }
  /// Drops the streams of all other launches too.
  virtual void bind_pixels(const std::map<u32, const Launch*>& launches,
                           const FirstPixel& first_pixel) = 0;

  /// The capture records into this frame's trace. send_outcome() fills in the rest.
  CapturedFrame frame;
};

std::unique_ptr<Capture> make_emulator_capture(Images& images, const dvrprof::Options& options);
std::unique_ptr<Capture> make_ring_capture(Images& images, const dvrprof::Options& options);

/// Stops the emulator for good, wherever its warps are.
void halt_emulator();

}  // namespace run
