// The kernels in which several lanes share one item, and each does one of its iterations. No block
// waits for another, and nothing fences. docs/scheduler.md describes the procedure's functions.
#pragma once

#include <cstring>
#include <type_traits>

#include "dvrprof/hooks.hpp"
#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

constexpr u32 split_block_threads = 128;

template <class Procedure, class = void>
constexpr bool commits = false;
template <class Procedure>
constexpr bool commits<Procedure, std::void_t<decltype(&Procedure::commit)>> = true;

template <class Procedure, class = void>
constexpr bool combines = false;
template <class Procedure>
constexpr bool combines<Procedure, std::void_t<decltype(&Procedure::combine)>> = true;

/// The value that another lane has. The whole warp must call it.
template <class Value>
__device__ Value value_of_lane(const Value& own, u32 lane) {
  u32 words[divide_up(sizeof(Value), sizeof(u32))] = {};
  memcpy(static_cast<void*>(words), &own, sizeof own);
  for (u32& word : words) word = __shfl_sync(all_lanes, word, static_cast<int>(lane % warp_size));
  Value other;
  memcpy(static_cast<void*>(&other), words, sizeof other);
  return other;
}

/// Up to that many iterations on one lane. Returns whether the item needs more.
template <class Procedure, class State>
__device__ bool iterate_alone(const Procedure& procedure, State& state, u32 iterations) {
#pragma unroll 1
  for (; iterations != 0 && procedure.is_live(state); --iterations) {
    typename Procedure::Probe probe{};
    const bool is_found = procedure.probe(state, 0, probe);
    if constexpr (commits<Procedure>) procedure.commit(state, 0);
    if (is_found) procedure.fold(state, probe);
    procedure.advance(state, 1);
  }
  return procedure.is_live(state);
}

/// Combines each lane's probe with those of the earlier lanes of its item. That takes log2(lanes)
/// shuffles in a row, where folding in turn takes `lanes`.
template <u32 lanes, class Procedure, class Probe>
__device__ Probe prefix_sum(const Procedure& procedure, Probe probe) {
#pragma unroll
  for (u32 distance = 1; distance < lanes; distance *= 2) {
    const Probe earlier = value_of_lane(probe, threadIdx.x - distance);
    if (threadIdx.x % lanes >= distance) probe = procedure.combine(earlier, probe);
  }
  return probe;
}

/// Folds the probes of an item's lanes into each one's state, in order. `found` is the warp's mask
/// of lanes that have one. Returns whether the item was still live at this lane's turn.
template <u32 lanes, class Procedure, class State, class Probe>
__device__ bool fold_lanes(const Procedure& procedure, State& state, Probe probe, u32 found) {
  const u32 lane = threadIdx.x % warp_size, place = lane % lanes, first = lane - place;
  bool is_reached = false;
  if constexpr (combines<Procedure>) {
    probe = prefix_sum<lanes>(procedure, (found >> lane & 1) != 0 ? probe : Probe{});
    const Probe earlier = value_of_lane(probe, lane - 1);
    State at_turn = state;
    if (place != 0) procedure.fold(at_turn, earlier);
    is_reached = procedure.is_live(at_turn);
    procedure.fold(state, value_of_lane(probe, first + lanes - 1));
  } else {
#pragma unroll
    for (u32 turn = 0; turn < lanes; ++turn) {
      const Probe other = value_of_lane(probe, first + turn);
      if (turn == place) is_reached = procedure.is_live(state);
      if ((found >> (first + turn) & 1) != 0) procedure.fold(state, other);
    }
  }
  return is_reached;
}

/// Runs the items of a warp to their ends. Each has `lanes` neighbouring lanes, which all hold its
/// state. The whole warp must call it.
template <u32 lanes, class Procedure, class State>
__device__ void finish_in_warp(const Procedure& procedure, State& state, bool has_item) {
  const u32 place = threadIdx.x % lanes;
#pragma unroll 1
  for (;;) {
    const bool is_live = has_item && procedure.is_live(state);
    if (__any_sync(all_lanes, is_live ? 1 : 0) == 0) break;
    typename Procedure::Probe probe{};
    const u32 found =
        __ballot_sync(all_lanes, is_live && procedure.probe(state, place, probe) ? 1 : 0);
    State folded = state;
    const bool is_reached = found == 0 || fold_lanes<lanes>(procedure, folded, probe, found);
    if constexpr (commits<Procedure>) {
      if (is_live && is_reached) procedure.commit(state, place);
    }
    if (is_live) procedure.advance(state = folded, lanes);
  }
  if (has_item && place == 0) procedure.finish(state);
}

/// finish_in_block() for a procedure with combine(). All threads keep the item's state.
template <u32 lanes, class Procedure, class State>
__device__ void sum_in_block(const Procedure& procedure, State& state) {
  using Probe = typename Procedure::Probe;
  __shared__ Probe of_warps[lanes / warp_size];
  const u32 lane = threadIdx.x % warp_size, warp = threadIdx.x / warp_size;
#pragma unroll 1
  while (procedure.is_live(state)) {
    Probe probe{};
    if (!procedure.probe(state, threadIdx.x, probe)) probe = {};
    probe = prefix_sum<warp_size>(procedure, probe);
    if (lane == warp_size - 1) of_warps[warp] = probe;
    const Probe earlier = value_of_lane(probe, lane - 1);
    __syncthreads();
    State at_turn = state, folded = state;
#pragma unroll
    for (u32 other = 0; other < lanes / warp_size; ++other) {
      if (other == warp) at_turn = folded;
      procedure.fold(folded, of_warps[other]);
    }
    __syncthreads();
    if (lane != 0) procedure.fold(at_turn, earlier);
    if constexpr (commits<Procedure>) {
      if (procedure.is_live(at_turn)) procedure.commit(state, threadIdx.x);
    }
    procedure.advance(state = folded, lanes);
  }
}

/// finish_in_block() for any other. Only thread 0 folds.
template <u32 lanes, class Procedure, class State>
__device__ void fold_in_block(const Procedure& procedure, State& state) {
  static_assert(!commits<Procedure>, "with over 32 lanes, commit() needs combine()");
  using Probe = typename Procedure::Probe;
  __shared__ Probe probes[lanes];
  __shared__ u32 found[lanes / warp_size];
  const bool folds = threadIdx.x == 0;
#pragma unroll 1
  while (__syncthreads_or(folds && procedure.is_live(state) ? 1 : 0) != 0) {
    Probe probe{};
    const bool is_found = procedure.probe(state, threadIdx.x, probe);
    if (is_found) probes[threadIdx.x] = probe;
    const u32 mask = __ballot_sync(all_lanes, is_found ? 1 : 0);
    if (threadIdx.x % warp_size == 0) found[threadIdx.x / warp_size] = mask;
    __syncthreads();
#pragma unroll 1
    for (u32 first = 0; folds && first < lanes; first += warp_size) {
#pragma unroll 1
      for (u32 left = found[first / warp_size]; left != 0; left &= left - 1)
        procedure.fold(state, probes[first + __ffs(static_cast<int>(left)) - 1]);
    }
    procedure.advance(state, lanes);
  }
}

/// Runs one item to its end on a block of `lanes` threads.
template <u32 lanes, class Procedure, class State>
__device__ void finish_in_block(const Procedure& procedure, State& state) {
  if constexpr (combines<Procedure>) {
    sum_in_block<lanes>(procedure, state);
  } else {
    fold_in_block<lanes>(procedure, state);
  }
  if (threadIdx.x == 0) procedure.finish(state);
}

/// Each seed has `lanes` lanes from its start.
template <u32 lanes, class Procedure>
static __global__ void split_seeds(Procedure procedure, u32 seeds) {
  const u64 seed = (u64{blockIdx.x} * blockDim.x + threadIdx.x) / lanes;
  typename Procedure::State state{};
  if (seed < seeds) state = procedure.resume(procedure.seed(seed));
  if constexpr (lanes > warp_size) {
    finish_in_block<lanes>(procedure, state);
  } else {
    finish_in_warp<lanes>(procedure, state, seed < seeds);
  }
}

/// The items that get more lanes. It is filled from both ends, so that the longest go first. A
/// seed is listed once at most, so it cannot overflow.
template <class Item>
struct LongItems {
  Item* items;
  u32 capacity;
  u32* counts;  ///< At the front, and at the back.

  __device__ void add(const Item& item, bool is_longest) const {
    DVRPROF_SCOPE("queue");
    // With an address that is the same for all lanes, ptxas makes one atomic for the warp.
    const u32 place = is_longest ? atomicAdd(DVRPROF_ATOMIC(&counts[0]), 1U)
                                 : capacity - 1 - atomicAdd(DVRPROF_ATOMIC(&counts[1]), 1U);
    DVRPROF_STORE(items[place], item);
  }
};

struct ListingRule {
  u32 interval;
  u32 least_lanes;  ///< A warp with fewer live lanes lists their items.
  u32 most_iterations;
};

/// A thread for each seed. It runs the short items, and lists the others.
template <class Item, class Procedure>
static __global__ void list_long_items(Procedure procedure, u32 seeds, ListingRule rule,
                                       LongItems<Item> list) {
  constexpr u32 longest_factor = 16;
  const u32 seed = blockIdx.x * blockDim.x + threadIdx.x;
  typename Procedure::State state{};
  if (seed < seeds) state = procedure.resume(procedure.seed(seed));
  bool runs = seed < seeds && procedure.expected(state) <= rule.most_iterations;
#pragma unroll 1
  for (u64 done = 0; done < rule.most_iterations; done += rule.interval) {
    if (runs) runs = iterate_alone(procedure, state, rule.interval);
    if (static_cast<u32>(__popc(__ballot_sync(all_lanes, runs ? 1 : 0))) < rule.least_lanes) break;
  }
  if (seed >= seeds) return;
  if (!procedure.is_live(state)) return procedure.finish(state);
  list.add(procedure.suspend(state),
           procedure.expected(state) / longest_factor > rule.most_iterations);
}

/// A warp for each listed item. The longest get a block each, if their probes can be combined.
template <class Item, class Procedure>
static __global__ void split_long_items(Procedure procedure, LongItems<Item> list) {
  const u32 longest = DVRPROF_LOAD(list.counts[0]), all = longest + DVRPROF_LOAD(list.counts[1]);
  constexpr u32 warps = split_block_threads / warp_size;
  const u32 in_blocks = combines<Procedure> ? longest : 0;
#pragma unroll 1
  for (u32 turn = blockIdx.x; turn < in_blocks + divide_up(all - in_blocks, warps);
       turn += gridDim.x) {
    const bool has_block = combines<Procedure> && turn < longest;
    const u32 i =
        has_block ? turn : in_blocks + (turn - in_blocks) * warps + threadIdx.x / warp_size;
    if (i >= all) return;
    DVRPROF_NO_PIXEL();
    const u32 place = i < longest ? i : list.capacity - 1 - (i - longest);
    typename Procedure::State state = procedure.resume(DVRPROF_LOAD(list.items[place]));
    if constexpr (combines<Procedure>) {
      if (has_block) {
        finish_in_block<split_block_threads>(procedure, state);
        continue;
      }
    }
    finish_in_warp<warp_size>(procedure, state, true);
  }
}

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
