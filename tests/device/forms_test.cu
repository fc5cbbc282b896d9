// The forms that an access takes in other people's code.
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>
#include <numeric>
#include <random>
#include <set>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

using namespace testing;
using examples::Buffer;

namespace {

struct WarpRun {
  Counts counts;
  std::vector<int> data;
};

/// One warp on 1024 ints, each of which holds its index.
WarpRun run_warp(void (*kernel)(int*)) {
  std::vector<int> values(1024);
  std::iota(values.begin(), values.end(), 0);
  const Buffer<int> data(values);
  const Counts counts = profile(32, 1, {{"data", data.data(), data.bytes()}},
                                [&] { dvrprof::launch(kernel, 1, 32, data.data()); });
  return {counts, data.to_host()};
}

__global__ void use_cache_operators(int* data) {
  const int* const own = data + threadIdx.x;
  int sum = DVRPROF_LDCG(own);
  sum += DVRPROF_LDCV(own);
  sum += DVRPROF_LDG(own);
  sum += DVRPROF_LDCA(own);
  sum += DVRPROF_LDCS(own);
  sum += DVRPROF_LDLU(own);
  DVRPROF_STWB(data + 32 + threadIdx.x, sum);
  DVRPROF_STCG(data + 64 + threadIdx.x, 1);
  DVRPROF_STCS(data + 96 + threadIdx.x, 2);
  DVRPROF_STWT(data + 128 + threadIdx.x, 3);
}

__global__ void use_atomics(int* data) {
  __shared__ int shared;
  atomicExch(DVRPROF_ATOMIC(&shared), 1);
  atomicAdd(DVRPROF_ATOMIC(&data[threadIdx.x % 2 == 0 ? 0 : 8]), 2);
  if (threadIdx.x == 0) data[1] = atomicCAS(DVRPROF_ATOMIC(data + 100), 100, 7);
}

template <int stride, class T>
__host__ __device__ T& strided(T* data, unsigned i) {
  return data[std::size_t{stride} * i];
}

struct Packed {
  unsigned low : 4, high : 28;
};

/// Its assignment returns nothing, as those of some vector libraries do.
struct Terse {
  int value;
  __device__ void operator=(int given) { value = given; }
};

__host__ __device__ int first_of(const int* __restrict__ const data) {
  return DVRPROF_LOAD(data[0]);
}

__global__ void use_odd_syntax(int* data) {
  const unsigned i = threadIdx.x;
  DVRPROF_PIXEL(strided<1, int>(data, i), strided<1, int>(data, 0));
  DVRPROF_COUNT("commas", strided<2, int>(data, 1));
  if (DVRPROF_BRANCH(strided<2, int>(data, 0))) return;
  DVRPROF_STORE(strided<2, int>(data + 64, i), DVRPROF_LOAD(strided<1, int>(data, i)));
  DVRPROF_STORE(reinterpret_cast<int2*>(data + 128)[i], {1, 2});
  DVRPROF_STORE(reinterpret_cast<Terse*>(data + 192)[i], 3);
  DVRPROF_STORE(const_cast<volatile int*>(data + 224)[i],
                DVRPROF_LOAD(const_cast<volatile int*>(data)[i]));
  const auto twice = [=](auto index) { return 2 * DVRPROF_LOAD(data[index]) + first_of(data); };
  DVRPROF_STORE(data[256 + DVRPROF_LOAD(data[i])], twice(i));
}

__global__ void use_bit_fields(int* data) {
  Packed& own = reinterpret_cast<Packed*>(data)[threadIdx.x];
  const unsigned unseen = DVRPROF_LOAD(own.low);
  const unsigned seen = DVRPROF_LOAD(own).high;
  DVRPROF_STORE(own.low, (unseen + seen) % 16);
  DVRPROF_RECORD_STORE(&own, sizeof own);
}

__constant__ int changing_table[32];
__constant__ const int fixed_table[32] = {5};
__device__ int global_table[32];

__global__ void use_constants(int* data) {
  const int* const tables[] = {changing_table, fixed_table, global_table, data};
  data[threadIdx.x + 64] = DVRPROF_LOAD(tables[threadIdx.x % 4][0]);
  DVRPROF_RECORD_LOAD(fixed_table, sizeof fixed_table);
  DVRPROF_RECORD_LOAD(static_cast<const void*>(tables), sizeof tables);
}

__global__ void record_ranges(const char* pool, const int2* ranges) {
  DVRPROF_PIXEL(threadIdx.x);
  DVRPROF_RECORD_LOAD(pool + ranges[threadIdx.x].x, ranges[threadIdx.x].y);
}

/// Code that is not to be edited.
template <class Pointer>
struct Foreign {
  Pointer values;
  __host__ __device__ auto& operator()(unsigned x, unsigned y) const { return values[32 * y + x]; }
};
constexpr unsigned foreign_line = __LINE__ - 2;

template <class Iterator>
__device__ int sum_of(Iterator first, Iterator last) {
  int sum = 0;
#pragma unroll 1
  while (first != last) sum += *first++;
  return sum;
}

struct Wrapped {
  Foreign<dvrprof::LoadPointer<const int>> in;
  dvrprof::StorePointer<int> out;
  dvrprof::UpdatePointer<int> sums;
  dvrprof::LoadPointer<int2> pairs;
};

__global__ void use_wrapped(Wrapped arrays) {
  const unsigned i = threadIdx.x;
  arrays.out[i] = max(arrays.in(i, 1), 40);
  arrays.sums[i] += sum_of(arrays.in.values, 3 + arrays.in.values);
  int* const plain = arrays.out + 32;
  plain[i] = (arrays.pairs + 1)->y;
}

}  // namespace

TEST_SUITE("forms") {
  TEST_CASE(".cg, .cv and .lu go past L1, and the other operators through it") {
    const auto [counts, data] = run_warp(use_cache_operators);
    CHECK(spell(counts.totals) == "requests 6, lanes 192, sectors 24, L1 8, L2 12, DRAM 4");
    CHECK(counts.l1_misses.bypassed == 12);
    CHECK(spell(counts.stores) == "requests 4, lanes 128, sectors 16");
    CHECK(std::vector{data[37], data[69], data[101], data[133]} == std::vector{30, 1, 2, 3});
  }

  TEST_CASE("atomics count if they are global") {
    const auto [counts, data] = run_warp(use_atomics);
    CHECK(spell(counts.atomics) == "requests 2, lanes 33, sectors 3");
    CHECK(std::vector{data[0], data[8], data[1], data[100]} == std::vector{32, 40, 100, 7});
  }

  TEST_CASE("commas, braces, volatile, restrict, lambdas and hooks within hooks") {
    const auto [counts, data] = run_warp(use_odd_syntax);
    CHECK(counts.pixels.requests == dvrprof::PixelMap(32, 5));
    CHECK(counts.l1_misses.bypassed == 4);  // the volatile load
    CHECK(spell(counts.stores) == "requests 5, lanes 160, sectors 28");
    CHECK(counts.counters.at(0).total == 64);
    CHECK(std::vector{data[70], data[135], data[195], data[227], data[259]} ==
          std::vector{3, 2, 3, 3, 6});
  }

  TEST_CASE("a bit-field has no address, so only its struct is recorded") {
    const auto [counts, data] = run_warp(use_bit_fields);
    CHECK(counts.totals.requests == 1);
    CHECK(counts.stores.requests == 1);
    CHECK(data[18] == 19);
  }

  TEST_CASE("constant memory stays out of the caches, and a __device__ variable does not") {
    const auto [counts, data] = run_warp(use_constants);
    CHECK(spell(counts.totals) == "requests 1, lanes 16, sectors 2, L1 0, L2 0, DRAM 2");
    CHECK(data[65] == 5);
  }

  TEST_CASE("a range takes a request for each 16 bytes, at any alignment") {
    const Buffer<char> pool(4096);
    for (int seed = 0; seed < repetitions(12); ++seed) {
      CAPTURE(seed);
      std::mt19937 random(seed);
      std::vector<int2> ranges(32);
      for (int2& range : ranges)
        range = {int(random() % (20 << seed % 7)), int(random() % (5 + 9 * seed))};
      const Buffer<int2> on_device(ranges);
      const Counts counts = profile_twice(32, 1, {{"pool", pool.data(), pool.bytes()}}, [&] {
        dvrprof::launch(record_ranges, 1, 32, pool.data(), on_device.data());
      });

      dvrprof::Totals expected;
      std::set<int> all;
      for (int first = 0; first < 200; first += 16) {
        std::set<int> bytes, sectors;
        for (const int2 range : ranges) {
          for (int i = first; i < std::min(first + 16, range.y); ++i) bytes.insert(range.x + i);
          expected.active_lanes += first < range.y ? 1 : 0;
        }
        for (const int byte : bytes) sectors.insert(byte / 32);
        all.insert(sectors.begin(), sectors.end());
        expected.requests += bytes.empty() ? 0 : 1;
        expected.sectors += sectors.size();
        expected.used_bytes += bytes.size();
      }
      expected.l1_hits = expected.sectors - all.size();
      expected.dram_sectors = all.size();
      CHECK(spell(counts.totals) == spell(expected));
      CHECK(counts.totals.used_bytes == expected.used_bytes);
    }
  }

  TEST_CASE("a wrapped pointer records in code that has no hooks, on that code's line") {
    static_assert(sizeof(dvrprof::LoadPointer<int>) == sizeof(int*) && std::is_trivial_v<Wrapped>);
    std::vector<int> values(256);
    std::iota(values.begin(), values.end(), 0);
    const Buffer<int> data(values);
    const Wrapped arrays{
        {data.data()}, data.data() + 64, data.data() + 128, reinterpret_cast<int2*>(data.data())};
    CHECK(arrays.sums != nullptr);
    CHECK(arrays.in.values + 64 - arrays.in.values == 64);
    const Counts counts = profile(1, 1, {}, [&] { dvrprof::launch(use_wrapped, 1, 32, arrays); });
    CHECK(spell(counts.stores) == "requests 2, lanes 64, sectors 8");
    CHECK(counts.totals.requests == 6);
    const auto site = std::find_if(counts.sites.begin(), counts.sites.end(), [](const auto& one) {
      return contains(one.file, "forms_test.cu");
    });
    REQUIRE(site != counts.sites.end());
    CHECK(site->line == foreign_line);
    CHECK(site->totals.sectors == 4);
    CHECK(std::vector{data.at(64), data.at(95), data.at(96), data.at(130)} ==
          std::vector{40, 63, 3, 133});
  }
}
