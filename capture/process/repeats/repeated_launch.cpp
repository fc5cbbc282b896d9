#include "capture/process/repeats/repeated_launch.hpp"

#include "capture/process/adapter.hpp"

namespace run {
namespace {

dim3 as_dim3(const std::array<u32, 3>& size) { return {size[0], size[1], size[2]}; }

}  // namespace

RepeatedLaunch::RepeatedLaunch(const Launch& launch, const LaunchCall& given, bool has_hooks,
                               KernelVariants& variants, Twins& twins,
                               const std::vector<const Buffer*>& written)
    : launch(launch),
      given(given),
      shape{{given.grid.x, given.grid.y, given.grid.z},
            {given.block.x, given.block.y, given.block.z}},
      variants(variants),
      memory(written),
      has_hooks_(has_hooks),
      twins_(twins) {}

RepeatedLaunch::~RepeatedLaunch() {
  try {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
    memory.restore_all();
  } catch (const dvrprof::Error&) {  // NOLINT(*-empty-catch): the kernel has faulted, as its real
                                     // launch will report
  }
}

RepeatedLaunch::Call RepeatedLaunch::plain() {
  if (has_hooks_) return call_of(variants.changed({}, shape), {}, nullptr);
  return [this] { return given.start(given.function); };
}

RepeatedLaunch::Call RepeatedLaunch::call_of(Variant& variant, const instrument::Change& change,
                                             const void* table) {
  const void* const twin = &variant.ready(twins_, table, given.stream);
  if (change.carveout >= 0)
    check_cuda(
        cudaFuncSetAttribute(twin, cudaFuncAttributePreferredSharedMemoryCarveout, change.carveout),
        "set the carve-out");
  if (!change.moves_threads())
    return [this, twin] { return given.start(adapter::handle_of_twin(twin)); };
  return [this, twin, own = shape_after(change, shape)] {
    return cudaLaunchKernel(twin, as_dim3(own.grid), as_dim3(own.block), given.arguments,
                            given.shared_bytes, given.stream);
  };
}

void RepeatedLaunch::run(const Call& call, const std::function<void(const Call&)>& around) {
  memory.restore();
  around(call);
  if (!std::exchange(has_run_, true)) memory.find_changes();
}

double RepeatedLaunch::time_once(const Call& call) {
  double seconds = 0;
  run(call, [&](const Call& start) {
    watch_.start(given.stream);
    check_cuda(start(), "launch it");
    watch_.stop(given.stream);
    seconds = watch_.seconds();
  });
  return seconds;
}

RepeatedTime RepeatedLaunch::time(const Call& call) {
  return time_repeatedly([&] { return time_once(call); });
}

RepeatedLaunch::Clocks RepeatedLaunch::read_clocks(Variant& variant,
                                                   const instrument::Change& change) {
  constexpr u64 most_bytes = u64{1} << 28;
  constexpr double long_seconds = 0.02;
  const instrument::LaunchShape own = shape_after(change, shape);
  Clocks clocks{
      {}, variant.code().row_bytes, static_cast<u32>(divide_up(own.threads(), warp_size)), 0};
  const u64 bytes = own.blocks() * clocks.warps_per_block * clocks.row_bytes;
  if (bytes > most_bytes) throw dvrprof::Error("it has too many warps for their clocks to be kept");
  DeviceArray<u8> rows;
  const Call call = call_of(variant, change, rows.zeroed(bytes));
  // A kernel's first launch also fetches its code, which matters only to a short one.
  clocks.seconds = time_once(call);
  if (clocks.seconds < long_seconds) clocks.seconds = time_once(call);
  clocks.rows = download(rows.data(), bytes);
  return clocks;
}

}  // namespace run
