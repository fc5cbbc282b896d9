// Turns the probes of a warp in the emulator into records, as capture/instrument/probes.cu does on
// a GPU.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <set>

#include "capture/capture.hpp"
#include "dvrprof/decode/coalesce.hpp"
#include "dvrprof/trace/stream_io.hpp"
#include "emulator/observer.hpp"

namespace run {

class WarpRecorder;

/// What all warps of a frame share. `mutex` guards all but the trace's host part.
struct EmulatedFrame {
  explicit EmulatedFrame(Trace& into) : trace(into) {}

  Trace& trace;
  std::mutex mutex;
  std::vector<u32> site_locations = {0};  ///< By site id.
  std::map<u32, u32> site_ids;            ///< By location.
  std::map<u64, u32> tile_ids;            ///< By Tile::key.
  std::map<u32, u64> divergent;
  std::set<u32> trilinear_sites;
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
  using Probe = instrument::StoredProbe;
  using Addresses = std::array<u64, warp_size>;

  u32 site_of(const Probe& probe);
  void add_block(const Probe& probe, u32 lanes, const emulator::ProbeOperand& predicate);
  void add_access(const Probe& probe, u32 lanes, const emulator::ProbeOperand& base);
  void add_global(const Probe& probe, u32 lanes, const Addresses& addresses);
  void add_local(const Probe& probe, u32 lanes, const Addresses& addresses, u32 skip);
  void add_shared(const Probe& probe, u32 lanes, const Addresses& addresses, u32 skip);
  void add_fetch(const Probe& probe, u32 lanes, const emulator::ProbeOperand* operands);
  void add_marker(const Probe& probe, u32 lanes, const emulator::ProbeOperand* values);
  u64 binding_of(u32 form, u64 first, u64 second);

  struct Divergent {
    u32 block, count;
  };

  EmulatedFrame& frame_;
  const LaunchView& view_;
  StreamWriter out_;
  std::vector<Divergent> divergent_;
  std::set<u32> trilinear_sites_;
  FrameSize marked_{};
  u32 notices_ = 0;
};

}  // namespace run
