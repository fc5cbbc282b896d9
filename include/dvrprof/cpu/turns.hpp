// Runs the blocks of a persistent kernel side by side, as a GPU does.
//
// There are not enough stacks to pause them all. So the kernel is one turn of its loop, keeps its
// own state, and is run again and again for each block.
#pragma once

#include <deque>
#include <functional>
#include <numeric>
#include <optional>

#include "dvrprof/detail/parallel.hpp"

namespace dvrprof::detail {

/// What a persistent kernel tells about itself. Other blocks may be running meanwhile.
struct Persistence {
  std::function<bool(u32 block)> is_busy;  ///< It needs another turn for the work that it holds.
  std::function<bool()> has_offer;         ///< An idle block would find work.
  std::function<bool()> has_ended;
};

/// Busy blocks go round, and work goes to the block that has been idle for longest.
class TurnOrder {
 public:
  TurnOrder(u32 blocks, const Persistence& kernel) : kernel_(kernel), idle_(blocks) {
    std::iota(idle_.begin(), idle_.end(), 0);
  }

  /// Calls body(block) for each turn, until the kernel has ended. Each host thread gets its body
  /// from make_body(). Rethrows the first exception.
  template <class MakeBody>
  void run(u32 threads, const MakeBody& make_body) {
    parallel_for(threads, std::min<u64>(threads, idle_.size()), [&](u64 /*thread*/) {
      try {
        auto body = make_body();
        for (std::optional<u32> block; !failed_ && !kernel_.has_ended();) {
          block = next_after(block);
          block ? body(*block) : std::this_thread::yield();
        }
      } catch (...) {
        failed_ = true;
        throw;
      }
    });
  }

 private:
  std::optional<u32> next_after(std::optional<u32> previous) {
    const auto take = [](std::deque<u32>& blocks) {
      const u32 block = blocks.front();
      blocks.pop_front();
      return block;
    };
    const std::lock_guard<std::mutex> lock(mutex_);
    // It waits out the round even if it is idle, or one block could take all of the work.
    if (previous) round_.push_back(*previous);
    for (;;) {
      if (!idle_.empty() && kernel_.has_offer()) return take(idle_);
      if (round_.empty()) return std::nullopt;
      const u32 block = take(round_);
      if (kernel_.is_busy(block)) return block;
      idle_.push_back(block);
    }
  }

  const Persistence& kernel_;
  std::mutex mutex_;
  std::deque<u32> idle_, round_;
  std::atomic<bool> failed_{false};
};

}  // namespace dvrprof::detail
