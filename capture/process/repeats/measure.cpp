#include "capture/process/repeats/measure.hpp"

#include "capture/process/repeats/gpu_counters.hpp"

namespace run {
namespace {

void add_warps(const RepeatedLaunch::Clocks& clocks, LaunchTimes& times) {
  times.with_warp_clocks = clocks.seconds;
  for (u64 warp = 0; warp < clocks.warps(); ++warp) {
    times.launch.warps.emplace_hint(
        times.launch.warps.end(),
        std::pair<u32, u32>(warp / clocks.warps_per_block, warp % clocks.warps_per_block),
        clocks.of(warp));
  }
}

void add_blocks(const RepeatedLaunch::Clocks& clocks,
                const std::vector<instrument::LineStatements>& parts, LaunchTimes& times) {
  times.with_block_clocks = clocks.seconds;
  std::vector<double> cycles(parts.size());
  double all = 0, timed = 0;
  for (u64 warp = 0; warp < clocks.warps(); ++warp) {
    all += real(clocks.of(warp).cycles());
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const double own =
          ptx::load_as<u32>(&clocks.rows[warp * clocks.row_bytes + sizeof(WarpClocks) + 4 * i]);
      cycles[i] += own, timed += own;
    }
  }
  // The branches of a diverged warp can overlap, so the blocks may add up to more than the warp.
  cycles.back() = std::max(0.0, all - timed);
  for (size_t i = 0; all > 0 && i < parts.size(); ++i)
    times.parts.emplace_back(parts[i], cycles[i] / std::max(all, timed));
}

/// A variant may not assemble or fit where the kernel does. The launch's time holds without it.
template <class Work>
void if_possible(const Work& work) try {
  work();
} catch (const std::runtime_error&) {  // NOLINT(*-empty-catch)
}

}  // namespace

LaunchTimes measure(RepeatedLaunch& repeated, bool counts) {
  // The variants are assembled while the launch is timed.
  Variant *of_warps = nullptr, *of_blocks = nullptr;
  if_possible([&] {
    of_warps = &repeated.variants.clocked({}, repeated.shape, false);
    of_blocks = &repeated.variants.clocked({}, repeated.shape, true);
  });
  const RepeatedTime timing = repeated.time(repeated.plain());
  LaunchTimes times{{timing.seconds, {}}, timing.spread};
  if (of_warps != nullptr)
    if_possible([&] { add_warps(repeated.read_clocks(*of_warps, {}), times); });
  if (of_blocks != nullptr && !of_blocks->code().parts.empty())
    if_possible(
        [&] { add_blocks(repeated.read_clocks(*of_blocks, {}), of_blocks->code().parts, times); });
  if (!counts) return times;
  repeated.run(repeated.plain(), [&](const Capture::Call& call) {
    times.counters = count_launch([&] {
      check_cuda(call(), "launch it");
      check_cuda(cudaDeviceSynchronize(), "count it");
    });
  });
  return times;
}

}  // namespace run
