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

#include "dvrprof/record/cuda/expand_on_host.hpp"
#include "dvrprof/record/cuda/ring.hpp"
#include "dvrprof/trace/host_trace.hpp"

namespace dvrprof::detail {

class OverflowDrain {
 public:
  OverflowDrain(const Ring& ring, FrameTextures& textures, HostTrace& trace)
      : ring_(ring), textures_(textures), trace_(trace), thread_([this] { run(); }) {}
  OverflowDrain(const OverflowDrain&) = delete;
  OverflowDrain& operator=(const OverflowDrain&) = delete;
  ~OverflowDrain() { stop(); }

  /// Takes what is in the queues and ends the thread. Returns how many records it has taken.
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
      for (u32 shard = 0; shard < ring_queues; ++shard) found |= drain(shard);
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
    u64& drained = ring_.drained[shard].value;
    u64 ticket = drained;
    // The device can use the room only when this ends, so it takes one queue's worth at most.
    for (;;) {
      const u32 index = ring_.queue_index(shard, ticket);
      Envelope& envelope = ring_.envelopes[index];
      if (__atomic_load_n(&envelope.ready, __ATOMIC_ACQUIRE) == 0) break;
      take(envelope.key, ring_.queued + index, envelope.records);
      ticket += envelope.records;
      envelope.ready = 0;
    }
    if (ticket == drained) return false;
    __atomic_store_n(&drained, ticket, __ATOMIC_RELEASE);
    // Nothing says when a warp has ended, so its last page would otherwise stay open all frame.
    if (waiting_ > max_waiting) deliver_all();
    return true;
  }

  void take(u64 key, const Record* records, u32 count) {
    std::vector<Record>& page = open_pages_[key];
    expand(records, count, textures_, [&](const Record* first, u32 length) {
      page.insert(page.end(), first, first + length);
      waiting_ += length;
      if (page.size() >= HostTrace::page_records) deliver(key, page);
    });
    taken_ += count;
  }

  void deliver(u64 key, std::vector<Record>& page) {
    trace_.append(WarpKey{key}, page);
    waiting_ -= page.size();
    page.clear();
  }

  void deliver_all() {
    for (auto& [key, page] : open_pages_) deliver(key, page);
    open_pages_.clear();
    delivered_ = taken_;
  }

  static constexpr u64 max_waiting = (u64{64} << 20) / sizeof(Record);

  Ring ring_;
  FrameTextures& textures_;
  HostTrace& trace_;
  std::unordered_map<u64, std::vector<Record>> open_pages_;
  u64 waiting_ = 0;
  u64 taken_ = 0;
  u64 delivered_ = 0;  ///< What `taken_` was when all of it had last gone to the trace.
  std::atomic<bool> stopping_{false};
  std::thread thread_;  // last, so that it starts with the rest in place
};

}  // namespace dvrprof::detail
