// Counters and branches, and the ways to bind a thread: by index, to a tile, to nothing.
#include <climits>
#include <cmath>
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>
#include <map>
#include <random>
#include <set>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

using namespace testing;
using dvrprof::PixelMap;
using examples::Buffer;

namespace {

/// One warp, in a frame of 4x2, with 64 ints tagged "data".
Counts profile_small(void (*kernel)(int*), unsigned threads,
                     const dvrprof::Options& options = quick_options()) {
  const Buffer<int> data(64);
  data.clear();
  return profile_twice(
      4, 2, {{"data", data.data(), data.bytes()}},
      [&] { dvrprof::launch(kernel, 1, threads, data.data()); }, options);
}

__global__ void count_steps(int* data) {
  DVRPROF_PIXEL(threadIdx.x / 2);
  int steps = 0;
#pragma unroll 1
  for (;;) {
    DVRPROF_SCOPE("step");
    if (!DVRPROF_BRANCH(steps < static_cast<int>(threadIdx.x))) break;
    DVRPROF_COUNT("steps", 1);
    ++steps;
  }
  DVRPROF_NO_PIXEL();
  DVRPROF_COUNT("steps", 100);
  data[threadIdx.x] = steps;
}

__global__ void count_odd_amounts(int* /*data*/) {
  const double amounts[] = {-3, NAN, 2.9, 1e30, 1ULL << 40};
  DVRPROF_PIXEL(threadIdx.x);
  DVRPROF_COUNT("real", amounts[threadIdx.x]);
  DVRPROF_COUNT("whole", static_cast<int>(threadIdx.x) - 2);
  DVRPROF_COUNT("zero", false);
}

__global__ void stride_over_pixels(int* data) {
  int sum = 0;
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < 9; i += blockDim.x) {
    DVRPROF_PIXEL(i);
    sum += DVRPROF_LOAD(data[i]);
  }
  DVRPROF_NO_PIXEL();
  data[32 + threadIdx.x] = sum + DVRPROF_LOAD(data[16]);
}

__global__ void load_for_tile(int* data) {
  DVRPROF_TILE(1, -5, 100, 100);
  DVRPROF_COUNT("bricks", 1);
  const int brick = DVRPROF_LOAD(data[threadIdx.x]);
  DVRPROF_TILE(4, 0, LLONG_MAX, 1);
  data[32 + threadIdx.x] = brick;
}

/// A lane's operands are a pixel, a tile that is one pixel wider than high, or an amount.
struct EventStep {
  enum { pixel, tile, clear, count, branch } action;
  unsigned lanes;
  int a[32], b[32];
};

__global__ void act_events(const EventStep* steps, int count) {
  const unsigned lane = threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const EventStep& step = steps[blockIdx.x * count + i];
    const int a = step.a[lane], b = step.b[lane];
    __syncwarp();
    if ((step.lanes >> lane & 1) == 0) continue;
    if (step.action == EventStep::pixel) DVRPROF_PIXEL(a % 7, b % 5);
    if (step.action == EventStep::tile) DVRPROF_TILE(a % 7, b % 5, 3, 2);
    if (step.action == EventStep::clear) DVRPROF_NO_PIXEL();
    if (step.action == EventStep::count) DVRPROF_COUNT("n", a);
    if (step.action == EventStep::branch) static_cast<void>(DVRPROF_BRANCH(a < step.b[0]));
  }
}

/// What act_events does to a frame of 7x5, by docs/hooks.md.
struct NaiveEvents {
  /// The pixels that a lane works for, after whether that is as a tile.
  using Owner = std::pair<bool, std::vector<int>>;

  dvrprof::CounterReport counter{"n", 0, 0, {PixelMap(35)}};
  dvrprof::BranchReport branch{"", 0, "", 0, 0, 0, 0, {PixelMap(35), PixelMap(35), PixelMap(35)}};
  std::map<Owner, std::uint64_t> amounts;

  void add(const EventStep& step, std::array<Owner, 32>& owners) {
    std::set<Owner> present;
    int active = 0, taken = 0;
    for (int lane = 0; lane < 32; ++lane) {
      if ((step.lanes >> lane & 1) == 0) continue;
      const int x = step.a[lane] % 7, y = step.b[lane] % 5;
      if (step.action <= EventStep::clear) owners[lane] = {step.action == EventStep::tile, {}};
      if (step.action == EventStep::pixel) owners[lane].second = {7 * y + x};
      for (int i = 0; step.action == EventStep::tile && i < 6; ++i) {
        if (x + i % 3 < 7 && y + i / 3 < 5)
          owners[lane].second.push_back(7 * (y + i / 3) + x + i % 3);
      }
      if (step.action == EventStep::count) {
        amounts[owners[lane]] += step.a[lane];
        counter.total += step.a[lane];
        ++counter.calls;
      }
      present.insert(owners[lane]);
      ++active;
      taken += step.a[lane] < step.b[0] ? 1 : 0;
    }
    if (step.action != EventStep::branch) return;
    const int divergent = taken != 0 && taken != active ? 1 : 0;
    branch.executions += 1;
    branch.divergent += divergent;
    branch.active_lanes += active;
    branch.taken_lanes += taken;
    for (const Owner& owner : present) {
      for (const int pixel : owner.second) {
        branch.pixels.executions.add(pixel, 1);
        branch.pixels.divergent.add(pixel, divergent);
        branch.pixels.active_lanes.add(pixel, active);
      }
    }
  }

  void share_out() {
    for (const auto& [owner, amount] : amounts) {
      for (std::uint64_t i = 0; !owner.second.empty() && i < amount; ++i)
        counter.pixels.counts.add(owner.second[i % owner.second.size()], 1);
    }
  }
};

}  // namespace

TEST_SUITE("events") {
  TEST_CASE("each lane adds to a counter, and a branch counts once for each pixel") {
    // Lanes 0 to 3 take 0 to 3 steps. One leaves in each round, and the last leaves alone.
    const Counts counts = profile_small(count_steps, 4);
    const dvrprof::CounterReport& steps = counts.counters.at(0);
    CHECK(steps.name == "steps");
    CHECK(steps.total == 406);
    CHECK(steps.calls == 10);
    CHECK(steps.pixels.counts == PixelMap{1, 5, 0, 0, 0, 0, 0, 0});
    const dvrprof::BranchReport& branch = counts.branches.at(0);
    CHECK(contains(branch.code, "steps < "));
    CHECK(spell(branch) == "executions 4, divergent 3, lanes 10, taken 6");
    CHECK(branch.pixels.executions == PixelMap{2, 4, 0, 0, 0, 0, 0, 0});
    CHECK(branch.pixels.divergent == PixelMap{2, 3, 0, 0, 0, 0, 0, 0});
    CHECK(branch.pixels.active_lanes == PixelMap{7, 10, 0, 0, 0, 0, 0, 0});
    CHECK(counts.warnings.empty());
  }

  TEST_CASE("an amount is rounded down, and kept from 0 to 2^48 - 1") {
    const Counts counts = profile_small(count_odd_amounts, 5);
    REQUIRE(counts.counters.size() == 3);
    CHECK(counts.counters[0].pixels.counts ==
          PixelMap{0, 0, 2, (1ULL << 48) - 1, 1ULL << 40, 0, 0, 0});
    CHECK(counts.counters[1].pixels.counts == PixelMap{0, 0, 0, 1, 2, 0, 0, 0});
    CHECK(counts.counters[2].calls == 5);
    CHECK(counts.branches.empty());
  }

  TEST_CASE("pixels by index, rebound in a loop, and cleared") {
    const Counts counts = profile_small(stride_over_pixels, 3);
    CHECK(counts.totals.requests == 4);
    CHECK(counts.pixels.requests == PixelMap(8, 1));
    CHECK(counts.pixels.warp_requests == PixelMap(8, 1));
    CHECK(counts.pixels_outside_frame == 1);  // index 8, and not the three that were cleared
  }

  TEST_CASE("a tile's pixels all see its loads, and share their bytes") {
    const Counts counts = profile_small(load_for_tile, 16);
    const auto& maps = counts.allocations.at(0).pixels;
    CHECK(counts.pixels.active_lanes == PixelMap{0, 16, 16, 16, 0, 16, 16, 16});
    CHECK(maps.sectors == PixelMap{0, 2, 2, 2, 0, 2, 2, 2});
    CHECK(maps.l2_bytes == PixelMap{0, 11, 11, 11, 0, 11, 10, 10});
    CHECK(counts.counters.at(0).pixels.counts == PixelMap{0, 3, 3, 3, 0, 3, 2, 2});
    CHECK(counts.pixels_outside_frame == 16);
  }

  TEST_CASE("a region takes the warps of the tiles that meet it") {
    dvrprof::Options options = quick_options();
    options.region = {3, 1, 1, 1};
    CHECK(profile_small(load_for_tile, 16, options).totals.requests == 1);
    options.region = {0, 0, 1, 2};
    CHECK(profile_small(load_for_tile, 16, options).totals.requests == 0);
  }

  TEST_CASE("random events and bindings agree with a naive count") {
    for (int seed = 0; seed < repetitions(12); ++seed) {
      CAPTURE(seed);
      std::mt19937 random(seed);
      constexpr int blocks = 3, count = 40;
      std::vector<EventStep> steps(size_t{blocks} * count);
      NaiveEvents naive;
      std::array<NaiveEvents::Owner, 32> owners;
      for (size_t i = 0; i < steps.size(); ++i) {
        EventStep& step = steps[i];
        step.action = decltype(step.action)(random() % 5);
        step.lanes = (random() & (i % 2 == 0 ? random() : ~0U)) | 4;
        const unsigned variety = 1 + random() % 40;
        for (int& a : step.a) a = int(random() % variety);
        for (int& b : step.b) b = int(random() % variety);
        if (i % count == 0) owners = {};
        naive.add(step, owners);
      }
      naive.share_out();
      const Buffer<EventStep> script(steps);
      const Counts counts = profile_twice(
          7, 5, {}, [&] { dvrprof::launch(act_events, blocks, 32, script.data(), count); });
      check_same_events(counts.counters.at(0), naive.counter);
      check_same_events(counts.branches.at(0), naive.branch);
    }
  }
}
