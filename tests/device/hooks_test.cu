// The hooks in ordinary kernels. Both back ends must give the counts worked out here.
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>
#include <numeric>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

using namespace testing;
using examples::Buffer;

namespace {

/// Profiles one block of a kernel that takes 4096 zeroed ints, tagged "data".
Counts profile_block(void (*kernel)(int*), unsigned threads = 32) {
  const Buffer<int> data(4096);
  data.clear();
  return profile(64, 1, {{"data", data.data(), data.bytes()}},
                 [&] { dvrprof::launch(kernel, 1, threads, data.data()); });
}

/// Each line's requests and active lanes, from the top of the file down.
std::string by_line(const Counts& counts) {
  std::string text;
  for (const dvrprof::SiteReport& site : counts.sites) {
    text +=
        std::to_string(site.totals.requests) + '/' + std::to_string(site.totals.active_lanes) + ' ';
  }
  return text;
}

__global__ void copy_any_shape(const int* in, int* out, int count) {
  const int block =
      static_cast<int>((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x);
  const int thread =
      static_cast<int>((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
  const int i = block * static_cast<int>(blockDim.x * blockDim.y * blockDim.z) + thread;
  if (i >= count) return;
  DVRPROF_PIXEL(i % 20, i / 20);
  DVRPROF_STORE(out[i], DVRPROF_LOAD(in[i]) + 1);
}
constexpr unsigned copy_line = __LINE__ - 2;

__global__ void return_early(int* data) {
  const unsigned lane = threadIdx.x;
  DVRPROF_PIXEL(lane, 0);
  int sum = DVRPROF_LOAD(data[lane]);
  if (lane >= 8) return;
  sum += DVRPROF_LOAD(data[lane + 32]);
  data[lane + 64] = sum;
}

__global__ void branch_and_join(int* data) {
  const unsigned lane = threadIdx.x;
  int sum = 0;
  if (lane % 4 == 0) {
    sum += DVRPROF_LOAD(data[lane]);
  } else {
    if (lane < 16) sum += DVRPROF_LOAD(data[lane + 32]);
    sum *= DVRPROF_LOAD(data[lane + 64]);
  }
  data[lane + 128] = sum + DVRPROF_LOAD(data[lane + 96]);
}

__global__ void nested_loops(int* data) {
  const unsigned lane = threadIdx.x;
  int sum = 0;
#pragma unroll 1
  for (unsigned i = 0; i <= lane % 2; ++i) {
    DVRPROF_SCOPE("row");
#pragma unroll 1
    for (unsigned j = 0; j <= (lane + i) % 4; ++j) {
      DVRPROF_SCOPE("cell");
      sum += DVRPROF_LOAD(data[j]);
    }
    sum += DVRPROF_LOAD(data[i]);
  }
  data[lane + 64] = sum + DVRPROF_LOAD(data[lane]);
}

__global__ void break_and_continue(int* data) {
  const unsigned lane = threadIdx.x;
  int sum = 0;
#pragma unroll 1
  for (unsigned i = 0; i < 4; ++i) {
    DVRPROF_SCOPE("step");
    if (lane < 8 && i == 2) break;
    if (lane % 2 == i % 2) continue;
    sum += DVRPROF_LOAD(data[i]);
  }
  data[lane + 64] = sum + DVRPROF_LOAD(data[lane]);
}

__host__ __device__ int fetch(const int* data, unsigned i) { return DVRPROF_LOAD(data[i]); }

__global__ void call_from_two_branches(int* data) {
  const unsigned lane = threadIdx.x;
  if (lane < 10) {
    DVRPROF_SCOPE("left");
    data[lane + 64] = fetch(data, lane);
  } else {
    DVRPROF_SCOPE("right");
    data[lane + 128] = fetch(data, 0);
  }
}

__global__ void loop_without_scope(int* data) {
  int sum = 0;
#pragma unroll 1
  for (unsigned i = 0; i <= threadIdx.x % 3; ++i) sum += DVRPROF_LOAD(data[i]);
  data[threadIdx.x + 64] = sum;
}
[[maybe_unused]] constexpr unsigned unscoped_line = __LINE__ - 3;

template <int depth>
__device__ int nest(const int* data) {
  if constexpr (depth == 0) {
    DVRPROF_SCOPE("too deep");
    return DVRPROF_LOAD(data[0]);
  } else {
    DVRPROF_SCOPE("level");
    return nest<depth - 1>(data);
  }
}

__global__ void deep_scopes(int* data) {
  DVRPROF_SCOPE("top");
  const int deep = nest<12>(data);
  data[threadIdx.x + 64] = deep + DVRPROF_LOAD(data[1]);
}

template <class A, class B>
struct Pair {
  A a;
  B b;
};

struct alignas(32) Wide {
  float values[16];
};

__global__ void load_many_types(int* data) {
  static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<char*>(data)));
  static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<uchar4*>(data)));
  static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<short3*>(data)));
  static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<double2*>(data)));
  static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<Pair<double, double>*>(data)));
  static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<Wide*>(data)));
}

__global__ void evaluate_once(int* results) {
  int from = 0;
  int to = 1;
  int x = 0;
  DVRPROF_PIXEL(x++, 0);
  auto* const address = &DVRPROF_LOAD(results[from++]);
  static_assert(std::is_same_v<decltype(address), const int* const>);
  DVRPROF_STORE(results[to++], address == results ? 7 : 0);
  results[2] = 100 * x + 10 * from + to;
}

__global__ void use_other_memories(int* data) {
  __shared__ int tile[32];
  int* const dynamic = dvrprof::dynamic_shared<int>();
  int local[4] = {data[0], data[1], data[2], data[3]};
  DVRPROF_STORE(tile[threadIdx.x], 1);
  DVRPROF_STORE(dynamic[threadIdx.x], 2);
  __syncthreads();
  const int* const either = threadIdx.x < 5 ? data : tile;
  data[threadIdx.x + 64] =
      DVRPROF_LOAD(local[threadIdx.x % 4]) + DVRPROF_LOAD(either[0]) + DVRPROF_LOAD(dynamic[0]);
}

__global__ void name_far_pixels(int* data) {
  const long long coordinates[] = {-1, 64, 1LL << 24, (1LL << 32) + 1, -(1LL << 32), 63};
  DVRPROF_PIXEL(coordinates[threadIdx.x], 0);
  data[threadIdx.x + 64] = DVRPROF_LOAD(data[0]);
}

}  // namespace

TEST_SUITE("hooks") {
  TEST_CASE("a launch of any shape, with partial warps and early returns") {
    // 12 blocks of 45 threads are a warp of 32 and one of 13 each. The last 40 threads return.
    constexpr int count = 500;
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    const Buffer<int> in(values);
    const Buffer<int> out(count);
    const dim3 grid(2, 3, 2);
    const dim3 block(5, 3, 3);
    const Counts counts = profile(20, 25, {{"in", in.data(), in.bytes()}}, [&] {
#ifdef __CUDACC__
      copy_any_shape<<<grid, block>>>(in.data(), out.data(), count);
#else
      dvrprof::launch(copy_any_shape, grid, block, in.data(), out.data(), count);
#endif
    });
    std::iota(values.begin(), values.end(), 1);
    CHECK(out.to_host() == values);
    CHECK(counts.totals.requests == 23);
    CHECK(counts.totals.active_lanes == count);
    CHECK(counts.pixels.requests == dvrprof::PixelMap(count, 1));
    for (int i = 0; i < count; ++i)
      CHECK(counts.pixels.active_lanes[i] == (i >= 495 ? 5 : i % 45 < 32 ? 32 : 13));
    CHECK(counts.allocations.at(1).name == "untagged");
    CHECK(counts.allocations.at(1).stores.active_lanes == count);
    CHECK(contains(counts.sites.at(0).file, "hooks_test.cu"));
    CHECK(counts.sites.at(0).line == copy_line);
    CHECK(counts.sites.at(0).code == "in[i]; out[i]");
    CHECK(counts.launches.at(0).blocks == 12);
    CHECK(counts.launches.at(0).warps_per_block == 2);
  }

  TEST_CASE("a lane that has returned stays bound to its pixel") {
    const Counts counts = profile_block(return_early);
    CHECK(by_line(counts) == "1/32 1/8 ");
    CHECK(counts.pixels.requests[20] == 1);
    CHECK(counts.pixels.warp_requests[20] == 2);
  }

  TEST_CASE("lanes meet again after a branch") {
    const Counts counts = profile_block(branch_and_join);
    CHECK(by_line(counts) == "1/8 1/12 1/24 1/32 ");
    CHECK(counts.warnings.empty());
  }

  TEST_CASE("lanes meet again after each of two nested loops") {
    // Row 0 has 32 lanes with 1 to 4 cells: 80 in all. Row 1 has the 16 odd lanes, with 3 or 1: 32.
    const Counts counts = profile_block(nested_loops);
    CHECK(by_line(counts) == "7/112 2/48 1/32 ");
    CHECK(counts.scopes.at(0).name == "cell");
    CHECK(counts.scopes.at(0).totals.requests == 7);
    CHECK(counts.scopes.at(1).totals.requests == 2);
    CHECK(counts.warnings.empty());
  }

  TEST_CASE("break and continue") {
    // Half the lanes load in each step: 16, 16, and after 8 have left, 12 and 12.
    CHECK(by_line(profile_block(break_and_continue)) == "4/56 1/32 ");
  }

  TEST_CASE("one function called from two scopes") {
    const Counts counts = profile_block(call_from_two_branches);
    CHECK(by_line(counts) == "2/32 ");
    CHECK(counts.scopes.at(0).totals.active_lanes == 10);
    CHECK(counts.scopes.at(1).totals.active_lanes == 22);
  }

  TEST_CASE("the CPU back end names a loop that it had to guess") {
    const Counts counts = profile_block(loop_without_scope);
    CHECK(by_line(counts) == "3/63 ");
#ifdef __CUDACC__
    CHECK(counts.warnings.empty());
#else
    CHECK(contains(counts.warnings.at(0), "hooks_test.cu:" + std::to_string(unscoped_line)));
    CHECK(contains(counts.warnings.at(0), "DVRPROF_SCOPE"));
#endif
  }

  TEST_CASE("scopes deeper than eight count for the eighth, and unwind properly") {
    const Counts counts = profile_block(deep_scopes);
    REQUIRE(counts.scopes.size() == 2);
    CHECK(counts.scopes[0].name == "level");
    CHECK(counts.scopes[1].name == "top");
  }

  TEST_CASE("a value splits by its size and alignment") {
    CHECK(by_line(profile_block(load_many_types, 1)) == "1/1 1/1 3/3 1/1 2/2 4/4 ");
  }

  TEST_CASE("operands are evaluated once, within a frame and outside one") {
    const Buffer<int> results(3);
    const auto run = [&] {
      results.clear();
      dvrprof::launch(evaluate_once, 1, 1, results.data());
      CHECK(results.to_host() == std::vector<int>{0, 7, 112});
    };
    run();
    CHECK(profile(1, 1, {}, run).totals.requests == 1);
    run();
  }

  TEST_CASE("host code only loads") {
    const int value = 42;
    const Counts counts = profile(1, 1, {}, [&] { CHECK(fetch(&value, 0) == 42); });
    CHECK(counts.totals.requests == 0);
    CHECK(contains(counts.warnings.at(0), "no hook ran"));
  }

  TEST_CASE("shared and local memory stay out of the caches") {
    const Buffer<int> data(128);
    data.clear();
    const Counts counts = profile(1, 1, {}, [&] {
      dvrprof::launch(use_other_memories, dvrprof::LaunchConfig{1, 32, 32 * sizeof(int)},
                      data.data());
    });
    CHECK(spell(counts.totals) == "requests 1, lanes 5, sectors 1, L1 0, L2 0, DRAM 1");
    CHECK(counts.stores.requests == 0);
    CHECK(data.at(64 + 9) == 3);
  }

  TEST_CASE("a pixel outside the frame is counted and reported, not written") {
    const Counts counts = profile_block(name_far_pixels, 6);
    dvrprof::PixelMap expected(64);
    expected.set(63, 1);
    CHECK(counts.pixels.requests == expected);
    CHECK(counts.pixels_outside_frame == 5);
    CHECK(counts.totals.active_lanes == 6);
    CHECK(contains(counts.warnings.at(0), "outside the frame 5 times"));
  }
}
