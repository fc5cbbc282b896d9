// Kernels with no hooks, whose counts are worked out in counts_test.py. An @ comment names a line.
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int words = 4096;
__device__ int table[64];

// The frame is 32x4 pixels. A warp is one row.
__device__ int pixel() { return static_cast<int>(threadIdx.y * 32 + threadIdx.x); }

__global__ void strides(const int* in, int* out) {
  int sum = in[pixel()];               // @dense
  sum += in[pixel() * 8 + 1024];       // @sparse
  sum += in[2048];                     // @uniform
  sum += __ldcg(in + 2560 + pixel());  // @uncached
  sum += table[threadIdx.x];           // @table
  const int* const last = in + 3584 + pixel();
  int word = 0;
  asm volatile("{ ld.global.u32\n %0, [%1]; }" : "=r"(word) : "l"(last));  // @asm
  out[pixel()] = sum + word;                                               // @store
  atomicAdd(out + 128 + threadIdx.x % 2, 1);                               // @atomic
}

/// Lane n goes round n + 1 times.
__global__ void stairs(const int* in, int* out) {
  int sum = 0;
#pragma unroll 1
  for (unsigned step = 0; step <= threadIdx.x; ++step) {  // @loop
    sum += in[step * 32 + threadIdx.x];                   // @step
  }
  out[pixel()] = sum;
}

__global__ void banks(const int* in, int* out) {
  __shared__ int tile[1024];
  for (int i = pixel(); i < 1024; i += 128) tile[i] = in[i];
  __syncthreads();
  const volatile int* const shared = tile;
  int sum = shared[threadIdx.x];    // @row
  sum += shared[threadIdx.x << 1];  // @pairs
  sum += shared[threadIdx.x << 5];  // @column
  sum += shared[threadIdx.y];       // @broadcast
  __syncthreads();
  atomicAdd(tile + threadIdx.x, sum);  // @shared_atomic
  __syncthreads();
  out[pixel()] = tile[threadIdx.x];
}

__global__ void stack(const int* in, int* out) {
  int entries[32];
#pragma unroll 1
  for (int i = 0; i < 32; ++i) entries[i] = i * pixel();  // @push
  int sum = entries[in[5]];                               // @same_depth
  sum += entries[in[threadIdx.x]];                        // @own_depth
  out[pixel()] = sum;
}

__device__ __noinline__ int read(const int* anywhere) {
  int word = 0;
  asm volatile("ld.u32 %0, [%1];" : "=r"(word) : "l"(anywhere) : "memory");  // @generic
  return word;
}

/// Half of the lanes read global memory, a quarter shared, and a quarter local.
__global__ void spaces(const int* in, int* out) {
  __shared__ int tile[128];
  const int own = tile[pixel()] = 3 * pixel();
  out[pixel()] = read(threadIdx.x < 16 ? in + pixel() : threadIdx.x < 24 ? tile + pixel() : &own);
}

__device__ __forceinline__ bool test_bit(const int* bits, int index) {
  return (bits[index / 32] >> index % 32 & 1) != 0;  // @bit
}

__global__ void callers(const int* in, int* out) {
  const bool near = test_bit(in, pixel());       // @near
  const bool far = test_bit(in, pixel() * 256);  // @far
  out[pixel()] = static_cast<int>(near) + 2 * static_cast<int>(far);
}

__global__ void fetches(cudaTextureObject_t line, int* out) {
  out[pixel()] = tex1Dfetch<int>(line, 2 * pixel());  // @fetch
}

/// Each marked line is one PTX instruction.
__global__ void counted(const int* /*in*/, int* out) {
  const int first = pixel();
  int value = 0;
  asm volatile("mad.lo.s32 %0, %1, %1, 1;" : "=r"(value) : "r"(first));  // @all_lanes
  if (threadIdx.x < 8) {
    asm volatile("mad.lo.s32 %0, %1, %1, 2;" : "=r"(value) : "r"(value));  // @eight_lanes
    out[pixel()] = value;
  }
}

int main() {
  std::vector<int> host(words);
  std::iota(host.begin(), host.end(), 0);
  int *in = nullptr, *out = nullptr;
  cudaMalloc(&in, sizeof(int) * words);
  cudaMalloc(&out, sizeof(int) * words);
  cudaMemcpy(in, host.data(), sizeof(int) * words, cudaMemcpyHostToDevice);
  cudaMemset(out, 0, sizeof(int) * words);
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {in, cudaCreateChannelDesc<int>(), sizeof(int) * words};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t line = 0;
  cudaCreateTextureObject(&line, &resource, &sampling, nullptr);

  const dim3 block(32, 4);
  int* next = out;
  for (const auto kernel : {strides, stairs, banks, stack, spaces, callers, counted}) {
    kernel<<<1, block>>>(in, next);
    next += 256;
  }
  fetches<<<1, block>>>(line, next);
  const cudaError_t status =
      cudaMemcpy(host.data(), out, sizeof(int) * words, cudaMemcpyDeviceToHost);
  for (const int value : host) std::printf("%d\n", value);
  return status;
}
