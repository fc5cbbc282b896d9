// The time of a launch whose blocks differ in length. A block starts when a block slot comes free,
// and the resident blocks slow each other down.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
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

/// The times of one block, in cycles.
struct BlockWork {
  double duration;  ///< From its start to its end, with the GPU to itself.
  double work;      ///< The sum of its warps' serial times. Its use of each unit is proportional.
};

/// How much the blocks that share some units slow each other down.
class Contention {
 public:
  /// The shared units are busy for `cycles_of_work` cycles per cycle of BlockWork::work. `power` is
  /// as in overlapped().
  Contention(double cycles_of_work, double power)
      : cycles_of_work_(cycles_of_work), power_(power) {}

  /// The factor by which the blocks take longer: overlapped(1, load, power). `rate` is the work
  /// that they would do in a cycle if nothing were contended.
  ///
  /// std::pow would take most of a schedule's time, so this interpolates a table by cubic Hermite
  /// splines. The relative error is under 1e-7.
  double slowdown(double rate) const {
    const double load = std::max(rate, 0.0) * cycles_of_work_;
    const double position = (load > 1 ? 1 / load : load) * intervals;
    // With a power under 2 the curve bends too sharply near 0 to interpolate, so compute it.
    if (power_ < 2 && position < 8) return overlapped(1, load, power_);
    const u32 index = position < intervals ? static_cast<u32>(position) : intervals - 1;
    const Knot a = knot(index), b = knot(index + 1);
    const double t = position - index, rise = b.value - a.value;
    const double cubic = a.slope + b.slope - 2 * rise, square = rise - a.slope - cubic;
    return std::max(load, 1.0) * (a.value + t * (a.slope + t * (square + t * cubic)));
  }

 private:
  static constexpr u32 intervals = 128;

  struct Knot {
    double value;  ///< overlapped(1, x, power) at x = index / intervals, or 0 until it is needed.
    double slope;  ///< Its derivative by the index.
  };

  Knot knot(u32 index) const {
    Knot& found = knots_[index];
    if (found.value == 0) {
      const double x = static_cast<double>(index) / intervals;
      found.value = overlapped(1, x, power_);
      found.slope = std::pow(x / found.value, power_ - 1) / intervals;
    }
    return found;
  }

  double cycles_of_work_, power_;
  mutable std::array<Knot, intervals + 1> knots_{};
};

/// The time at which each SM next ends a block, in a tournament tree whose root is the earliest. Of
/// equal times, the one that was set first wins.
class NextEnds {
 public:
  explicit NextEnds(u32 sms) : sms_(sms), nodes_(std::size_t{2} * sms, ~Key{0}) {}

  u32 earliest_sm() const { return static_cast<u32>(nodes_[1]); }
  double earliest_time() const {
    const auto bits = static_cast<u64>(nodes_[1] >> 64);
    double time = 0;
    std::memcpy(&time, &bits, sizeof time);
    return time;
  }

  /// Sets the time at which `sm` next ends a block. `time` must not be negative.
  void set(u32 sm, double time) {
    u64 bits = 0;
    std::memcpy(&bits, &time, sizeof bits);
    Key winner = Key{bits} << 64 | u64{turns_++} << 32 | sm;
    for (std::size_t node = sms_ + sm; node != 0; node /= 2) {
      nodes_[node] = winner;
      const Key other = nodes_[node ^ 1];
      winner = other < winner ? other : winner;
    }
  }

 private:
  /// From the top: the bits of a time, which sort as the time does; a count of the calls of set();
  /// the SM. Packed like this, keys compare without branches, which would be mispredicted here.
  using Key = __uint128_t;

  u32 sms_, turns_ = 0;
  std::vector<Key> nodes_;  ///< Node i has the children 2i and 2i + 1. The leaves start at `sms_`.
};

/// The cycles until the last block ends. An SM's blocks share its units, and all blocks share L2
/// and DRAM. So a long ray speeds up as the others end, but never beyond its own serial time.
///
/// The first wave goes to the SMs round-robin, and each round begins `shift` SMs further on.
inline double makespan(const std::vector<BlockWork>& blocks, u32 sms, u32 blocks_per_sm,
                       const Contention& on_sm, const Contention& on_gpu, u32 shift = 0) {
  struct Resident {
    double end;   ///< The value of Sm::progress at which the block ends.
    double rate;  ///< Its work in each cycle of its duration.
  };
  struct Sm {
    u32 count = 0;        ///< Its resident blocks.
    double progress = 0;  ///< The cycles that its blocks would have run so far with no contention.
    double rate = 0;      ///< The sum of its blocks' rates.
    double gpu_rate = 0;  ///< `rate`, divided by the SM's own slowdown.
  };
  const std::size_t slots = std::min<u64>(blocks_per_sm, divide_up(blocks.size(), sms));
  // Each SM has `slots` elements, sorted so that the block that ends next is the last in use.
  std::vector<Resident> residents(sms * slots);
  std::vector<Sm> all(sms);
  // The times in `ends` leave out the slowdown by `on_gpu`, which stretches all SMs alike.
  NextEnds ends(sms);
  std::size_t next = 0;
  double now = 0, gpu_rate = 0, cycles = 0;
  const auto start_block = [&](u32 index) {
    Sm& sm = all[index];
    const BlockWork& block = blocks[next++];
    const Resident started{sm.progress + block.duration, block.work / block.duration};
    Resident* const own = &residents[index * slots];
    u32 place = sm.count++;
    for (; place != 0 && own[place - 1].end <= started.end; --place) own[place] = own[place - 1];
    own[place] = started;
    sm.rate += started.rate;
  };
  const auto plan_next_end = [&](u32 index) {
    Sm& sm = all[index];
    if (sm.count == 0) return ends.set(index, std::numeric_limits<double>::infinity());
    const double slowdown = on_sm.slowdown(sm.rate);
    gpu_rate += sm.gpu_rate = sm.rate / slowdown;
    ends.set(index, now + (residents[index * slots + sm.count - 1].end - sm.progress) * slowdown);
  };

  while (next < std::min(blocks.size(), residents.size()))
    start_block(static_cast<u32>((next + next / sms * shift) % sms));
  for (u32 index = 0; index < sms; ++index) plan_next_end(index);
  for (std::size_t ended = 0; ended < blocks.size(); ++ended) {
    const u32 index = ends.earliest_sm();
    cycles += (ends.earliest_time() - now) * on_gpu.slowdown(gpu_rate);
    now = ends.earliest_time();
    Sm& sm = all[index];
    const Resident& done = residents[index * slots + --sm.count];
    gpu_rate -= sm.gpu_rate;
    sm.progress = done.end;
    sm.rate -= done.rate;
    if (next < blocks.size()) start_block(index);
    plan_next_end(index);
  }
  return cycles;
}

}  // namespace dvrprof::detail
