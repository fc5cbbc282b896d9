// Records a warp in the emulator: gathers the rows of each probe, and decodes them at once.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "capture/capture.hpp"
#include "dvrprof/decode/host_warp.hpp"
#include "dvrprof/trace/stream_io.hpp"
#include "emulator/observer.hpp"

namespace run {

class WarpRecorder;

/// What all warps of a frame share. `mutex` guards all but `decoded` and the trace's host part.
struct EmulatedFrame {
  explicit EmulatedFrame(Trace& into) : trace(into) {}

  Trace& trace;
  std::mutex mutex;
  std::unique_ptr<DecodeResults> decoded = std::make_unique<DecodeResults>();
  std::map<u64, u32> tile_ids;  ///< By Tile::key.
  FrameSize marked{};
  u32 notices = 0;
  std::set<WarpRecorder*> running;
};

/// What a launch's warps go by.
struct LaunchView {
  std::vector<TextureLayout> textures;
  FrameSize frame;
};

class WarpRecorder : public emulator::WarpObserver {
 public:
  WarpRecorder(EmulatedFrame& frame, const LaunchView& view, WarpKey key);
  WarpRecorder(const WarpRecorder&) = delete;
  WarpRecorder& operator=(const WarpRecorder&) = delete;
  ~WarpRecorder() override;

  void probe(ptx::u64 number, u32 lanes, const emulator::ProbeOperand* operands) override;

  /// Hands over all that it holds. The frame's mutex must be held.
  void flush();

 private:
  /// The row for a marker of Kind::pixel, from its Marker::PixelForm and its two values.
  u64 binding_of(u32 form, u64 first, u64 second);

  EmulatedFrame& frame_;
  const LaunchView& view_;
  StreamWriter out_;
  FrameSize marked_{};
  u32 notices_ = 0;
};

}  // namespace run
