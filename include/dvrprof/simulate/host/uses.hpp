// Adds to the frame's table of SectorUse, which threads share. They add in batches, under a lock,
// so that a batch's cache lines can be prefetched. An atomic addition would wait for each in turn.
#pragma once

#include <array>
#include <mutex>
#include <utility>
#include <vector>

#include "dvrprof/model/sector_use.hpp"

namespace dvrprof::detail {

/// Collects additions to one field of SectorUse, and applies them a batch at a time.
class UseQueue {
 public:
  using Field = u64 SectorUse::*;

  UseQueue(std::vector<SectorUse>& uses, Field field, std::mutex& mutex)
      : uses_(uses.data()), field_(field), mutex_(mutex) {}

  /// It has no branch on `amount`, which is often 0.
  void add(u32 cell, u32 amount) {
    waiting_[count_] = {cell, amount};
    count_ += amount != 0 ? 1 : 0;
    if (count_ == waiting_.size()) flush();
  }

  __attribute__((noinline)) void flush() {
    for (u32 i = 0; i < count_; ++i) __builtin_prefetch(&(uses_[waiting_[i].cell].*field_), 1);
    const std::lock_guard<std::mutex> lock(mutex_);
    for (u32 i = 0; i < count_; ++i) uses_[waiting_[i].cell].*field_ += waiting_[i].amount;
    count_ = 0;
  }

 private:
  struct Addition {
    u32 cell, amount;
  };

  SectorUse* uses_;
  Field field_;
  std::mutex& mutex_;
  u32 count_ = 0;
  std::array<Addition, 256> waiting_{};
};

/// One for each thread.
class UseCounter {
 public:
  using Locks = std::array<std::mutex, 3>;  ///< One for each field.

  UseCounter(std::vector<SectorUse>& uses, Locks& locks)
      : reads_(uses, &SectorUse::reads, locks[0]),
        l1_misses_(uses, &SectorUse::l1_misses, locks[1]),
        dram_sectors_(uses, &SectorUse::dram_sectors, locks[2]),
        low_reads_(uses.size()) {}

  /// Most cells are read many times, so the thread has a small count of its own for each.
  void add_reads(u32 cell, u32 reads) {
    const u32 sum = low_reads_[cell] + reads;
    low_reads_[cell] = static_cast<u16>(sum);
    if (sum > 0xffff) reads_.add(cell, 0x10000);
  }

  void add_miss(u32 cell, u32 dram_sectors) {
    l1_misses_.add(cell, 1);
    dram_sectors_.add(cell, dram_sectors);
  }

  void flush() {
    for (u32 cell = 0; cell < low_reads_.size(); ++cell)
      reads_.add(cell, std::exchange(low_reads_[cell], 0));
    for (UseQueue* queue : {&reads_, &l1_misses_, &dram_sectors_}) queue->flush();
  }

 private:
  UseQueue reads_, l1_misses_, dram_sectors_;
  std::vector<u16> low_reads_;  ///< By cell, modulo 2^16.
};

}  // namespace dvrprof::detail
