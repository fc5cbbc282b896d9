// What both simulators count of a DVRPROF_LOOP in one launch, and its sum over the frame.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "dvrprof/detail/parallel.hpp"
#include "dvrprof/model/counts.hpp"
#include "dvrprof/model/order.hpp"
#include "dvrprof/model/reconvergence.hpp"

namespace dvrprof::detail {

/// Only a frame's first 16 loops get per-lane Trips, which the predictions of regrouping need.
constexpr u32 max_predicted_loops = 16;

/// The time step, below course_steps, of an iteration that a warp begins after `bursts` bursts.
/// `rounds` is the length of the launch.
DVRPROF_DETAIL_HD constexpr u32 course_step(Pace pace, u64 bursts, u64 rounds) {
  const u64 round = pace.round_of(bursts);
  return round >= rounds ? course_steps - 1 : static_cast<u32>(round * course_steps / rounds);
}

/// The histograms of one loop in one launch. Iterations are those of warps.
struct LoopTally {
  u64 by_idle_lanes[warp_size];
  u64 iterations[course_steps], active_lanes[course_steps];
  u64 late_lanes;  ///< Active lanes that had been idle in an earlier iteration.

  /// `step` is from course_step(). add(field, amount) does the additions.
  template <class Add>
  DVRPROF_DETAIL_HD void add_iteration(u32 lanes, u32 step, const Add& add) {
    add(by_idle_lanes[warp_size - count_bits(lanes)], 1);
    add(iterations[step], 1);
    add(active_lanes[step], count_bits(lanes));
  }

  LoopTally& operator+=(const LoopTally& other) {
    for (u32 idle = 0; idle < warp_size; ++idle) by_idle_lanes[idle] += other.by_idle_lanes[idle];
    for (u32 step = 0; step < course_steps; ++step) {
      iterations[step] += other.iterations[step];
      active_lanes[step] += other.active_lanes[step];
    }
    late_lanes += other.late_lanes;
    return *this;
  }
};

/// The lanes of one warp that have sat out an iteration of one loop.
struct IdleLanes {
  u32 mask;

  /// Notes an iteration's `active` lanes. Returns how many of them were idle in an earlier one.
  DVRPROF_DETAIL_HD u32 note_iteration(u32 active) {
    const u32 late = count_bits(active & mask);
    mask |= ~active;
    return late;
  }
};

/// How often each lane of one warp has gone through one loop.
struct Trips {
  u32 of_lanes[warp_size];
  IdleLanes idle;
};

class LoopLog {
 public:
  /// `trips` has an element for each warp of the launch, or is null.
  void add_launch(const OrderedLaunch& launch, const LoopTally& tally, const Trips* trips,
                  u64 resident_blocks, u32 threads) {
    const u64 lanes =
        std::accumulate(tally.active_lanes, tally.active_lanes + course_steps, u64{0});
    if (lanes == 0) return;
    for (u32 idle = 0; idle < warp_size; ++idle) by_idle_lanes[idle] += tally.by_idle_lanes[idle];
    const auto rounds = static_cast<double>(launch.rounds + 1);
    for (u32 step = 0; step < course_steps; ++step) {
      if (tally.iterations[step] == 0) continue;
      stretches_.push_back({rounds_ + rounds * (step + 0.5) / course_steps, tally.iterations[step],
                            tally.active_lanes[step]});
    }
    rounds_ += rounds;

    // The prediction assumes one work item for each thread. Drop it if idle lanes often become
    // active again, as in an inner loop or one that fetches new work.
    if (trips == nullptr || tally.late_lanes > lanes / 50) predictions.clear();
    if (!predictions.empty()) predict(launch, trips, lanes, resident_blocks, threads);
  }

  /// Fills both arguments with the loop's counts over all launches, in `course_steps` time steps.
  template <class Counts>
  void get_course(Counts& iterations, Counts& active_lanes) const {
    iterations.assign(course_steps, 0);
    active_lanes.assign(course_steps, 0);
    for (const Stretch& stretch : stretches_) {
      const auto step = static_cast<std::size_t>(stretch.middle / rounds_ * course_steps);
      iterations.at(step) += stretch.iterations;
      active_lanes.at(step) += stretch.active_lanes;
    }
  }

  std::array<u64, warp_size> by_idle_lanes{};
  /// A prediction for each of predicted_rules(). It is empty if the loop cannot be predicted.
  std::vector<RegroupingOutcome> predictions{predicted_rules().size()};

 private:
  struct Stretch {
    double middle;  ///< Its time from the frame's start, in rounds.
    u64 iterations, active_lanes;
  };

  /// Lists each thread's number of iterations, in whole blocks. Blocks that never iterate are left
  /// out. About one in `thinning` of the rest is kept, for speed. `thinning` is an output.
  static std::vector<u32> list_seeds(const OrderedLaunch& launch, const Trips* trips,
                                     u64& thinning) {
    constexpr u64 most_warps = 1 << 13;
    const auto iterates = [](const Trips& warp) {
      return *std::max_element(warp.of_lanes, warp.of_lanes + warp_size) != 0;
    };
    thinning = divide_up(std::count_if(trips, trips + launch.warps.size(), iterates), most_warps);
    const std::size_t block_threads = std::size_t{launch.warps_per_block} * warp_size;
    std::vector<u32> seeds;
    u64 latest_block = ~0ULL;
    for (std::size_t i = 0; i < launch.warps.size(); ++i) {
      const WarpKey key = launch.warps[i].stream.key;
      if (!iterates(trips[i])) continue;
      if (key.block() != latest_block) {
        if (!seeds.empty() && mix(key.block()) % thinning != 0) continue;
        seeds.resize(seeds.size() + block_threads);
        latest_block = key.block();
      }
      std::copy_n(trips[i].of_lanes, warp_size,
                  &seeds[seeds.size() - block_threads + std::size_t{key.warp()} * warp_size]);
    }
    return seeds;
  }

  void predict(const OrderedLaunch& launch, const Trips* trips, u64 lanes, u64 resident_blocks,
               u32 threads) {
    u64 thinning = 1;
    const std::vector<u32> seeds = list_seeds(launch, trips, thinning);
    const double factor = static_cast<double>(lanes) /
                          static_cast<double>(std::accumulate(seeds.begin(), seeds.end(), u64{0}));
    const auto scaled = [&](u64 count) {
      return static_cast<u64>(std::ceil(factor * static_cast<double>(count)));
    };
    const std::vector<RegroupingRule> rules = predicted_rules();
    // A small launch is predicted on one thread, since starting more would take longer.
    parallel_for(seeds.size() < 4096 ? 1 : threads, rules.size(), [&](u64 i) {
      const RegroupingOutcome outcome = RegroupingModel(seeds, launch.warps_per_block * warp_size,
                                                        resident_blocks / thinning, rules[i])
                                            .run();
      predictions[i].iterations += scaled(outcome.iterations);
      predictions[i].regroupings += scaled(outcome.regroupings);
      predictions[i].moved_items += scaled(outcome.moved_items);
    });
  }

  std::vector<Stretch> stretches_;
  double rounds_ = 0;
};

}  // namespace dvrprof::detail
