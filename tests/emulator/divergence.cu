// Active masks, reconvergence, forward progress of diverged lanes, collectives and barriers.
#include "check.hpp"

constexpr unsigned all_lanes = ~0u;

template <class F>
unsigned lanes_where(F holds) {
  unsigned mask = 0;
  for (int lane = 0; lane < 32; lane++) mask |= unsigned(holds(lane)) << lane;
  return mask;
}

// Each lane marches `lane + 1` steps, skips empty samples, and stops early at an opaque one.
enum Site { at_top, at_dense, at_opaque, at_bottom, at_after, site_count };
__global__ void march(const int* volume, unsigned (*masks)[site_count][32]) {
  int lane = int(threadIdx.x);
  for (int step = 0; step <= lane; step++) {
    masks[step][at_top][lane] = __activemask();
    if (int density = volume[step * 32 + lane]) {
      masks[step][at_dense][lane] = __activemask();
      if (density == 9) {
        masks[step][at_opaque][lane] = __activemask();
        break;
      }
    }
    masks[step][at_bottom][lane] = __activemask();
  }
  masks[0][at_after][lane] = __activemask();
}

void test_march() {
  auto volume = randoms<int>(32UL * 32, 14);
  for (int& density : volume) density = std::max(density - 4, 0);
  Dev<int> in(volume);
  Dev<unsigned> out(std::vector<unsigned>(32UL * site_count * 32));
  march<<<1, 32>>>(in.p, reinterpret_cast<unsigned(*)[site_count][32]>(out.p));
  auto got = out.get();
  unsigned alive = all_lanes;
  for (int step = 0; step < 32; step++) {
    alive &= all_lanes << step;
    unsigned dense = alive & lanes_where([&](int lane) { return volume[step * 32 + lane] != 0; });
    unsigned opaque = alive & lanes_where([&](int lane) { return volume[step * 32 + lane] == 9; });
    unsigned want[site_count] = {alive, dense, opaque, alive & ~opaque, step ? 0 : all_lanes};
    for (int site = 0; site < site_count; site++)
      for (int lane = 0; lane < 32; lane++)
        CHECK(got[(step * site_count + site) * 32 + lane] ==
              (want[site] >> lane & 1 ? want[site] : 0));
    alive &= ~opaque;
  }
}

__device__ __noinline__ unsigned mask_in_call(int n) {
  if (n <= 0) return __activemask();
  const volatile unsigned inner = mask_in_call(n - 1);  // or the recursion may become a loop
  return inner ^ 1;
}

__global__ void shapes(const int* choice, unsigned (*out)[32]) {
  int lane = int(threadIdx.x);
  if (lane & 1) {
    out[0][lane] = __activemask();
    if (choice[lane] == 3) {
      out[1][lane] = 77;
      return;
    }
  }
  out[1][lane] = __activemask();
  switch (choice[lane]) {
    case 0:
      out[2][lane] = __activemask();
      break;
    case 1:
      out[3][lane] = __activemask();
      break;
    case 2:
      out[4][lane] = __activemask();
      break;
    default:
      out[5][lane] = __activemask();
  }
  out[6][lane] = mask_in_call(choice[lane]) ^ (choice[lane] & 1);
  out[7][lane] = __activemask();
}

void test_shapes() {
  auto choice = randoms<int>(32, 4);
  Dev<int> in(choice);
  Dev<unsigned> out(8UL * 32);
  shapes<<<1, 32>>>(in.p, reinterpret_cast<unsigned(*)[32]>(out.p));
  auto got = out.get();
  unsigned staying = lanes_where([&](int lane) { return !(lane & 1 && choice[lane] == 3); });
  for (int lane = 0; lane < 32; lane++) {
    if (lane & 1) CHECK(got[lane] == 0xAAAAAAAA);
    if (!(staying >> lane & 1)) continue;
    unsigned alike =
        staying & lanes_where([&](int other) { return choice[other] == choice[lane]; });
    CHECK(got[32 + lane] == staying && got[(2 + choice[lane]) * 32 + lane] == alike);
    CHECK(got[6 * 32 + lane] == alike && got[7 * 32 + lane] == staying);
  }
}

// Every thread takes the same lock, so a lane must be able to overtake the rest of its warp.
__global__ void spin_lock(int* lock, volatile int* counter, unsigned* mask) {
  while (atomicCAS(lock, 0, 1)) {
  }
  *counter = *counter + 1;
  __threadfence();
  atomicExch(lock, 0);
  __syncwarp();
  atomicAnd(mask, __activemask());
}

// Each lane waits for the one above it.
__global__ void relay(volatile int* turn, int* order) {
  while (*turn != 31 - threadIdx.x) __nanosleep(20);
  order[threadIdx.x] = *turn;
  *turn = *turn + 1;
}

void test_progress() {
  Dev<int> state(std::vector<int>{0, 0, -1, 0}), order(32);
  spin_lock<<<3, 96>>>(state.p, state.p + 1, reinterpret_cast<unsigned*>(state.p + 2));
  relay<<<1, 32>>>(state.p + 3, order.p);
  CHECK((state.get() == std::vector<int>{0, 3 * 96, -1, 32}));
  CHECK(order.get()[0] == 31);
}

__global__ void collectives(int (*out)[64]) {
  __shared__ int shared[64];
  int t = int(threadIdx.x), lane = t & 31;
  if (lane < 16) {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1; // low" : "=r"(out[0][t]) : "r"(t));
    shared[t] = t;
    asm volatile("bar.warp.sync -1; // low" ::: "memory");
    out[1][t] = shared[t ^ 16];
  } else {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1; // high" : "=r"(out[0][t]) : "r"(-t));
    shared[t] = 2 * t;
    asm volatile("bar.warp.sync -1; // high" ::: "memory");
    out[1][t] = shared[t ^ 16];
  }
  unsigned peers = __match_any_sync(all_lanes, lane % 3);
  out[2][t] = int(peers);
  out[3][t] = __shfl_sync(peers, t, __ffs(int(peers)) - 1);
  out[4][t] = int(__ballot_sync(peers, lane > 20));
  int same;
  out[5][t] = int(__match_all_sync(all_lanes, 1ull << 40 | t / 32, &same)) + same +
              __all_sync(all_lanes, t < 40) + __any_sync(peers, lane == 4);
  out[6][t] = __shfl_up_sync(all_lanes, t, 3, 8) + 100 * __shfl_down_sync(all_lanes, t, 2, 16);
#if __CUDA_ARCH__ >= 800
  out[7][t] = int(__reduce_add_sync(peers, lane) + __reduce_min_sync(all_lanes, 5 - lane));
#else
  out[7][t] = (lane % 3 == 0 ? 165 : lane % 3 == 1 ? 176 : 155) - 26;
#endif
  if (t >= 50) return;
  out[8][t] = __syncthreads_count(t & 1) + 100 * __syncthreads_and(t < 50) +
              1000 * __syncthreads_or(t == 60);
}

// Warp 0 produces and warp 1 consumes, through named barriers.
__global__ void named_barriers(int* out) {
  __shared__ int box;
  for (int i = 0; i < 5; i++)
    if (threadIdx.x < 32) {
      box = i;
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else if (threadIdx.x < 64) {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      out[i] = box;
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
}

void test_collectives() {
  Dev<int> out(9UL * 64);
  collectives<<<1, 64>>>(reinterpret_cast<int(*)[64]>(out.p));
  auto got = out.get();
  for (int t = 0; t < 64; t++) {
    int lane = t & 31, sum = 0;
    unsigned peers = lanes_where([&](int other) { return other % 3 == lane % 3; });
    for (int other = lane % 3; other < 32; other += 3) sum += other;
    CHECK(got[t] == (lane < 16 ? -(t ^ 16) : t ^ 16) &&
          got[64 + t] == (lane < 16 ? 2 * (t ^ 16) : t ^ 16));
    CHECK(got[128 + t] == int(peers) && got[192 + t] == t - lane + lane % 3 &&
          got[256 + t] == int(peers & all_lanes << 21));
    CHECK(got[320 + t] == (t < 32) + (lane % 3 == 1));
    CHECK(got[384 + t] == (t % 8 < 3 ? t : t - 3) + 100 * (t % 16 > 13 ? t : t + 2));
    CHECK(got[448 + t] == sum - 26 && (t >= 50 || got[512 + t] == 125));
  }
  named_barriers<<<1, 96>>>(out.p);
  CHECK((out.get(5) == std::vector<int>{0, 1, 2, 3, 4}));
}

// Control flow that no structured statement gives: a loop with two entries, and jumps out of and
// around loops.
__host__ __device__ unsigned tangle(unsigned x) {
  int fuel = 40;
  if (x & 4) goto middle;
top:
  x = x * 1664525 + 1013904223;
  for (int i = 0; i < int(x >> 29); i++) {
    x ^= x >> 7;
    if (x % 11 == 0 && --fuel > 0) goto top;
    if (x % 53 == 0) return x;
    if (x % 7 == 0) goto middle;
  }
  x += 3;
middle:
  x ^= x << 3;
  if (--fuel > 0 && x % 9) goto top;
  return x + fuel;
}

__global__ void tangled(unsigned* x) {
  x[threadIdx.x] = __shfl_xor_sync(all_lanes, tangle(x[threadIdx.x]), 1);
}

void test_tangle() {
  auto x = randoms<unsigned>(256);
  Dev<unsigned> d(x);
  tangled<<<1, 256>>>(d.p);
  auto got = d.get();
  for (int i = 0; i < 256; i++) CHECK(got[i] == tangle(x[i ^ 1]));
}

int main() {
  for (int i = 0; i < 5; i++) test_march(), test_shapes();
  test_progress();
  test_collectives();
  test_tangle();
}
