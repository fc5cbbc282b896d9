// A loop whose number of iterations is given for each item, plain or scheduled.
#pragma once

#include <dvrprof/scheduler.hpp>
#include <numeric>

#include "common/item_runner.cuh"
#include "harness/profile.hpp"

namespace testing {

struct TripItem {
  unsigned index, done;
};

/// Item i is pixel i. Each iteration adds 1 to its element of `sums`, and loads once.
struct TakeTrips {
  using State = TripItem;

  const unsigned* trips;
  unsigned* sums;

  __device__ TripItem seed(unsigned long long index) const {
    return {static_cast<unsigned>(index), 0};
  }
  __device__ State resume(TripItem item) const {
    DVRPROF_PIXEL(item.index);
    return item;
  }
  __device__ TripItem suspend(State state) const { return state; }
  __device__ bool run(State& state, unsigned most, const dvrprof::Spawner<TripItem>&) const {
    return iterate(state, most);
  }
  __device__ bool iterate(State& state, unsigned most) const {
#pragma unroll 1
    for (; most != 0 && state.done < trips[state.index]; --most, ++state.done) {
      DVRPROF_LOOP("trip");
      atomicAdd(&sums[state.index], DVRPROF_LOAD(trips[state.index]) != 0 ? 1 : 0);
    }
    return state.done < trips[state.index];
  }
};

struct TripFrame {
  explicit TripFrame(const std::vector<unsigned>& given)
      : expected(given), trips(given), sums(given.size()) {}

  /// Both simulators replay it.
  Counts plain(unsigned block_threads) const {
    return profile_twice(items(), 1, {{"trips", trips.data(), trips.bytes()}}, [&] {
      sums.clear();
      dvrprof::launch(examples::run_plainly<TakeTrips>, (items() - 1) / block_threads + 1,
                      block_threads, TakeTrips{trips.data(), sums.data()}, items());
    });
  }

  /// It checks that every iteration ran once.
  Counts scheduled(dvrprof::Reconvergence rule, unsigned block_threads, unsigned blocks,
                   dvrprof::Options repeatable = quick_options()) {
    dvrprof::SchedulerOptions options;
    options.capacity = items();
    options.block_threads = block_threads;
    options.blocks = blocks;
    dvrprof::Scheduler<TripItem> scheduler(options);
    sums.clear();
    repeatable.threads = 1;
    const auto run = [&] {
      stats = scheduler.run(TakeTrips{trips.data(), sums.data()}, items(), rule);
    };
    const Counts counts =
        profile(items(), 1, {{"queue", scheduler.data(), scheduler.size()}}, run, repeatable);
    CHECK(sums.to_host() == expected);
    const dvrprof::LoopReport& loop = counts.loops.at(0);
    CHECK(loop.active_lanes == std::accumulate(expected.begin(), expected.end(), 0ULL));
    CHECK(std::equal(expected.begin(), expected.end(), loop.pixels.iterations.begin()));
    CHECK(counts.warnings.empty());
    return counts;
  }

  int items() const { return static_cast<int>(expected.size()); }

  std::vector<unsigned> expected;
  examples::Buffer<unsigned> trips, sums;
  dvrprof::SchedulerStats stats;
};

/// 64 rays that take 10 and 100 iterations in turn.
inline std::vector<unsigned> alternating_trips() {
  std::vector<unsigned> trips(64, 10);
  for (std::size_t i = 1; i < trips.size(); i += 2) trips[i] = 100;
  return trips;
}

/// Iterations by idle lanes, where all have none or 16.
inline std::vector<std::uint64_t> full_and_half(std::uint64_t full, std::uint64_t half) {
  std::vector<std::uint64_t> counts(32);
  counts[0] = full;
  counts[16] = half;
  return counts;
}

}  // namespace testing
