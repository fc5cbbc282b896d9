// Programs with a planted fault, or with output that emulator_test.py checks. The argument picks
// one.
#include <cassert>
#include <string>

#include "check.hpp"

__constant__ int constants[4];

__global__ void write_at(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void fetch_at(cudaTextureObject_t t, int i, int* p) { *p = tex1Dfetch<int>(t, i); }
__global__ void read_shared(int* p, int i) {
  __shared__ int shared[8];
  shared[threadIdx.x] = i;
  __syncthreads();
  *p = shared[i];
}
__global__ void read_local(int* p, int i) {
  volatile int local[8];
  local[i % 8] = i;
  *p = local[i];
}
__global__ void read_constant(int* p, int i) { *p = constants[i]; }
__global__ void asserts(int x) { assert(threadIdx.x != x); }
__global__ void traps() { __trap(); }
__global__ void await(volatile int* flag) {
  while (!*flag) __nanosleep(100);
}
__global__ void await_counting(volatile int* flag, int* turns) {
  for (; !*flag; atomicAdd(turns, 1)) __nanosleep(100);
}
__global__ void split_barrier() {
  if (threadIdx.x < 32)
    asm volatile("bar.sync 1, 64;");
  else
    asm volatile("bar.sync 2, 64;");
}
__global__ void split_warp(int* p) {
  if (threadIdx.x < 16) *p = int(__ballot_sync(~0u, *p));
  __syncthreads();
}
__global__ void matrix(int* p) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(*p));
}
__global__ void order(int* next, int* log) {
  if (threadIdx.x % 32 == 0) log[atomicAdd(next, 1)] = int(blockIdx.x * 4 + threadIdx.x / 32);
}
__global__ void strided(const int* in, int* out) {
  if (threadIdx.x % 16 == 1) atomicAdd(out, in[threadIdx.x]);  // traced
}

int main(int argc, char** argv) {
  std::string what = argc > 1 ? argv[1] : "";
  Dev<int> d(std::vector<int>(100));
  std::vector<int> host(100);
  int* p = nullptr;
  cudaStream_t a, b;
  OK(cudaStreamCreate(&a));
  OK(cudaStreamCreate(&b));

  if (what == "out-of-bounds") write_at<<<2, 64>>>(d.p);
  if (what == "misaligned")
    write_at<<<1, 1>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(d.p) + 2));
  if (what == "host-pointer") write_at<<<1, 1>>>(host.data());
  if (what == "null") write_at<<<1, 1>>>(nullptr);
  if (what == "freed") cudaMalloc(&p, 4), write_at<<<1, 1>>>(p), cudaFree(p), write_at<<<1, 1>>>(p);
  if (what == "shared") read_shared<<<1, 8>>>(d.p, 8);
  if (what == "local") read_local<<<1, 1>>>(d.p, 8);
  if (what == "constant") read_constant<<<1, 1>>>(d.p, 4);
  if (what == "texture") {
    cudaResourceDesc too_long{cudaResourceTypeLinear};
    too_long.res.linear = {d.p, cudaCreateChannelDesc<int>(), 4096};
    const cudaTextureDesc sampling{};
    cudaTextureObject_t t = 0;
    OK(cudaCreateTextureObject(&t, &too_long, &sampling, nullptr));
    fetch_at<<<1, 1>>>(t, 99, d.p), fetch_at<<<1, 1>>>(t, 100, d.p);
  }
  if (what == "host-dereference") return *static_cast<volatile int*>(d.p);
  if (what == "assert") asserts<<<1, 8>>>(5);
  if (what == "trap") traps<<<1, 1>>>();
  if (what == "spin") await<<<1, 40>>>(d.p);
  if (what == "counting-spin") await_counting<<<1, 40>>>(d.p, d.p + 1);
  if (what == "barrier") split_barrier<<<1, 64>>>();
  if (what == "warp") split_warp<<<1, 32>>>(d.p);
  if (what == "no-room") await<<<8, 1024, 0, a>>>(d.p), write_at<<<1, 1, 0, b>>>(d.p);
  if (what == "instruction") matrix<<<1, 32>>>(d.p);
  if (what == "api") cudaIpcGetMemHandle(nullptr, d.p);
  if (what == "watchdog") {
    OK(cudaDeviceGetAttribute(host.data(), cudaDevAttrKernelExecTimeout, 0));
    std::printf("limited %d\n", host[0]);
  }
  if (what == "trace") strided<<<1, 48>>>(d.p, d.p + 99);
  if (what == "unawaited") write_at<<<1, 1>>>(nullptr), std::exit(0);
  if (what == "no-sync") {
    OK(cudaMallocHost(&p, 4));
    *p = 0;
    write_at<<<1, 1>>>(p);
    std::printf("before %d, ", *static_cast<volatile int*>(p));
    OK(cudaDeviceSynchronize());
    std::printf("after %d\n", *p);
  }
  if (what == "order") {
    order<<<4, 128>>>(d.p + 99, d.p);
    for (int warp : d.get(16)) std::printf("%d ", warp);
  }
  OK(cudaDeviceSynchronize());
  return what == "status" ? 42 : 0;
}
