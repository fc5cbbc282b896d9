#include "emulator/device/scheduler.hpp"

#include <algorithm>
#include <queue>
#include <thread>

namespace emulator {
namespace {

constexpr u32 max_turn_log2 = 11;  // a time slice is at most 2^11 instructions
// With --threads: instructions per time slice, and slices per warp in a parallel round.
constexpr int long_turn = 1024, parallel_turns = 16;
constexpr int warps_reported = 12;

[[noreturn]] void report_block_deadlock(const Block& block) {
  std::string text = format(
      "deadlock: all warps of a block wait at barriers that cannot open\n  kernel %s (launch %lu)",
      block.launch->kernel->name.c_str(), block.launch->number);
  for (auto& warp : block.warps)
    if (!warp->finished()) text.append("\n").append(warp->describe_state());
  die(exit_fault, text);
}

// The runnable warp whose clock is earliest, with that time. Null if there is none.
std::pair<double, Warp*> earliest_warp(Block& block) {
  std::pair<double, Warp*> earliest{0, nullptr};
  for (auto& warp : block.warps) {
    if (!warp->runnable()) continue;
    const double clock = warp->observer()->clock();
    if (!earliest.second || clock < earliest.first) earliest = {clock, warp.get()};
  }
  return earliest;
}

}  // namespace

Scheduler::Scheduler()
    : sms_(hardware().sms),
      lookups_(options().trace.empty() ? std::max(options().threads, 1U) : 1),
      random_(options().seed) {}

bool Scheduler::admit(Launch& launch) {
  // Reseed for a launch that runs alone, so that its interleaving does not depend on host timing.
  if (idle() && !launch.started) random_.seed(options().seed * 0x9E3779B97F4A7C15 + launch.number);
  const Footprint& need = launch.footprint;
  const Hardware& limits = hardware();
  while (launch.started < launch.blocks()) {
    Sm* best = nullptr;
    for (Sm& sm : sms_) {
      bool fits = sm.blocks < limits.max_sm_blocks &&
                  sm.warps + need.warps <= limits.max_sm_warps &&
                  sm.shared + need.shared <= limits.shared_per_sm &&
                  sm.registers + need.registers <= sm_registers;
      if (fits && (!best || sm.warps < best->warps)) best = &sm;
    }
    if (!best) return false;
    start_block(launch, best - sms_.data());
  }
  return true;
}

void Scheduler::start_block(Launch& launch, u32 sm_index) {
  Block& block = *blocks_.emplace_back(std::make_unique<Block>());
  u64 i = launch.started++;
  block.launch = &launch;
  block.index = {u32(i % launch.grid[0]), u32(i / launch.grid[0] % launch.grid[1]),
                 u32(i / launch.grid[0] / launch.grid[1])};
  block.sm = sm_index;
  block.shared.assign(shared_reserved - launch.kernel->shared_begin, 0);
  block.shared.resize(
      launch.kernel->shared_end(launch.dynamic_shared) - launch.kernel->shared_begin, poison);
  block.live_warps = launch.footprint.warps;
  Sm& sm = sms_[sm_index];
  sm.warps += launch.footprint.warps;
  sm.blocks++, sm.shared += launch.footprint.shared, sm.registers += launch.footprint.registers;
  for (u32 index = 0; index < block.live_warps; index++) {
    if (spare_warps_.empty()) spare_warps_.push_back(std::make_unique<Warp>());
    block.warps.push_back(std::move(spare_warps_.back()));
    spare_warps_.pop_back();
    u32 slot = 0;
    while (sm.used_slots[slot]) slot++;
    sm.used_slots.set(slot);
    block.warps.back()->start(block, index, slot);
  }
  note_progress();
}

void Scheduler::retire(Block& block) {
  Sm& sm = sms_[block.sm];
  sm.warps -= block.launch->footprint.warps;
  sm.blocks--, sm.shared -= block.launch->footprint.shared;
  sm.registers -= block.launch->footprint.registers;
  for (auto& warp : block.warps) {
    sm.used_slots.reset(warp->slot);
    spare_warps_.push_back(std::move(warp));
  }
  block.launch->counters.add(block.counters);
  block.launch->finished++;
}

bool Scheduler::run_parallel(const std::vector<Block*>& blocks) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> progress = false;
  const auto work = [&](Lookups& lookups) {
    for (size_t i = next++; i < blocks.size(); i = next++) {
      const Turn turn;
      blocks[i]->lookups = &lookups;
      bool advanced = false;
      for (int pass = 0; pass < parallel_turns; pass++)
        for (auto& warp : blocks[i]->warps)
          if (warp->runnable()) advanced |= warp->run(long_turn, stall_);
      if (advanced) progress = true;
    }
  };
  std::vector<std::thread> helpers;
  for (size_t i = 1; i < std::min(lookups_.size(), blocks.size()); i++)
    helpers.emplace_back(work, std::ref(lookups_[i]));
  work(lookups_[0]);
  for (std::thread& helper : helpers) helper.join();
  return progress;
}

// Runs the warps in the order of their clocks, so that a warp waits for another for as long as it
// would on a GPU. It stops when a block ends, whose place another may need.
bool Scheduler::run_by_clocks(const std::vector<Block*>& blocks, void (*between)()) {
  constexpr int short_turn = 64;
  constexpr size_t turns_of_block = 32;
  using Next = std::tuple<double, size_t, Warp*>;  // the index of its block breaks ties
  std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
  const auto add = [&](size_t index) {
    const auto [clock, warp] = earliest_warp(*blocks[index]);
    if (warp) queue.emplace(clock, index, warp);
    return warp != nullptr;
  };
  for (size_t i = 0; i < blocks.size(); i++) add(i);
  bool progress = false;
  for (size_t left = turns_of_block * blocks.size(); left != 0; left--) {
    const auto [clock, index, warp] = queue.top();
    queue.pop();
    {
      const Turn turn;
      progress |= warp->run(short_turn, stall_);
    }
    if (!add(index)) break;
    between();
  }
  return progress;
}

bool Scheduler::round(void (*between)()) {
  turns_.clear();
  std::vector<Block*> parallel, clocked;
  for (auto& block : blocks_) {
    size_t before = turns_.size();
    for (auto& warp : block->warps)
      if (warp->runnable()) turns_.push_back(warp.get());
    if (turns_.size() == before) report_block_deadlock(*block);
    block->lookups = lookups_.data();
    const bool has_clocks = block->launch->observer && block->launch->observer->has_clocks();
    if (!has_clocks && (!options().threads || block->launch->kernel->depends_on_order)) continue;
    turns_.resize(before);
    (has_clocks ? clocked : parallel).push_back(block.get());
  }
  bool progress = run_parallel(parallel);
  progress |= run_by_clocks(clocked, between);
  between();
  for (size_t left = turns_.size(); left; left--) {
    u64 draw = random();
    std::swap(turns_[u32(draw) % left], turns_[left - 1]);
    // A slice is 1 to 2048 instructions long, so that some warps get far ahead and expose races.
    u32 longest = 4u << (draw >> 32 & 0xFFFF) % (max_turn_log2 - 1);
    {
      const Turn turn;
      progress |= turns_[left - 1]->run(
          options().threads ? long_turn : 1 + int((draw >> 48) % longest), stall_);
    }
    between();
  }
  std::erase_if(blocks_, [&](auto& block) { return !block->live_warps && (retire(*block), true); });
  if (progress)
    note_progress();
  else
    stall_ = {stall_.rounds + 1, now() - progress_at_};
  return progress;
}

void Scheduler::report_deadlock(const std::string& detail) const {
  std::string text =
      format("deadlock: no progress on the device for %.0f s (see --watchdog)", stall_.seconds);
  const Launch* launch = nullptr;
  int shown = 0;
  for (auto& block : blocks_)
    for (auto& warp : block->warps) {
      if (warp->finished() || shown++ >= warps_reported) continue;
      if (launch != block->launch) {
        launch = block->launch;
        text +=
            format("\n  kernel %s (launch %lu), %lu of %lu blocks started",
                   launch->kernel->name.c_str(), launch->number, launch->started, launch->blocks());
      }
      text.append("\n").append(warp->describe_state());
    }
  if (shown > warps_reported) text += format("\n  and %d more warps", shown - warps_reported);
  die(exit_fault, text + detail);
}

}  // namespace emulator
