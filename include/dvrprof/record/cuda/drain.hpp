// The host thread that empties the ring's overflow queues into a HostTrace.
//
// It makes no CUDA call. While the application waits in cudaFree, or in the first launch of a
// lazily loaded kernel, such a call could block behind the very kernel that is waiting for room.
#pragma once

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>
#include <unordered_map>
#include <vector>

#include "dvrprof/record/cuda/decoder.hpp"
#include "dvrprof/trace/host_trace.hpp"

namespace dvrprof::detail {

class OverflowDrain {
 public:
  OverflowDrain(const Ring& ring, Decoder& decoder, HostTrace& trace)
      : ring_(ring), decoder_(decoder), trace_(trace), thread_([this] { run(); }) {
    pthread_setname_np(thread_.native_handle(), "dvrprof-drain");
  }
  OverflowDrain(const OverflowDrain&) = delete;
  OverflowDrain& operator=(const OverflowDrain&) = delete;
  ~OverflowDrain() { stop(); }

  /// How much the drain has handed to the trace.
  struct Amount {
    u64 records = 0;
    u64 lanes = 0;  ///< The sum of the entries' active lanes.
  };

  /// Takes what is in the queues and ends the thread.
  Amount stop() {
    stopping_ = true;
    if (thread_.joinable()) thread_.join();
    return delivered_;
  }

 private:
  /// Adds decoded records to a warp's open page.
  struct PageSink {
    OverflowDrain& drain;
    u64 key;
    std::vector<Record>& page;

    void write(const Record* records, u32 count) {
      page.insert(page.end(), records, records + count);
      drain.waiting_ += count;
      drain.taken_.records += count;
      if (page.size() >= HostTrace::page_records) drain.deliver(key, page);
    }
  };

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
    // The device gets the room back only after this loop, so the loop reads one full queue at most.
    for (;;) {
      EntryUnit* const first = ring_.in_queue(shard, ticket);
      const auto& envelope = *reinterpret_cast<const Envelope*>(first);
      const u32 units = __atomic_load_n(&envelope.units, __ATOMIC_ACQUIRE);
      if (units == 0) break;
      PageSink sink{*this, envelope.key, open_pages_[envelope.key]};
      taken_.lanes += decoder_.decode(sink, first + 1, units, envelope.textures);
      // Clear every unit, or stale data could pass for an Envelope once the queue wraps around.
      std::memset(first, 0, (1 + units) * sizeof(EntryUnit));
      ticket += 1 + units;
    }
    if (ticket == drained) return false;
    __atomic_store_n(&drained, ticket, __ATOMIC_RELEASE);
    // Nothing says when a warp has ended, so its last page would otherwise stay open all frame.
    if (waiting_ > max_waiting) deliver_all();
    return true;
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
  Decoder& decoder_;
  HostTrace& trace_;
  std::unordered_map<u64, std::vector<Record>> open_pages_;
  u64 waiting_ = 0;  ///< The records in `open_pages_`.
  Amount taken_;
  Amount delivered_;  ///< The value of `taken_` at the last deliver_all().
  std::atomic<bool> stopping_{false};
  std::thread thread_;  // last, so that the other members exist when it starts
};

}  // namespace dvrprof::detail
