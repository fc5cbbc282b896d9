// Kernels that add up a block's elements.
#pragma once

#include "benchmarks/timings/job.cuh"

namespace timings {

/// Leaves the sum of a block's values in the first.
__device__ inline void sum_halves(float* values) {
  for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
    if (threadIdx.x < step) values[threadIdx.x] += values[threadIdx.x + step];
    __syncthreads();
  }
}

/// The same for 128 values, with no barrier for the last warp.
__device__ inline void sum_unrolled(float* values) {
  if (threadIdx.x < 64) values[threadIdx.x] += values[threadIdx.x + 64];
  __syncthreads();
  volatile float* const last = values;
  if (threadIdx.x >= 32) return;
#pragma unroll
  for (unsigned step = 32; step > 0; step /= 2)
    last[threadIdx.x] = last[threadIdx.x] + last[threadIdx.x + step];
}

template <bool packed>
__global__ void sum_neighbours(Job job) {
  float* const values = job.a + std::size_t{blockIdx.x} * blockDim.x;
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    const unsigned i = packed ? 2 * step * threadIdx.x : threadIdx.x;
    if (packed ? i < blockDim.x : i % (2 * step) == 0) values[i] += values[i + step];
    __syncthreads();
  }
  if (threadIdx.x == 0) job.c[blockIdx.x] = values[0];
}

__global__ void sum_in_place(Job job) {
  float* const values = job.a + std::size_t{blockIdx.x} * blockDim.x;
  sum_unrolled(values);
  if (threadIdx.x == 0) job.c[blockIdx.x] = values[0];
}

template <unsigned each, bool unrolled>
__global__ void sum_in_shared(Job job) {
  __shared__ float values[128];
  float own = 0;
  for (unsigned j = 0; j < each; ++j) own += job.a[(blockIdx.x * each + j) * 128 + threadIdx.x];
  values[threadIdx.x] = own;
  __syncthreads();
  unrolled ? sum_unrolled(values) : sum_halves(values);
  if (threadIdx.x == 0) job.c[blockIdx.x] = values[0];
}

template <bool atomic>
__global__ void dot_product(Job job) {
  __shared__ float values[256];
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= job.n) return;
  if (atomic) {
    atomicAdd(job.c, job.a[i] * job.b[i]);
    return;
  }
  values[threadIdx.x] = job.a[i] * job.b[i];
  __syncthreads();
  sum_halves(values);
  if (threadIdx.x == 0) job.c[blockIdx.x] = values[0];
}

/// Scales each row of `job.n` values by its root mean square. A thread takes `width` at a time.
template <unsigned width>
__global__ void normalise_rows(Job job) {
  struct alignas(4 * width) Values {
    float of[width];
  };
  __shared__ float squares[256];
  const unsigned count = job.n / width, first = blockIdx.x * count;
  const auto* const in = reinterpret_cast<const Values*>(job.a);
  float own = 0;
#pragma unroll 1
  for (unsigned x = threadIdx.x; x < count; x += blockDim.x) {
    const Values values = in[first + x];
    for (const float value : values.of) own += value * value;
  }
  squares[threadIdx.x] = own;
  __syncthreads();
  sum_halves(squares);
  const float norm = sqrtf(squares[0] / static_cast<float>(job.n) + 1);
#pragma unroll 1
  for (unsigned x = threadIdx.x; x < count; x += blockDim.x) {
    Values values = in[first + x];
    for (unsigned i = 0; i < width; ++i) values.of[i] *= job.b[x * width + i] / norm;
    reinterpret_cast<Values*>(job.c)[first + x] = values;
  }
}

}  // namespace timings
