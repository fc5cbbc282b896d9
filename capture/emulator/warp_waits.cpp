#include "capture/emulator/warp_waits.hpp"

#include <bit>

#include "dvrprof/model/code_demand.hpp"
#include "dvrprof/model/gpu_json.hpp"

namespace run {

LaunchWaits::LaunchWaits(const Code& code, u64 blocks)
    : speeds_(find_gpu(default_gpu_name)), blocks_(blocks) {
  for (const CodeBlock& block : code.blocks) {
    const BlockTicks ticks = ticks_of(code, block, speeds_.delays);
    // Every block takes some time, or a loop of such would never let another warp run.
    cycles_.push_back(std::max(
        1.0, static_cast<double>(ticks.wait + ticks.shared + ticks.fp64) / ticks_per_cycle));
    fences_.push_back(block.facts.role == BlockFacts::fence);
  }
  for (const SourceSite& site : code.locations) sites_.push_back(site.traits);
}

std::vector<float> LaunchWaits::by_block() const {
  std::vector<float> waits;
  waits.reserve(blocks_.size());
  for (const Block& block : blocks_)
    waits.push_back(static_cast<float>(std::max(0.0, block.end - block.start - block.most_work) /
                                       std::max(1.0, work_)));
  return waits;
}

WarpWaits::WarpWaits(LaunchWaits& launch, u64 block)
    : launch_(launch),
      block_(launch.blocks_.at(block)),
      clock_(block_.start < 0 ? block_.start = launch.last_end_ : block_.start) {}

WarpWaits::~WarpWaits() {
  launch_.last_end_ = block_.end = std::max(block_.end, clock());
  launch_.work_ += work_;
  block_.most_work = std::max(block_.most_work, work_);
}

bool WarpWaits::misses_l1(u32 lanes, const u64* addresses) {
  constexpr std::size_t l1_sectors = 8192;
  if (block_.sectors.size() > l1_sectors) block_.sectors.clear();
  bool misses = false;
  for_each_lane(lanes, [&](u32 lane) {
    misses |= block_.sectors.insert(addresses[lane] >> sector_shift).second;
  });
  return misses;
}

double LaunchWaits::LineQueue::join(double now, double service, bool is_atomic) {
  // No microbenchmark has mixed loads with atomics on one line. This figure is fitted to the times
  // of the sweep's `front` schedule on an H100, which the counters of its queue limit.
  constexpr double least_service_if_mixed = 4.5;
  (is_atomic ? is_changed : is_polled) = true;
  const double wait = std::max(0.0, backlog - std::max(0.0, now - time));
  time = std::max(time, now);
  backlog = wait + std::max(service, is_changed && is_polled ? least_service_if_mixed : 0);
  return wait;
}

double WarpWaits::join_queues(const instrument::Probe& probe, u32 lanes, const u64* addresses) {
  const Speeds& speeds = launch_.speeds_;
  const SiteTraits site = launch_.sites_[probe.location];
  const bool is_atomic = probe.kind == Kind::atomic;
  const auto line_at = [&, offset = probe.field().offset](u32 lane) {
    return line_of((addresses[lane] + offset) >> sector_shift);
  };
  double longest = 0;
  while (lanes != 0) {
    const u32 first = std::countr_zero(lanes);
    u32 on_its_word = 0;
    for_each_lane(lanes, [&](u32 lane) {
      on_its_word += addresses[lane] == addresses[first] ? 1 : 0;
      if (line_at(lane) == line_at(first)) lanes &= ~(1U << lane);
    });
    const double service = !is_atomic         ? 1 / speeds.slice_requests
                           : site.is_float    ? on_its_word * speeds.hot_float_atomic
                           : site.is_per_lane ? on_its_word * speeds.integer_atomic
                                              : speeds.integer_atomic;
    longest = std::max(longest, launch_.lines_[line_at(first)].join(clock_, service, is_atomic));
  }
  return longest;
}

double WarpWaits::wait_for(const instrument::Probe& probe, u32 lanes, const u64* addresses) {
  const SiteTraits site = launch_.sites_[probe.location];
  if (site.waits != SiteTraits::opens_batch && site.waits != SiteTraits::joins_batch) return 0;
  const Delays& delays = launch_.speeds_.delays;
  const double ticks = probe.role == EntryField::fetch ? delays.texture
                       : probe.kind != Kind::load || misses_l1(lanes, addresses)
                           ? (delays.l2 + delays.far_l2) / 2.0
                           : delays.l1;
  const double before = site.waits == SiteTraits::opens_batch ? 0 : batch_ticks_;
  batch_ticks_ = std::max(before, ticks);
  return (batch_ticks_ - before) / std::max<u32>(site.batch_period, 1) / ticks_per_cycle;
}

bool WarpWaits::see(const instrument::Probe& probe, u32 lanes, const u64* addresses) {
  clock_ = clock();
  barriers_ += std::exchange(is_at_barrier_, probe.ends_in_barrier) ? 1 : 0;
  const double cycles = probe.role == EntryField::block   ? launch_.cycles_[probe.code_block]
                        : probe.role == EntryField::event ? 0
                                                          : wait_for(probe, lanes, addresses);
  const bool is_in_l2 = probe.role == EntryField::access &&
                        high_word(addresses[std::countr_zero(lanes)]) < in_constant_memory &&
                        (probe.kind == Kind::atomic || probe.kind == Kind::uncached_load);
  const bool awaits_l2 = is_in_l2 && cycles != 0;
  const bool fences = probe.role == EntryField::block && launch_.fences_[probe.code_block];
  if (is_in_l2) served_ = std::max(served_, clock_ + join_queues(probe, lanes, addresses));
  if (awaits_l2 || fences) clock_ = std::max(clock_, served_);
  clock_ += cycles;
  work_ += cycles;
  if (fences) {
    clock_ += 260;  // A fence takes 920 cycles on a full H100, and 660 alone.
    block_.sectors.clear();
  }
  double& arrival = block_.arrivals[barriers_ % 2];
  if (is_at_barrier_) arrival = std::max(arrival, clock_);
  return awaits_l2;
}

}  // namespace run
