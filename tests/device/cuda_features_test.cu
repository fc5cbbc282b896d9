// What the CPU back end supplies. The CUDA build runs the same checks, and so vouches for them.
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

using namespace testing;
using examples::Buffer;

namespace {

static_assert(alignof(float4) == 16 && alignof(float3) == 4 && alignof(float2) == 8);
static_assert(alignof(uchar4) == 4 && alignof(short4) == 8 && alignof(double2) == 16);

constexpr unsigned full = 0xffffffff;
__constant__ int offset;

/// Rows of one value for each thread.
template <class Kernel>
std::vector<unsigned> run_rows(Kernel kernel, unsigned threads, unsigned rows) {
  const Buffer<unsigned> out(std::size_t{threads} * rows);
  out.clear();
  dvrprof::launch(kernel, 1, threads, out.data());
  return out.to_host();
}

struct Weights {
  int values[32];
};

__global__ void weigh(const __grid_constant__ Weights weights, int* sums) {
  sums[threadIdx.x] =
      DVRPROF_LOAD(weights.values[31 - threadIdx.x]) + DVRPROF_LOAD(sums[threadIdx.x]);
}

__global__ void sum_blocks(const int* in, int* sums) {
  __shared__ int tile[256];
  tile[threadIdx.x] = DVRPROF_LOAD(in[blockIdx.x * blockDim.x + threadIdx.x]) + offset;
  for (unsigned half = blockDim.x / 2; half != 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half];
  }
  if (threadIdx.x == 0) DVRPROF_STORE(sums[blockIdx.x], tile[0]);
}

__global__ void shuffle(unsigned* out) {
  const unsigned t = threadIdx.x;
  out[t] = __shfl_sync(full, t, 3, 8);
  out[64 + t] = __shfl_up_sync(full, t, 2, 16);
  out[128 + t] = __shfl_down_sync(full, t, 5);
  out[192 + t] = static_cast<unsigned>(__shfl_xor_sync(full, 0.5 * t, 9) * 2);
}

__global__ void vote(unsigned* out) {
  const unsigned t = threadIdx.x;
  const int third = t % 3 == 0 ? 1 : 0;
  out[t] =
      __syncthreads_count(third) * 100 + __syncthreads_or(third) * 10 + __syncthreads_and(third);
  if (t >= 24) return;
  const unsigned half = t < 16 ? 0xffff : 0xff0000;
  out[40 + t] = __ballot_sync(half, third);
  out[80 + t] = __any_sync(half, t == 20 ? 1 : 0) * 10 + __all_sync(half, t < 20 ? 1 : 0);
  out[120 + t] = __match_any_sync(0xffffff, t / 5);
  if (t % 2 == 1) out[160 + t] = __activemask();
}

struct Sums {
  float real;
  unsigned wrapping, bits, claimed;
  int least;
  unsigned long long most;
};

__global__ void contend(Sums* sums) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&sums->real, 0.5F);
  atomicInc(&sums->wrapping, 6);
  atomicOr(&sums->bits, 1U << i % 20);
  atomicMin(&sums->least, -static_cast<int>(i));
  atomicMax(&sums->most, static_cast<unsigned long long>(i) << 32);
  for (unsigned seen = 0, wanted = 1; seen != wanted;) {
    wanted = seen;
    seen = atomicCAS(&sums->claimed, wanted, wanted + 1);
  }
}

__global__ void calculate(unsigned* out) {
  const auto two = static_cast<float>(out[0] + 2);
  const unsigned results[] = {
      static_cast<unsigned>(__float2int_rn(8 * rsqrtf(8 * two))),
      static_cast<unsigned>(__float2int_rn(__powf(two, 5) * __saturatef(two))),
      static_cast<unsigned>(__float2int_rd(-two / 4) + 10),
      __float_as_uint(two),
      __brev(out[0] + 6),
      static_cast<unsigned>(__clz(static_cast<int>(out[0])) + __ffs(8) + __popc(7)),
      max(out[0] + 3, 2U) + static_cast<unsigned>(min(two, NAN))};
  for (const unsigned result : results) *out++ = result;
}

#ifndef __CUDACC__
__global__ void deadlock() {
  if (threadIdx.x == 0) {
    __syncwarp();
  } else {
    __syncthreads();
  }
}
#endif

}  // namespace

TEST_SUITE("cuda features") {
  TEST_CASE("barriers, shared and constant memory, with and without a frame") {
    const Buffer<int> in(std::vector<int>(std::size_t{7} * 256, 2));
    const Buffer<int> sums(7);
    const int one = 1;
    REQUIRE(cudaMemcpyToSymbol(offset, &one, sizeof one) == cudaSuccess);
    const auto run = [&] {
      sums.clear();
      dvrprof::launch(sum_blocks, 7, 256, in.data(), sums.data());
      CHECK(sums.to_host() == std::vector<int>(7, 3 * 256));
    };
    run();
    const Counts counts = profile(1, 1, {}, run);
    CHECK(counts.totals.requests == 7 * 8);
    CHECK(spell(counts.stores) == "requests 7, lanes 7, sectors 7");
  }

  TEST_CASE("a __grid_constant__ parameter is no global memory") {
    Weights weights{};
    weights.values[31] = 7;
    const Buffer<int> sums(std::vector<int>(32, 1));
    const Counts counts =
        profile(32, 1, {}, [&] { dvrprof::launch(weigh, 1, 32, weights, sums.data()); });
    CHECK(spell(counts.totals) == "requests 1, lanes 32, sectors 4, L1 0, L2 0, DRAM 4");
    CHECK(sums.at(0) == 8);
  }

  TEST_CASE("shuffles") {
    const std::vector<unsigned> out = run_rows(shuffle, 64, 4);
    for (unsigned t = 0; t < 64; ++t) {
      CHECK(out[t] == t / 8 * 8 + 3);
      CHECK(out[64 + t] == (t % 16 < 2 ? t : t - 2));
      CHECK(out[128 + t] == (t % 32 >= 27 ? t : t + 5));
      CHECK(out[192 + t] == (t ^ 9));
    }
  }

  TEST_CASE("votes, among parts of a warp too") {
    const std::vector<unsigned> out = run_rows(vote, 40, 5);
    CHECK(out[39] == 1410);
    CHECK(out[40 + 1] == 0x9249);
    CHECK(out[40 + 17] == 0x240000);
    CHECK(out[80 + 1] == 1);
    CHECK(out[80 + 17] == 10);
    CHECK(out[120 + 6] == 0x3e0);
    CHECK(out[120 + 23] == 0xf00000);
    CHECK(out[160 + 3] == 0xaaaaaa);
  }

  TEST_CASE("atomics from many blocks") {
    const Buffer<Sums> buffer(1);
    buffer.clear();
    dvrprof::launch(contend, 20, 10, buffer.data());
    const Sums sums = buffer.at(0);
    CHECK(sums.real == 100);
    CHECK(sums.wrapping == 200 % 7);
    CHECK(sums.bits == 0xfffff);
    CHECK(sums.claimed == 200);
    CHECK(sums.least == -199);
    CHECK(sums.most == 199ULL << 32);
  }

  TEST_CASE("device maths") {
    CHECK(run_rows(calculate, 1, 7) ==
          std::vector<unsigned>{2, 32, 9, 0x40000000, 0x60000000, 39, 5});
  }

  TEST_CASE("cudaMalloc aligns to 256 bytes") {
    for (const std::size_t bytes : {1, 100, 1 << 20})
      CHECK(reinterpret_cast<std::uintptr_t>(Buffer<char>(bytes).data()) % 256 == 0);
  }

  TEST_CASE("an impossible launch is refused") {
    CHECK_FAILS_WITH("0x1x1 blocks", dvrprof::launch(shuffle, 0, 32, nullptr));
    CHECK_FAILS_WITH("at most 1024 threads", dvrprof::launch(shuffle, 1, dim3(64, 32), nullptr));
  }

#ifndef __CUDACC__
  TEST_CASE("a deadlock is an error, and marks the frame as incomplete") {
    const Counts counts = profile(
        1, 1, {}, [] { CHECK_FAILS_WITH("deadlock in warp 0", dvrprof::launch(deadlock, 3, 32)); });
    CHECK_FALSE(counts.complete);
    CHECK_FAILS_WITH("dvrprof::launch", deadlock());
  }
#endif
}
