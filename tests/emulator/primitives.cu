// CUB's block and warp primitives, cooperative groups, and libcu++'s atomics and barriers.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

#include "check.hpp"

namespace cg = cooperative_groups;
constexpr int thread_count = 128, item_count = 4, tile_size = thread_count * item_count;

__global__ void block_wide(const int* in, int* scanned, int* sorted, int* total) {
  using Load = cub::BlockLoad<int, thread_count, item_count, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<int, thread_count, item_count, cub::BLOCK_STORE_VECTORIZE>;
  int items[item_count], sums[item_count];
  Load().Load(in, items);
  int sum = cub::BlockReduce<int, thread_count>().Sum(items);
  if (threadIdx.x == 0) *total = sum;
  cub::BlockScan<int, thread_count>().InclusiveSum(items, sums);
  Store().Store(scanned, sums);
  cub::BlockRadixSort<int, thread_count, item_count>().Sort(items);
  Store().Store(sorted, items);
}

__global__ void warp_wide(const int* in, int* scanned, int* sorted, int* totals) {
  using Sort = cub::WarpMergeSort<int, 1, 16>;
  __shared__ Sort::TempStorage sort[thread_count / 16];
  __shared__ cub::WarpScan<int, 8>::TempStorage scan[thread_count / 8];
  __shared__ cub::WarpReduce<int>::TempStorage reduce[thread_count / 32];
  int t = int(threadIdx.x), item[1] = {in[t]};
  cub::WarpScan<int, 8>(scan[t / 8]).InclusiveSum(item[0], scanned[t]);
  int sum = cub::WarpReduce<int>(reduce[t / 32]).Sum(item[0], 20);
  if (t % 32 == 0) totals[t / 32] = sum;
  Sort(sort[t / 16]).Sort(item, [](int a, int b) { return a < b; });
  sorted[t] = item[0];
}

void test_cub() {
  auto v = randoms<int>(tile_size, 2000), want = v;
  for (int& x : v) x -= 1000;
  Dev<int> in(v), scanned(tile_size), sorted(tile_size), totals(4);
  block_wide<<<1, thread_count>>>(in.p, scanned.p, sorted.p, totals.p);
  std::partial_sum(v.begin(), v.end(), want.begin());
  CHECK(scanned.get() == want && totals.get()[0] == want.back());
  want = v;
  std::sort(want.begin(), want.end());
  CHECK(sorted.get() == want);

  warp_wide<<<1, thread_count>>>(in.p, scanned.p, sorted.p, totals.p);
  want.resize(thread_count);
  for (int i = 0; i < thread_count; i += 8) std::partial_sum(&v[i], &v[i + 8], &want[i]);
  CHECK(scanned.get(thread_count) == want && totals.get()[2] == std::accumulate(&v[64], &v[84], 0));
  for (int i = 0; i < thread_count; i += 16)
    std::partial_sort_copy(&v[i], &v[i + 16], &want[i], want.data() + i + 16);
  CHECK(sorted.get(thread_count) == want);
}

__global__ void groups(const int* in, int (*out)[thread_count]) {
  alignas(16) __shared__ int staged[thread_count];
  cg::thread_block block = cg::this_thread_block();
  int t = int(threadIdx.x);
  cg::memcpy_async(block, staged, in, cuda::aligned_size_t<16>(sizeof staged));
  cg::wait(block);
  if (staged[t] % 3) {
    cg::coalesced_group active = cg::coalesced_threads();
    out[0][t] = int(active.size() * 100 + active.thread_rank());
    out[1][t] = cg::exclusive_scan(active, staged[t]);
    out[2][t] = int(cg::labeled_partition(active, staged[t] % 3).size());
  }
  out[3][t] = cg::reduce(cg::tiled_partition<16>(block), staged[t], cg::greater<int>());
  out[4][t] = cg::reduce(cg::tiled_partition<64>(block), staged[t], cg::plus<int>());
}

__global__ void rotate_across_grid(int* data, int rounds) {
  cg::grid_group grid = cg::this_grid();
  for (int i = 0; i < rounds; i++) {
    int value = data[(grid.thread_rank() + 100) % grid.size()];
    grid.sync();
    data[grid.thread_rank()] = value;
    grid.sync();
  }
}

void test_groups() {
  auto v = randoms<int>(thread_count, 1000);
  Dev<int> in(v), out(5UL * thread_count);
  groups<<<1, thread_count>>>(in.p, reinterpret_cast<int(*)[thread_count]>(out.p));
  auto got = out.get();
  for (int t = 0; t < thread_count; t++) {
    int size = 0, rank = 0, before = 0, alike = 0;
    for (int u = t & ~31; u <= (t | 31); u++)
      if (v[u] % 3)
        size++, rank += u < t, before += u < t ? v[u] : 0, alike += v[u] % 3 == v[t] % 3;
    if (v[t] % 3)
      CHECK(got[t] == size * 100 + rank && got[thread_count + t] == before &&
            got[2 * thread_count + t] == alike);
    CHECK(got[3 * thread_count + t] == *std::max_element(&v[t & ~15], &v[t | 15] + 1));
    CHECK(got[4 * thread_count + t] == std::accumulate(&v[t & ~63], &v[t | 63] + 1, 0));
  }

  v = randoms<int>(6UL * 64);
  Dev<int> data(v);
  int rounds = 3;
  void* arguments[] = {static_cast<void*>(&data.p), &rounds};
  OK(cudaLaunchCooperativeKernel(rotate_across_grid, 6, 64, arguments));
  std::rotate(v.begin(), v.begin() + 300, v.end());
  CHECK(data.get() == v);
  CHECK(cudaLaunchCooperativeKernel(rotate_across_grid, 1 << 20, 64, arguments) ==
        cudaErrorCooperativeLaunchTooLarge);
}

struct Totals {
  unsigned long long sum = 0;
  double real = 0;
  float largest = 0;
  int least = 0;
  unsigned wrapped = 0, product = 1;
  unsigned char small = 0;
  int neighbours = 0;
};

__global__ void atomics(Totals* totals) {
  int i = int(blockIdx.x * blockDim.x + threadIdx.x);
  cuda::atomic_ref<unsigned long long, cuda::thread_scope_device>(totals->sum)
      .fetch_add(1ull << 33);
  cuda::atomic_ref<double>(totals->real).fetch_add(0.5, cuda::memory_order_relaxed);
  cuda::atomic_ref<float>(totals->largest).fetch_max(float(i));
  cuda::atomic_ref<int>(totals->least).fetch_min(-i);
  cuda::atomic_ref<unsigned char>(totals->small).fetch_add(1);
  atomicInc(&totals->wrapped, 99);
  cuda::atomic_ref<unsigned> product(totals->product);
  for (unsigned old = product.load(); !product.compare_exchange_weak(old, old * 3);) {
  }

  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  alignas(Barrier) __shared__ char storage[sizeof(Barrier)];
  auto& barrier = reinterpret_cast<Barrier&>(storage);
  __shared__ int values[thread_count];
  if (threadIdx.x == 0) init(&barrier, thread_count);
  __syncthreads();
  values[threadIdx.x] = 1;
  barrier.arrive_and_wait();
  atomicAdd(&totals->neighbours, values[thread_count - 1 - threadIdx.x]);
}

void test_atomics() {
  Dev<Totals> totals(std::vector<Totals>(1));
  atomics<<<3, thread_count>>>(totals.p);
  Totals t = totals.get()[0];
  unsigned product = 1;
  for (int i = 0; i < 384; i++) product *= 3;
  CHECK(t.sum == 384ull << 33 && t.real == 192 && t.largest == 383 && t.least == -383);
  CHECK(t.small == 128 && t.wrapped == 84 && t.product == product && t.neighbours == 384);
}

int main() {
  test_cub();
  test_groups();
  test_atomics();
}
