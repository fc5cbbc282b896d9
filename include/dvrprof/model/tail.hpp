// How long a launch takes when its blocks differ: they are assigned to the SMs as block slots come
// free.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <tuple>
#include <vector>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// The time of two things that overlap in part. With a `power` of 1 they add up, and with a very
/// large one the longer hides the other.
inline double overlapped(double a, double b, double power) {
  const double longer = std::max(a, b);
  if (longer <= 0) return 0;
  return longer * std::pow(1 + std::pow(std::min(a, b) / longer, power), 1 / power);
}

/// One block, in cycles.
struct BlockWork {
  double duration;  ///< With the GPU to itself.
  double work;      ///< The serial time of all its warps. It asks for units in proportion to this.
};

/// How blocks slow each other down.
struct Contention {
  double cycles_of_work;  ///< What the contended units need for each cycle of BlockWork::work.
  double power;           ///< For overlapped().

  /// `rate` is the work that would be done in a cycle if nothing were contended.
  double slowdown(double rate) const { return overlapped(1, rate * cycles_of_work, power); }
};

/// The cycles until the last block ends. An SM's blocks share its units, and all blocks share L2
/// and DRAM. So a long ray speeds up as the others end, but never beyond its own serial time.
///
/// The first blocks go round the SMs, and each round begins `shift` SMs further on.
inline double makespan(const std::vector<BlockWork>& blocks, u32 sms, u32 blocks_per_sm,
                       const Contention& on_sm, const Contention& on_gpu, u32 shift = 0) {
  struct Resident {
    double end, rate;
    bool operator<(const Resident& other) const { return end > other.end; }
  };
  struct Sm {
    std::priority_queue<Resident> blocks;
    double progress = 0;  ///< The cycles that its blocks would have run alone.
    double rate = 0, slowdown = 1;
  };
  // The events' times leave out on_gpu, which stretches those of all SMs alike.
  using Event = std::tuple<double, u64, u32>;  // time; a number that keeps ties in turn; SM
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events;
  std::vector<Sm> all(sms);
  std::size_t next = 0;
  u64 turn = 0;
  double now = 0, gpu_rate = 0, cycles = 0;
  const auto start_block = [&](Sm& sm) {
    const BlockWork& block = blocks[next++];
    sm.blocks.push({sm.progress + block.duration, block.work / block.duration});
    sm.rate += block.work / block.duration;
  };
  const auto plan = [&](u32 index) {
    Sm& sm = all[index];
    if (sm.blocks.empty()) return;
    sm.slowdown = on_sm.slowdown(std::max(sm.rate, 0.0));
    gpu_rate += sm.rate / sm.slowdown;
    events.emplace(now + (sm.blocks.top().end - sm.progress) * sm.slowdown, turn++, index);
  };

  while (next < std::min<u64>(blocks.size(), u64{sms} * blocks_per_sm))
    start_block(all[(next + next / sms * shift) % sms]);
  for (u32 index = 0; index < sms; ++index) plan(index);
  while (!events.empty()) {
    const auto [time, number, index] = events.top();
    events.pop();
    cycles += (time - now) * on_gpu.slowdown(std::max(gpu_rate, 0.0));
    now = time;
    Sm& sm = all[index];
    gpu_rate -= sm.rate / sm.slowdown;
    sm.progress = sm.blocks.top().end;
    sm.rate -= sm.blocks.top().rate;
    sm.blocks.pop();
    if (next < blocks.size()) start_block(sm);
    plan(index);
  }
  return cycles;
}

}  // namespace dvrprof::detail
