// The model's resident blocks beside those of the toolkit's cuda_occupancy.h. CUDA only.
#include <cuda_occupancy.h>

#include <dvrprof/model/architecture.hpp>
#include <random>

#include "harness/checks.hpp"

namespace {

/// An SM's limits, from the CUDA Programming Guide's table of compute capabilities.
struct SmLimits {
  int major, minor, threads, shared_kib;
};

int blocks_by_toolkit(SmLimits sm, int warps, int registers, int shared_bytes, int carveout) {
  cudaOccDeviceProp device;
  device.computeMajor = sm.major;
  device.computeMinor = sm.minor;
  device.numSms = 1;
  device.warpSize = 32;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = sm.threads;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.reservedSharedMemPerBlock = sm.major >= 8 ? 1024 : 0;
  device.sharedMemPerMultiprocessor = std::size_t(sm.shared_kib) * 1024;
  device.sharedMemPerBlock = device.sharedMemPerBlockOptin =
      device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = registers;
  kernel.sharedSizeBytes = shared_bytes;
  kernel.numBlockBarriers = 1;
  cudaOccDeviceState state;
  state.carveoutConfig = carveout;
  cudaOccResult result{};
  const cudaOccError status =
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, warps * 32, 0);
  return status == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}

}  // namespace

TEST_SUITE("occupancy") {
  TEST_CASE("resident blocks are those of cuda_occupancy.h") {
    std::vector<SmLimits> known = {{7, 0, 2048, 96},  {7, 2, 2048, 96},  {7, 5, 1024, 64},
                                   {8, 0, 2048, 164}, {8, 6, 1536, 100}, {8, 7, 1536, 164},
                                   {8, 9, 1536, 100}, {9, 0, 2048, 228}};
#if CUDART_VERSION >= 13000
    known.insert(known.end(), {{8, 8, 1536, 100},
                               {10, 0, 2048, 228},
                               {10, 1, 1536, 228},
                               {10, 3, 2048, 228},
                               {11, 0, 1536, 228},
                               {12, 0, 1536, 100},
                               {12, 1, 1536, 100}});
#endif
    std::mt19937 random(1);
    const auto up_to = [&](int most) { return int(random() % unsigned(most + 1)); };
    for (const SmLimits sm : known) {
      const std::string capability = std::to_string(sm.major) + '.' + std::to_string(sm.minor);
      const dvrprof::Gpu gpu = dvrprof::detail::make_gpu("", capability, 1, 1 << 22);
      for (int i = 0; i < 10000; ++i) {
        const int warps = 1 + up_to(i % 2 == 0 ? 3 : 31),
                  registers = 1 + up_to(i % 3 == 0 ? 254 : 40);
        const int shared_bytes = up_to(((sm.shared_kib - 1) * 1024) >> up_to(20));
        const int carveout = up_to(1) == 0 ? -1 : up_to(100);
        // The model takes a launch that has run, so at least one block fits.
        const int expected = blocks_by_toolkit(sm, warps, registers, shared_bytes, carveout);
        CAPTURE(capability);
        CAPTURE(warps);
        CAPTURE(registers);
        CAPTURE(shared_bytes);
        CAPTURE(carveout);
        const auto own = dvrprof::detail::occupancy(gpu, warps, registers, shared_bytes, carveout);
        REQUIRE(int(own.promised_blocks) == (expected == 0 ? 1 : expected));
        REQUIRE((carveout < 0 ? own.blocks_per_sm == own.promised_blocks
                              : own.blocks_per_sm >= own.promised_blocks));
      }
    }
  }
}
