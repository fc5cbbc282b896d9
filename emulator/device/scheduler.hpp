// Places blocks on SMs and interleaves the resident warps in a seeded order.
#pragma once

#include <bitset>
#include <random>

#include "emulator/device/warp.hpp"

namespace emulator {

class Scheduler {
 public:
  Scheduler();
  // Starts as many of the launch's blocks as fit, in index order. Returns true once all have
  // started.
  bool admit(Launch& launch);
  // Gives each resident warp one time slice, and calls `between` after each. Returns whether any
  // warp made progress. With --threads, blocks of order-independent kernels run in parallel
  // instead.
  bool round(void (*between)());
  bool idle() const { return blocks_.empty(); }
  u64 random() { return random_(); }
  void note_progress() { stall_ = {}, progress_at_ = now(); }
  const Stall& stall() const { return stall_; }
  [[noreturn]] void report_deadlock(const std::string& detail) const;

 private:
  struct Sm {
    std::bitset<warp_slots> used_slots;
    u32 warps = 0, blocks = 0, shared = 0, registers = 0;
  };

  void start_block(Launch& launch, u32 sm);
  void retire(Block& block);
  bool run_parallel(const std::vector<Block*>& blocks);
  bool run_by_clocks(const std::vector<Block*>& blocks, void (*between)());

  std::vector<Sm> sms_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<std::unique_ptr<Warp>> spare_warps_;
  std::vector<Warp*> turns_;
  std::vector<Lookups> lookups_;  // one per host thread
  std::mt19937_64 random_;
  Stall stall_;
  double progress_at_ = 0;
};

}  // namespace emulator
