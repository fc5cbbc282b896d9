// The scheduler: every item runs once, for any grid, and its failures are errors.
#include <random>
#include <set>

#include "harness/trips.cuh"

using namespace testing;
using examples::Buffer;

namespace {

/// Node n has the children 2n and 2n + 1. Each notes the block that ran it, and its turn.
struct GrowTree {
  unsigned nodes;
  unsigned priority_of_odd;
  unsigned *visits, *blocks, *turns;

  __device__ unsigned seed(unsigned long long /*index*/) const { return 1; }
  __device__ void run(unsigned node, const dvrprof::Spawner<unsigned>& spawn) const {
    atomicAdd(&visits[node], 1U);
    blocks[node] = blockIdx.x;
    turns[node] = atomicAdd(&turns[0], 1U);
    if (2 * node >= nodes) return;
    spawn(2 * node);
    spawn(2 * node + 1, priority_of_odd);
  }
};

struct Tree {
  explicit Tree(unsigned depth) : nodes(2U << depth) {}

  dvrprof::SchedulerStats grow(dvrprof::Scheduler<unsigned>& scheduler,
                               unsigned priority_of_odd = 0) const {
    visits.clear();
    turns.clear();
    const dvrprof::SchedulerStats stats = scheduler.run(
        GrowTree{nodes, priority_of_odd, visits.data(), blocks.data(), turns.data()}, 1);
    std::vector<unsigned> once(nodes, 1);
    once[0] = 0;
    CHECK(visits.to_host() == once);
    CHECK(stats.spawned_items == nodes - 2);
    return stats;
  }

  unsigned nodes;
  Buffer<unsigned> visits{nodes}, blocks{nodes}, turns{nodes};
};

dvrprof::SchedulerOptions small_queue(std::size_t capacity, unsigned blocks,
                                      unsigned threads = 32) {
  dvrprof::SchedulerOptions options;
  options.capacity = capacity;
  options.blocks = blocks;
  options.block_threads = threads;
  return options;
}

/// An item of more than one word, which a warp hands on for `laps`, adding up its lanes each time.
struct Baton {
  unsigned runner, laps, padding[2], sum;
};

struct RunRelay {
  unsigned laps;
  unsigned* sums;

  __device__ Baton seed(unsigned long long index) const {
    return {static_cast<unsigned>(index), laps, {}, 0};
  }
  __device__ void run(Baton baton, const dvrprof::Spawner<Baton>& spawn) const {
    baton.sum += __popc(__ballot_sync(~0U, 1));
    if (threadIdx.x % 32 != 5) return;
    if (--baton.laps != 0) spawn(baton, baton.laps % 2);
    if (baton.laps == 0) sums[baton.runner] = baton.sum;
  }
};

}  // namespace

TEST_SUITE("scheduler") {
  TEST_CASE("in any order, each node of a spawned tree runs once") {
    const Tree tree(8);
    // The last has more blocks than a launcher's device holds at once.
    for (const unsigned blocks : {1, 3, 0, 200}) {
      CAPTURE(blocks);
      dvrprof::SchedulerOptions options = small_queue(256, blocks);  // the ring wraps
      options.fill_blocks = blocks != 3;
      dvrprof::Scheduler<unsigned> scheduler(options);
      CHECK(tree.grow(scheduler).blocks >= std::max(blocks, 1U));
    }
    dvrprof::Scheduler<unsigned> scheduler(small_queue(1, 2));
    CHECK(scheduler.run(GrowTree{}, 0).batches == 0);
  }

  TEST_CASE("in any order, warps hand items on round a small ring") {
    dvrprof::SchedulerOptions options = small_queue(8, 3, 64);
    options.warp_items = true;
    options.fill_blocks = false;
    options.priorities = 2;
    const Buffer<unsigned> sums(7);
    const auto stats = dvrprof::Scheduler<Baton>(options).run(RunRelay{20, sums.data()}, 7);
    CHECK(stats.spawned_items == 7 * 19);
    CHECK(sums.to_host() == std::vector<unsigned>(7, 20 * 32));
  }

  TEST_CASE("a higher priority goes first") {
    dvrprof::SchedulerOptions options = small_queue(64, 1);
    options.priorities = 3;
    dvrprof::Scheduler<unsigned> scheduler(options);
    const Tree tree(6);
    tree.grow(scheduler, 2);
    // The 64 leaves wait together, and make two batches.
    const std::vector<unsigned> turns = tree.turns.to_host();
    for (unsigned leaf = 64; leaf < 128; ++leaf) CHECK((turns[leaf] < 63 + 32) == (leaf % 2 == 1));
  }

  TEST_CASE("in any order, a full queue is an error, and the next run works") {
    for (const unsigned blocks : {1, 4}) {
      dvrprof::Scheduler<unsigned> scheduler(small_queue(16, blocks));
      CHECK_FAILS_WITH("queue of 16 items is full", Tree(9).grow(scheduler));
      CHECK_FAILS_WITH("priority above 0", Tree(3).grow(scheduler, 1));
      Tree(4).grow(scheduler);
    }
  }

  TEST_CASE("impossible options are refused") {
    using Scheduler = dvrprof::Scheduler<TripItem>;
    CHECK_FAILS_WITH("a capacity from 1", Scheduler(small_queue(0, 1)));
    CHECK_FAILS_WITH("in whole warps", Scheduler(small_queue(8, 1, 48)));
    dvrprof::SchedulerOptions options = small_queue(8, 1);
    CHECK_FAILS_WITH("an interval", Scheduler(options).run(TakeTrips{}, 1, {0, 0.5}));
    CHECK_FAILS_WITH("a threshold", Scheduler(options).run(TakeTrips{}, 1, {1, NAN}));
    options.warp_items = true;
    CHECK_FAILS_WITH("items of one thread", Scheduler(options).run(TakeTrips{}, 1, {1, 0.5}));
    options.priorities = 5;
    CHECK_FAILS_WITH("1 to 4 priorities", Scheduler{options});
  }

  TEST_CASE("rays of 10 and 100 iterations, regrouped by one block") {
    TripFrame frame(alternating_trips());
    const Counts counts = frame.scheduled({20, 0.7}, 32, 1);
    CHECK(counts.loops.at(0).by_idle_lanes == full_and_half(100, 20));
    CHECK(frame.stats.regroupings == 2);
    CHECK(frame.stats.batches == 3);
    // Each long ray moves once: its item is stored and loaded, and so is its slot's state, twice.
    CHECK(counts.counters.at(0).pixels.counts[0] == 0);
    CHECK(counts.counters.at(0).pixels.counts[1] == 1);
    CHECK(counts.allocations.at(0).totals.active_lanes == 3 * 32);
    CHECK(counts.allocations.at(0).stores.active_lanes == 3 * 32);
    CHECK(counts.allocations.at(0).totals.l1_hits == 0);

    CHECK(frame.scheduled({1, 0.95}, 32, 1).loops.at(0).by_idle_lanes == full_and_half(110, 0));
    CHECK(frame.scheduled({1, 0}, 32, 1).loops.at(0).by_idle_lanes == full_and_half(20, 180));
    CHECK(frame.stats.regroupings == 0);
  }

  TEST_CASE("in any order, every iteration runs once and counts for its pixel, whatever the rule") {
    for (int seed = 0; seed < repetitions(5); ++seed) {
      CAPTURE(seed);
      std::mt19937 random(seed);
      const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
      std::vector<unsigned> trips(1 + below(400));
      for (unsigned& count : trips) count = below(30);
      trips[0] = 40;
      TripFrame frame(trips);
      const Counts counts =
          frame.scheduled({1 + below(9), below(11) / 10.0}, 32 * (1 + below(3)), 1 + below(6));
      CHECK((counts.counters.empty() ? 0 : counts.counters[0].total) == frame.stats.moved_items);
    }
  }

#if !DVRPROF_DETAIL_CUDA
  TEST_CASE("on the CPU, the modelled GPU's resident blocks share the queue") {
    const Tree tree(13);
    dvrprof::Scheduler<unsigned> scheduler(small_queue(1 << 13, 0, 128));
    for (const unsigned threads : {1, 3}) {
      dvrprof::Options options = quick_options();
      options.threads = threads;
      profile(1, 1, {}, [&] { CHECK(tree.grow(scheduler).blocks == 40 * 8); }, options);
      // There are fewer batches than blocks, and so no block gets two.
      const std::vector<unsigned> blocks = tree.blocks.to_host();
      const std::multiset<unsigned> workers(blocks.begin() + 1, blocks.end());
      CHECK(std::all_of(workers.begin(), workers.end(),
                        [&](unsigned block) { return workers.count(block) <= 128; }));
    }
  }

  TEST_CASE("on the CPU, the C library's way to switch stacks works too") {
    const bool before = std::exchange(dvrprof::detail::Fiber::swaps_stacks, false);
    dvrprof::Scheduler<unsigned> scheduler(small_queue(16, 2));
    Tree(4).grow(scheduler);
    dvrprof::detail::Fiber::swaps_stacks = before;
  }
#endif
}
