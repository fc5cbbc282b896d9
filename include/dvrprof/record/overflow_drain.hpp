// The host thread that empties the ring's overflow queues into a HostTrace.
//
// It makes no CUDA call. While the application waits in cudaFree, or in the first launch of a
// lazily loaded kernel, such a call could block behind the very kernel that is waiting for room.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>
#include <unordered_map>
#include <vector>

#include "dvrprof/trace/host_trace.hpp"
#include "dvrprof/trace/ring.hpp"

namespace dvrprof::detail {

class OverflowDrain {
 public:
  OverflowDrain(const Ring& ring, HostTrace& trace)
      : ring_(ring), trace_(trace), thread_([this] { run(); }) {}
  OverflowDrain(const OverflowDrain&) = delete;
  OverflowDrain& operator=(const OverflowDrain&) = delete;
  ~OverflowDrain() { stop(); }

  /// Takes what is in the queues and ends the thread. Returns how many records went to the trace.
  u64 stop() {
    stopping_ = true;
    if (thread_.joinable()) thread_.join();
    return delivered_;
  }

 private:
  void run() try {
    using Clock = std::chrono::steady_clock;
    Clock::time_point last_work;
    for (;;) {
      const bool last_look = stopping_;
      bool found = false;
      for (u32 shard = 0; shard < ring_shards; ++shard) found |= drain(shard);
      if (found) {
        last_work = Clock::now();
      } else if (last_look) {
        break;
      } else if (Clock::now() - last_work < std::chrono::milliseconds(1)) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
    }
    deliver_all();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // The device stops waiting by itself, and all that was not delivered is counted as lost.
  }

  bool drain(u32 shard) {
    const OverflowCell* const cells = ring_.cells + u64{shard} * ring_.queue_cells;
    u64& drained = ring_.drained[shard].value;
    u64 ticket = drained;
    const u64 first = ticket;
    u64 key = 0;
    std::vector<Record>* page = nullptr;
    for (;; ++ticket) {
      const OverflowCell& cell = cells[ticket & (ring_.queue_cells - 1)];
      if (__atomic_load_n(&cell.stamp, __ATOMIC_ACQUIRE) != ticket + 1) break;
      if (page == nullptr || cell.key != key) {
        key = cell.key;
        page = &open_pages_[key];
      }
      page->push_back(cell.record);
      ++waiting_;
      if (page->size() == HostTrace::page_records) deliver(key, *page);
    }
    if (ticket == first) return false;
    __atomic_store_n(&drained, ticket, __ATOMIC_RELEASE);
    // Nothing says when a warp has ended, so its last page would otherwise stay open all frame.
    if (waiting_ > max_waiting) deliver_all();
    return true;
  }

  void deliver(u64 key, std::vector<Record>& page) {
    trace_.append(WarpKey{key}, page);
    delivered_ += page.size();
    waiting_ -= page.size();
    page.clear();
  }

  void deliver_all() {
    for (auto& [key, page] : open_pages_) deliver(key, page);
    open_pages_.clear();
  }

  static constexpr u64 max_waiting = (u64{64} << 20) / sizeof(Record);

  Ring ring_;
  HostTrace& trace_;
  std::unordered_map<u64, std::vector<Record>> open_pages_;
  u64 waiting_ = 0;
  u64 delivered_ = 0;
  std::atomic<bool> stopping_{false};
  std::thread thread_;  // last, so that it starts with the rest in place
};

}  // namespace dvrprof::detail
