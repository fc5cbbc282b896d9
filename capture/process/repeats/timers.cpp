#include "capture/process/repeats/timers.hpp"

#include "capture/outcome.hpp"

namespace run {

RepeatedTime MeasuringTimer::time(RepeatedLaunch& repeated, Variant* variant,
                                  const instrument::Change& change, const void* table) {
  return repeated.time(variant == nullptr ? repeated.plain()
                                          : repeated.call_of(*variant, change, table));
}

std::vector<double> MeasuringTimer::block_times(RepeatedLaunch& repeated,
                                                const instrument::Change& change) {
  const RepeatedLaunch::Clocks clocks =
      repeated.read_clocks(repeated.variants.clocked(change, repeated.shape, false), change);
  std::vector<double> cycles(clocks.warps() / clocks.warps_per_block);
  for (u64 warp = 0; warp < clocks.warps(); ++warp) {
    double& longest = cycles[warp / clocks.warps_per_block];
    longest = std::max(longest, real(clocks.of(warp).cycles()));
  }
  return cycles;
}

RepeatedTime ModellingTimer::time(RepeatedLaunch& repeated, Variant* variant,
                                  const instrument::Change& change, const void* table) {
  const instrument::LaunchShape shape = shape_after(change, repeated.shape);
  std::deque<Launch> launches{repeated.launch};
  Launch& launch = launches[0];
  Capture::Call call = [&] { return repeated.given.start(repeated.given.function); };
  if (variant != nullptr) {
    call = repeated.call_of(*variant, change, table);
    launch.kernel = variant->as_kernel(images_);
    images_.prepare(launch.kernel, repeated.launch.kernel.image->parsed->architecture);
    launch.facts = &images_.facts(launch.kernel);
    launch.grid = shape.grid, launch.block = shape.block;
    if (launch.facts->registers != 0)
      launch.info.needs.registers_per_thread = launch.facts->registers;
    if (change.carveout >= 0) launch.info.needs.preferred_carveout = change.carveout;
  }
  dvrprof::Options options = options_;
  options.trace_path.clear();
  const std::unique_ptr<Capture> capture = make_emulator_capture(images_, options);
  capture->set_textures(buffers_.texture_table());
  repeated.run(call, [&](const Capture::Call& start) {
    check_cuda(capture->launch(launch, repeated.given.stream, start), "launch it");
    check_cuda(cudaDeviceSynchronize(), "run it");
  });
  const std::vector<Buffer*> buffers = buffers_.live();
  const std::shared_ptr<const FrameWork> work = model_without_pixels(
      *capture, images_.probed_code(), launches, {buffers.begin(), buffers.end()}, gpu_);
  std::vector<double>& blocks = block_times_[change];
  blocks.assign(shape.blocks(), 0);
  for (size_t i = 0; i < work->blocks.at(0).size(); ++i)
    blocks.at(work->blocks[0][i]) = work->launches[0].longest_in(i);
  return {work->estimate.seconds, 0.0};
}

std::vector<double> ModellingTimer::block_times(RepeatedLaunch& /*repeated*/,
                                                const instrument::Change& change) {
  if (!block_times_.contains(change)) throw dvrprof::Error("its other changes failed");
  return block_times_.at(change);
}

}  // namespace run
