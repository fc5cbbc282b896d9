// Runs the frame's launches several times before each is recorded: to measure them on a GPU, or to
// try changes.
#pragma once

#include <shared_mutex>

#include "capture/process/repeats/repeated_launch.hpp"

namespace run {

class Repeats {
 public:
  Repeats(const RunSettings& settings, const dvrprof::Options& options, const dvrprof::Gpu& gpu,
          Images& images, Buffers& buffers, Twins& twins)
      : settings_(settings),
        options_(options),
        gpu_(gpu),
        images_(images),
        buffers_(buffers),
        twins_(twins) {}

  bool measures() const { return settings_.has_clocks && !settings_.tries; }

  /// Fills in the launch's `times` or `tried`, or else `why_not_repeated`. `size` is the frame's,
  /// if that is known. It waits for those who hold `writers` and for the device, and leaves the
  /// device's memory as it was.
  void repeat(Launch& launch, const LaunchCall& given, std::optional<FrameSize> size,
              std::shared_mutex& writers);

  /// The variant of a kernel that repeat() has seen, or null if it can have none. Throws
  /// ptx::Error.
  Variant* with_warp_clocks(const Kernel& kernel, const instrument::LaunchShape& shape);

  /// Makes a launch that is not recorded, between two events. It waits for nothing.
  cudaError_t time_once(UnrecordedLaunch launch, cudaStream_t stream, const Capture::Call& call);
  /// The launches of time_once(), with their times.
  std::vector<UnrecordedLaunch> take_unrecorded();

 private:
  struct OfKernel {
    std::unique_ptr<KernelVariants> variants;
    std::optional<instrument::Change> combined;  ///< See try_changes().
  };

  std::vector<const Buffer*> written_buffers(const Launch& launch);

  const RunSettings& settings_;
  const dvrprof::Options& options_;
  const dvrprof::Gpu& gpu_;
  Images& images_;
  Buffers& buffers_;
  Twins& twins_;
  std::map<const instrument::KernelFacts*, OfKernel> kernels_;
  std::vector<std::pair<UnrecordedLaunch, std::unique_ptr<Stopwatch>>> running_;
};

}  // namespace run
