// Records a warp in the emulator. Each probe's operands are gathered as rows of one value per lane,
// and decoded into trace records straight away.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "capture/capture.hpp"
#include "capture/emulator/warp_waits.hpp"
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

/// The texture table and the frame size that were current when a launch began.
struct LaunchView {
  std::vector<TextureLayout> textures;
  FrameSize frame;
};

class WarpRecorder : public emulator::WarpObserver {
 public:
  /// `waits` is null unless the kernel sleeps.
  WarpRecorder(EmulatedFrame& frame, const LaunchView& view, WarpKey key, LaunchWaits* waits);
  WarpRecorder(const WarpRecorder&) = delete;
  WarpRecorder& operator=(const WarpRecorder&) = delete;
  ~WarpRecorder() override;

  bool probe(ptx::u64 number, u32 lanes, const emulator::ProbeOperand* operands) override;
  void sleep(u32 nanoseconds) override {
    if (waits_) waits_->sleep(nanoseconds);
  }
  double clock() const override { return waits_ ? waits_->clock() : 0; }

  /// Passes the warp's records, marked size and notices to the frame. Hold the frame's mutex.
  void flush();

 private:
  /// A lane's pixel or tile binding, from a pixel marker's Marker::PixelForm and its two values.
  u64 binding_of(u32 form, u64 first, u64 second);

  EmulatedFrame& frame_;
  const LaunchView& view_;
  StreamWriter out_;
  std::optional<WarpWaits> waits_;
  FrameSize marked_{};
  u32 notices_ = 0;
};

}  // namespace run
