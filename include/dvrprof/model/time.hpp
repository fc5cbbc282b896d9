// The model of time: from what a launch asks of each unit to how long it takes. docs/model.md
// explains it.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "dvrprof/model/schedule.hpp"
#include "dvrprof/model/speeds.hpp"
#include "dvrprof/model/units.hpp"
#include "dvrprof/trace/labels.hpp"
#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

/// All that the time of one launch depends on.
struct LaunchWork {
  u32 pass = 0;
  Demand demand{};  ///< Its Need::dram_writes includes the rewrites that reach DRAM.
  /// Block by block, in the order in which the blocks start. Never empty. They say only how
  /// `demand` is divided among the warps, so a change of `demand` needs no change here.
  std::vector<WarpWork> warps;
  u32 warps_per_block = 1, blocks_per_sm = 1;
  KernelNeeds needs;
  bool synchronises = false, opens_frame = false;
  double l2_room = 0;  ///< Sectors that L2 can take before it must write any back.
  double weight = 1;   ///< Over 1 if the demand and the warps are those of a sample of its blocks.

  std::vector<float> waits{};  ///< As LaunchInfo::waits, but in the order of `warps`. Mostly empty.

  std::size_t blocks() const { return warps.size() / warps_per_block; }
  /// With those that a sample leaves out.
  std::size_t grid_blocks() const {
    return static_cast<std::size_t>(std::llround(static_cast<double>(blocks()) * weight));
  }
  /// The greatest WarpSum::serial among a block's warps.
  float longest_in(std::size_t block) const {
    float longest = 0;
    for (u32 i = 0; i < warps_per_block; ++i)
      longest = std::max(longest, warps[block * warps_per_block + i][WarpSum::serial]);
    return longest;
  }
};

struct Estimate {
  double seconds = 0;
  /// The seconds that the launch would take if it had only its longest block.
  double least_seconds = 0;
  UnitTimes needed;   ///< The seconds that each unit needs alone, or that the tail adds.
  UnitTimes charged;  ///< `seconds`, divided among the units. The busiest get the most.

  Estimate& operator+=(const Estimate& more) {
    seconds += more.seconds;
    least_seconds += more.least_seconds;
    needed += more.needed;
    charged += more.charged;
    return *this;
  }
};

/// The demand and the time of all launches of one pass.
struct PassTime {
  Demand demand{};
  Estimate estimate;

  /// The seconds of the pass that are charged to one part of its demand.
  double seconds_of(const Demand& part) const {
    double seconds = 0;
    for (const UnitEntry& entry : units) {
      if (const double whole = weight_in(entry.unit, demand); whole > 0)
        seconds += estimate.charged[entry.unit] * weight_in(entry.unit, part) / whole;
    }
    return seconds;
  }
};

/// Works out the time of one launch.
class LaunchTimer {
 public:
  LaunchTimer(const LaunchWork& launch, const Speeds& speeds)
      : launch_(launch),
        demand_(launch.demand),
        speeds_(speeds),
        slots_{speeds.sms, launch.blocks_per_sm, speeds.eager_sms,
               speeds.block_change + speeds.warp_change * launch.warps_per_block,
               speeds.between_blocks * speeds.sms} {
    for (double& amount : demand_.values) amount *= launch.weight;
    add_throughputs();
    divide_among_blocks();
    find_even_time();
  }

  // even_cycles() and longest_cycles() schedule no blocks, and so are far quicker than estimate().
  /// The launch's cycles if all of its blocks were equal, and all block slots ended together.
  double even_cycles() const { return even_; }
  /// The cycles of its longest block, with the GPU to itself.
  double longest_cycles() const { return blocks_[longest_].alone(); }

  Estimate estimate() {
    const double all = scheduled_cycles(), even = std::min(even_, all);
    cycles_[Unit::tail] = all - even;
    const double added = speeds_.launch_seconds + (launch_.opens_frame ? speeds_.frame_seconds : 0);
    cycles_[Unit::launch] =
        std::max(added * speeds_.hertz, speeds_.least_launch_seconds * speeds_.hertz - all);
    const auto weight = [&](Unit unit) {
      const bool is_in_l1 = unit == Unit::l1 || unit == Unit::shared || unit == Unit::texture;
      const double pipe = is_in_l1 ? l1_ : cycles_[unit];
      return cycles_[unit] * pipe * pipe;
    };
    double weights = 0;
    for (const UnitEntry& entry : units)
      weights += entry.unit < Unit::tail ? weight(entry.unit) : 0;
    Estimate result;
    for (const UnitEntry& entry : units) {
      const Unit unit = entry.unit;
      result.needed[unit] = cycles_[unit] / speeds_.hertz;
      result.charged[unit] =
          unit < Unit::tail ? even * weight(unit) / weights / speeds_.hertz : result.needed[unit];
      result.seconds += result.charged[unit];
    }
    result.least_seconds =
        std::min(result.seconds, result.needed[Unit::launch] + longest_cycles() / speeds_.hertz);
    return result;
  }

 private:
  /// The `power` of overlapped() between two units that work side by side.
  static constexpr double unit_power = 6;

  double block_count() const { return static_cast<double>(launch_.grid_blocks()); }
  double busy_sms() const { return std::min<double>(slots_.sms, block_count()); }

  /// Finds the time that each unit needs alone, and combines them into three groups.
  void add_throughputs() {
    const Demand& demand = demand_;
    const double ticks = ticks_per_cycle * busy_sms();
    for (const Unit unit : {Unit::issue, Unit::fp64, Unit::sfu, Unit::constant, Unit::l1,
                            Unit::shared, Unit::texture})
      cycles_[unit] = weight_in(unit, demand) / ticks;
    cycles_[Unit::issue] = overlapped(cycles_[Unit::issue], demand[Need::alu] / ticks, unit_power);
    for (const Unit unit : {Unit::issue, Unit::fp64, Unit::sfu, Unit::constant})
      arithmetic_ = overlapped(arithmetic_, cycles_[unit], unit_power);
    // Loads share a stage with fetches, and another with shared memory.
    l1_ = cycles_[Unit::l1] + overlapped(cycles_[Unit::texture], cycles_[Unit::shared], unit_power);

    // A slice reads and writes through different ports.
    const double reads = std::max(demand[Need::l2_sectors] / speeds_.slice_sectors,
                                  demand[Need::l2_requests] / speeds_.slice_requests);
    cycles_[Unit::l2] = overlapped(reads, demand[Need::l2_writes], unit_power) / speeds_.l2_slices;
    // Stores that are still in L2 when the launch ends cost it no DRAM time.
    const double evicted = std::max(0.0, 1 - launch_.l2_room / (weight_in(Unit::dram, demand) + 1));
    const double lacking =
        std::max(0.0, demand[Need::dram_lines] * sectors_per_line - demand[Need::dram_reads]);
    cycles_[Unit::dram] = (demand[Need::dram_reads] + speeds_.unread_sector * lacking +
                           evicted * demand[Need::dram_writes]) /
                          speeds_.dram_sectors;
    // The two directions of PCIe overlap only in part.
    cycles_[Unit::host] =
        std::hypot(demand[Need::host_reads], demand[Need::host_writes]) / speeds_.host_bytes;
    const double floats = demand[Need::slow_atomics] / std::max(1.0, demand[Need::atomics]);
    const auto atomic = [&](double of_floats) {
      return floats * of_floats + (1 - floats) * speeds_.integer_atomic;
    };
    cycles_[Unit::atomics] =
        std::max(demand[Need::atomics] * atomic(speeds_.float_atomic) / speeds_.l2_slices,
                 demand[Need::hot_atomics] * atomic(speeds_.hot_float_atomic));
    for (const Unit unit : {Unit::l2, Unit::dram, Unit::host, Unit::atomics})
      memory_ = overlapped(memory_, cycles_[unit], unit_power);
    cycles_[Unit::blocks] = speeds_.between_blocks * block_count();
  }

  /// Divides the launch's serial time, and the time of each group of units, among its blocks.
  void divide_among_blocks() {
    OfWarp<double> all{}, factors{};
    for (const WarpWork& warp : launch_.warps) {
      for (u32 i = 0; i < warp_sum_count; ++i) all.values[i] += warp.values[i];
    }
    const double sms = busy_sms() / launch_.weight;
    const OfWarp<double> cycles = {launch_.demand.serial() / ticks_per_cycle, arithmetic_ * sms,
                                   l1_ * sms, memory_ / launch_.weight};
    // A fix can add work of a kind that no warp had. It is then divided evenly.
    OfWarp<double> each{};
    for (u32 i = 0; i < warp_sum_count; ++i) {
      factors.values[i] = all.values[i] > 0 ? cycles.values[i] / all.values[i] : 0;
      each.values[i] =
          all.values[i] > 0 ? 0 : cycles.values[i] / static_cast<double>(launch_.warps.size());
    }

    blocks_.reserve(launch_.blocks());
    for (const WarpWork* warp = launch_.warps.data(); blocks_.size() < launch_.blocks();) {
      WarpWork sum{}, most{};
      for (u32 k = 0; k < launch_.warps_per_block; ++k, ++warp) {
        for (u32 i = 0; i < warp_sum_count; ++i) {
          const auto value =
              static_cast<float>(warp->values[i] * factors.values[i] + each.values[i]);
          sum.values[i] += value;
          most.values[i] = std::max(most.values[i], value);
        }
      }
      if (blocks_.size() < launch_.waits.size())
        most[WarpSum::serial] +=
            launch_.waits[blocks_.size()] * static_cast<float>(cycles[WarpSum::serial]);
      blocks_.push_back(block_of(sum, most));
      if (blocks_.back().alone() > blocks_[longest_].alone()) longest_ = blocks_.size() - 1;
    }
    if (launch_.weight > 1) repeat_blocks();
  }

  /// Fills the whole grid with the sample's blocks, each in place of its neighbours.
  void repeat_blocks() {
    std::vector<BlockWork> all(launch_.grid_blocks());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = blocks_[i * blocks_.size() / all.size()];
    longest_ = divide_up(longest_ * all.size(), blocks_.size());
    blocks_ = std::move(all);
  }

  /// `sum` and `most` are over the block's warps, in cycles of the SM.
  static BlockWork block_of(const WarpWork& sum, const WarpWork& most) {
    // A warp issues through one of the SM's four schedulers.
    constexpr float schedulers = 4;
    return {1 + most[WarpSum::serial],
            {sum[WarpSum::arithmetic], schedulers * most[WarpSum::arithmetic]},
            {sum[WarpSum::l1], most[WarpSum::l1]},
            sum[WarpSum::memory]};
  }

  void find_even_time() {
    const double blocks = block_count(), busy = busy_sms();
    const auto mean = [&](const auto& value_of) {
      double sum = 0;
      for (const BlockWork& block : blocks_) sum += value_of(block);
      return static_cast<float>(sum / blocks);
    };
    const BlockWork typical{mean([](const BlockWork& one) { return one.serial; }),
                            {static_cast<float>(arithmetic_ * busy / blocks),
                             mean([](const BlockWork& one) { return one.arithmetic.warp; })},
                            {static_cast<float>(l1_ * busy / blocks),
                             mean([](const BlockWork& one) { return one.l1.warp; })},
                            0};
    const double resident = std::min<double>(slots_.blocks_per_sm, blocks / busy);
    const double waves = blocks / (busy * resident);
    const double change = slots_.block_change * (1 - 1 / waves);
    cycles_[Unit::latency] = waves * (typical.serial + change);

    SmContention sm;
    for (u32 i = 0; i < std::ceil(resident); ++i) sm.start(typical, change);
    sm.settle();
    const double on_sms = std::max(
        {blocks / (busy * sm.throughput()), cycles_[Unit::latency], cycles_[Unit::blocks]});
    even_ = on_sms * memory_slowdown(memory_ / on_sms);
  }

  double scheduled_cycles() const {
    // A schedule's cost grows with its blocks. Of a large grid, a part runs on as large a part of
    // the SMs: one block from each run of neighbours, and always the longest.
    constexpr std::size_t most_blocks = 16384;
    if (blocks_.size() > most_blocks && slots_.sms > 1) {
      BlockSlots fewer = slots_;
      fewer.sms = std::max(1U, static_cast<u32>(slots_.sms * most_blocks / blocks_.size()));
      fewer.eager_sms = 0;
      return makespan(sample_of_blocks(fewer.sms), fewer);
    }
    // With few waves it is luck which long blocks meet on an SM, so schedules are averaged.
    const bool is_luck = slots_.eager_sms != 0 && blocks_.size() > slots_.sms &&
                         blocks_.size() < u64{4} * slots_.sms * slots_.blocks_per_sm;
    const u32 samples = is_luck ? 8 : 1;
    double sum = 0;
    for (u32 i = 0; i < samples; ++i) sum += makespan(blocks_, slots_, i);
    return sum / samples;
  }

  /// Blocks that stand for the whole grid on `sms` SMs. Their mean demands are those of all blocks.
  std::vector<BlockWork> sample_of_blocks(u32 sms) const {
    const std::size_t count = blocks_.size() * sms / slots_.sms;
    std::vector<BlockWork> sample;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t first = i * blocks_.size() / count, end = (i + 1) * blocks_.size() / count;
      const bool has_longest = first <= longest_ && longest_ < end;
      // A fixed stride could meet the same column of the image in every row.
      sample.push_back(blocks_[has_longest ? longest_ : first + mix(i) % (end - first)]);
    }
    const auto correct = [&](const auto& member, double share) {
      double wanted = 0, has = 0;
      for (BlockWork block : blocks_) wanted += member(block);
      for (BlockWork& block : sample) has += member(block);
      for (BlockWork& block : sample)
        member(block) *= has > 0 ? static_cast<float>(wanted * share / has) : 1;
    };
    const double share = static_cast<double>(sms) / slots_.sms;
    correct([](BlockWork& block) -> float& { return block.serial; }, share);
    correct([](BlockWork& block) -> float& { return block.arithmetic.block; }, share);
    correct([](BlockWork& block) -> float& { return block.l1.block; }, share);
    correct([](BlockWork& block) -> float& { return block.memory; }, 1);
    return sample;
  }

  const LaunchWork& launch_;
  Demand demand_;  ///< Of all its blocks.
  const Speeds& speeds_;
  BlockSlots slots_;
  UnitTimes cycles_;  ///< The time that each unit needs alone, here in cycles, not seconds.
  /// The cycles of each group of units, as WarpSum groups them.
  double arithmetic_ = 0, l1_ = 0, memory_ = 0;
  std::vector<BlockWork> blocks_;
  std::size_t longest_ = 0;  ///< The index of the block with the greatest BlockWork::alone().
  double even_ = 0;
};

inline Estimate estimate_time(const LaunchWork& launch, const Speeds& speeds) {
  return LaunchTimer(launch, speeds).estimate();
}

}  // namespace dvrprof::detail
