// The occupancy calls against the toolkit's cuda_occupancy.h, on whatever device this runs. It
// prints that device's properties.
#include <cuda_occupancy.h>

#include "check.hpp"
#include "many_registers.cuh"

// Ends only if all blocks are resident at once.
__global__ void meet(unsigned* arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (*static_cast<volatile unsigned*>(arrived) < gridDim.x) {
    }
  }
  __syncthreads();
}

// counts[0] is the number of blocks that are resident now, and counts[1] the most that ever were.
__global__ void count_resident(unsigned* counts) {
  if (threadIdx.x != 0) return;
  atomicMax(counts + 1, atomicAdd(counts, 1U) + 1);
  for (int i = 0; i < 100; i++) __nanosleep(1000);
  atomicSub(counts, 1U);
}

void compare(const void* kernel, const cudaDeviceProp& device, int carveout, cudaFuncCache config) {
  OK(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
  OK(cudaFuncSetCacheConfig(kernel, config));
  cudaFuncAttributes attributes{};
  OK(cudaFuncGetAttributes(&attributes, kernel));
  const cudaOccDeviceProp properties(device);
  const cudaOccFuncAttributes needs(attributes);
  cudaOccDeviceState state;
  state.carveoutConfig = carveout, state.cacheConfig = cudaOccCacheConfig(config);
  for (const int threads : {1, 32, 96, 250, 512, 1024}) {
    for (const size_t shared : {0, 1, 3000, 12800, 40000, 65536, 100000}) {
      cudaOccResult wanted{};
      CHECK(cudaOccMaxActiveBlocksPerMultiprocessor(&wanted, &properties, &needs, &state, threads,
                                                    shared) == CUDA_OCC_SUCCESS);
      int blocks = -1;
      OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
      NEAR(wanted.activeBlocksPerMultiprocessor, 0, blocks);
    }
  }
}

int main() {
  cudaDeviceProp device{};
  OK(cudaGetDeviceProperties(&device, 0));
  const int most_shared = int(device.sharedMemPerBlockOptin);
  for (const auto* kernel :
       {reinterpret_cast<const void*>(meet), reinterpret_cast<const void*>(stir)}) {
    GIVES(
        cudaErrorInvalidValue,
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared + 1));
    OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared));
    for (const int carveout : {0, 30, 100})
      compare(kernel, device, carveout, cudaFuncCachePreferNone);
    for (const int config : {1, 2, 3, 0}) compare(kernel, device, -1, cudaFuncCache(config));
  }

  for (const int threads : {32, 256}) {
    int blocks = 0;
    const Dev<unsigned> arrived(std::vector<unsigned>{0});
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, meet, threads, 2000));
    meet<<<blocks * device.multiProcessorCount, threads, 2000>>>(arrived.p);
    NEAR(blocks * device.multiProcessorCount, 0, arrived.get()[0]);
  }
  // Before compute capability 8.0 shared memory comes in units of 256 bytes. So 64 KiB hold 12
  // blocks of 4992 bytes, where units of 128 would allow 13.
  for (const size_t shared : {4992, 5120}) {
    int blocks = 0;
    const Dev<unsigned> counts(std::vector<unsigned>{0, 0});
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count_resident, 32, shared));
    count_resident<<<(blocks + 1) * device.multiProcessorCount, 32, shared>>>(counts.p);
    CHECK(int(counts.get()[1]) <= blocks * device.multiProcessorCount);
  }
  std::printf("%d.%d, %d SMs, %d threads, %d blocks, %zu KiB, %d MiB\n", device.major, device.minor,
              device.multiProcessorCount, device.maxThreadsPerMultiProcessor,
              device.maxBlocksPerMultiProcessor, device.sharedMemPerMultiprocessor >> 10,
              device.l2CacheSize >> 20);
  return wrong_answers != 0;
}
