// Kernels into which ptxas puts a YIELD of their own, or whose lanes wait for each other.
#include <dvrprof/hooks.hpp>

extern "C" __global__ void atomics(const float3* points, unsigned* bins, int count) {
  DVRPROF_PIXEL(threadIdx.x, blockIdx.x);
  for (int i = static_cast<int>(threadIdx.x); i < count; i += 32) {
    DVRPROF_LOOP("point");
    const float3 point = DVRPROF_LOAD(points[i]);
    for (unsigned bin = point.x + point.y < point.z ? 0 : 1; bin < 4;)
      bin += 1 + atomicAdd(DVRPROF_ATOMIC(bins + bin), 1) % 2;
  }
}

extern "C" __global__ void barriers(const float* in, float* out, int count) {
  __shared__ float tile[64];
  float sum = 0;
  for (int first = 0; first < count; first += 64) {
    tile[threadIdx.x] = DVRPROF_LOAD(in[first + threadIdx.x]);
    __syncthreads();
    if (DVRPROF_BRANCH(tile[63 - threadIdx.x] >= 0)) sum += DVRPROF_LOAD(in[threadIdx.x]);
    __syncthreads();
  }
  DVRPROF_STORE(out[threadIdx.x], __shfl_xor_sync(~0U, sum, 1));
}

__device__ __noinline__ unsigned take_ticket(unsigned* tickets, const volatile unsigned* limit) {
  unsigned ticket = 0;
  while (ticket < DVRPROF_LOAD(*limit) + 3) ticket = atomicAdd(DVRPROF_ATOMIC(tickets), 1);
  return ticket;
}

extern "C" __global__ void calls(unsigned* words) {
  DVRPROF_STORE(words[8 + threadIdx.x], take_ticket(words + 4, words + 5));
}

int main() {
  void* memory = nullptr;
  if (cudaMalloc(&memory, 4096) != cudaSuccess || cudaMemset(memory, 0, 4096) != cudaSuccess)
    return 1;
  auto* const words = static_cast<unsigned*>(memory) + 512;
  atomics<<<1, 32>>>(static_cast<float3*>(memory), words, 40);
  barriers<<<1, 64>>>(static_cast<float*>(memory), static_cast<float*>(memory) + 256, 128);
  calls<<<1, 32>>>(words);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
