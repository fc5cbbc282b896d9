// A launch that can be run any number of times, as it is or as a variant, with no effect.
#pragma once

#include "capture/capture.hpp"
#include "capture/process/calls.hpp"
#include "capture/process/repeats/saved_memory.hpp"
#include "capture/process/repeats/variants.hpp"
#include "dvrprof/record/cuda/stopwatch.hpp"

namespace run {

/// Every function throws std::runtime_error. Each run starts from the memory as it was saved, and
/// leaves its output there. The destructor takes that back.
class RepeatedLaunch {
 public:
  using Call = Capture::Call;

  /// The launch is timed as the program makes it, unless its kernel `has_hooks`.
  RepeatedLaunch(const Launch& launch, const LaunchCall& given, bool has_hooks,
                 KernelVariants& variants, Twins& twins, const std::vector<const Buffer*>& written);
  RepeatedLaunch(const RepeatedLaunch&) = delete;
  ~RepeatedLaunch();

  /// The call that makes the launch with no change.
  Call plain();
  /// The call that launches a variant with that change, and with that table in device memory.
  Call call_of(Variant& variant, const instrument::Change& change, const void* table);

  /// Calls around(call), which must make the call and wait for it.
  void run(const Call& call, const std::function<void(const Call&)>& around);
  double time_once(const Call& call);
  RepeatedTime time(const Call& call);

  /// The rows that a variant with clocks has filled, and the seconds that its launch took.
  struct Clocks {
    std::vector<u8> rows;
    u32 row_bytes, warps_per_block;
    double seconds;

    u64 warps() const { return rows.size() / row_bytes; }
    WarpClocks of(u64 warp) const { return ptx::load_as<WarpClocks>(&rows[warp * row_bytes]); }
  };
  Clocks read_clocks(Variant& variant, const instrument::Change& change);

  const Launch& launch;
  const LaunchCall& given;
  instrument::LaunchShape shape;
  KernelVariants& variants;
  SavedMemory memory;

 private:
  bool has_hooks_, has_run_ = false;
  Twins& twins_;
  Stopwatch watch_;
};

}  // namespace run
