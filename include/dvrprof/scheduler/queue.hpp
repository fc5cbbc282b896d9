// The scheduler's queues in device memory: a ring for each priority.
//
// A producer takes a ticket from the tail, waits until the ticket's slot is empty, writes it, and
// only then counts it as available. A consumer first reserves available items and then takes
// tickets from the head, so it never waits for an item that nobody has begun to write. Nothing
// relies on lanes running in step.
//
// What moves an item is hooked. Polling is not, since its amount depends on timing.
#pragma once

#include <cstring>

#include "dvrprof/hooks.hpp"
#include "dvrprof/scheduler/ordering.hpp"
#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

constexpr u32 max_priorities = 4;

/// A counting semaphore. A consumer subtracts the most that it wants, and adds back what was not
/// there. So the count may be too low for a moment, but is never too high.
struct Stock {
  u64 bits;

  __device__ long long peek() { return static_cast<long long>(load_relaxed(&bits)); }
  __device__ void add(u64 count) { atomicAdd(DVRPROF_ATOMIC(&bits), count); }

  /// Takes up to `most`, or nothing if there are fewer than `least`. Returns how many.
  __device__ u32 take(u32 least, u32 most) {
    if (peek() < least) return 0;
    const auto before = static_cast<long long>(atomicAdd(DVRPROF_ATOMIC(&bits), 0 - u64{most}));
    const u32 taken = before < least ? 0 : before < most ? static_cast<u32>(before) : most;
    if (taken != most) add(most - taken);
    return taken;
  }
};

struct QueueCounters {
  enum Failure : u8 { none, full, stalled, bad_priority };

  struct Level {
    u64 tail, head;
    Stock available;
  };

  u64 unfinished;  ///< Seeds, queued items and running ones. A child counts before its parent ends.
  u64 next_seed;
  Stock available;  ///< Of all levels, so that a whole batch can be reserved at once.
  u32 failure;
  // Apart from those above, which idle blocks poll.
  alignas(128) Level levels[max_priorities];
  u64 batches, regroupings, moved_items;
};

/// The items that a block runs together: consecutive seeds, or consecutive tickets of each level.
struct Batch {
  u32 size;
  bool of_seeds;
  u64 first_seed;
  u64 first_tickets[max_priorities];
  u32 counts[max_priorities];
};

template <class Item>
struct Queue {
  /// Items move in words of 16 bytes. Each word has an array, so that a warp's accesses coalesce.
  static constexpr u32 words = divide_up(sizeof(Item), sizeof(uint4));

  QueueCounters* counters;
  uint4* items;
  u32* states;  ///< For each slot: 2 * the times that it has been emptied, + 1 while it is full.
  u32 capacity_shift;
  u32 priorities;
  u32 batch_size;
  bool fill_blocks;
  u64 seeds;

  __device__ bool has_failed() const { return load_relaxed(&counters->failure) != 0; }
  __device__ bool has_ended() const {
    return load_relaxed(&counters->unfinished) == 0 || has_failed();
  }
  __device__ bool has_offer() const { return has_seeds() || worth_taking() != 0; }

  /// All of `lanes` must call it.
  __device__ void push(u32 lanes, const Item& item, u32 priority) const {
    if (priority >= priorities) {
      fail(QueueCounters::bad_priority);
      priority = 0;
    }
    if (priorities > 1) lanes = __match_any_sync(lanes, priority);
    QueueCounters::Level& level = counters->levels[priority];
    const auto count = static_cast<u64>(__popc(lanes));
    const auto rank = static_cast<u32>(__popc(lanes & ((1U << threadIdx.x % warp_size) - 1)));
    u64 ticket = 0;
    if (rank == 0) {
      atomicAdd(DVRPROF_ATOMIC(&counters->unfinished), count);
      ticket = atomicAdd(DVRPROF_ATOMIC(&level.tail), count);
    }
    __syncwarp(lanes);
    ticket = __shfl_sync(lanes, ticket, __ffs(static_cast<int>(lanes)) - 1) + rank;

    const u64 slot = slot_of(priority, ticket);
    if (await(slot, empty_state(ticket), ticket, level)) {
      uint4 bits[words] = {};
      memcpy(static_cast<void*>(bits), &item, sizeof item);
      for (u32 i = 0; i < words; ++i) DVRPROF_STCG(&items[i * slots() + slot], bits[i]);
      set_state(slot, empty_state(ticket) + 1);
    }
    __syncwarp(lanes);
    if (rank == 0) {
      level.available.add(count);
      __threadfence();
      counters->available.add(count);
    }
  }

  /// One thread asks for its block. It gets a full batch from the rings, or else seeds, or else
  /// what is worth taking, which may be nothing.
  __device__ Batch claim() const {
    Batch batch{};
    batch.size = counters->available.take(batch_size, batch_size);
    if (batch.size == 0 && has_seeds()) {
      batch.first_seed = atomicAdd(DVRPROF_ATOMIC(&counters->next_seed), u64{batch_size});
      batch.of_seeds = batch.first_seed < seeds;
      const u64 left = batch.of_seeds ? seeds - batch.first_seed : 0;
      batch.size = left < batch_size ? static_cast<u32>(left) : batch_size;
      return batch;
    }
    if (const u32 wanted = batch.size == 0 ? worth_taking() : 0)
      batch.size = counters->available.take(wanted, wanted);
    if (batch.size != 0) take_tickets(batch);
    return batch;
  }

  /// Reads item `index` of a batch from the rings. It returns false only after a failure.
  __device__ bool read(const Batch& batch, u32 index, Item& item) const {
    u32 priority = 0;
    const u64 ticket = ticket_of(batch, index, priority);
    const u64 slot = slot_of(priority, ticket);
    if (!await(slot, empty_state(ticket) + 1, ticket, counters->levels[priority])) return false;
    uint4 bits[words];
    for (u32 i = 0; i < words; ++i) bits[i] = DVRPROF_LDCG(&items[i * slots() + slot]);
    memcpy(static_cast<void*>(&item), bits, sizeof item);
    return true;
  }

  /// Empties the slot of an item that has been read.
  __device__ void release(const Batch& batch, u32 index) const {
    u32 priority = 0;
    const u64 ticket = ticket_of(batch, index, priority);
    set_state(slot_of(priority, ticket), empty_state(ticket) + 2);
  }

  /// Call it once a batch's children and survivors have all been pushed.
  __device__ void finish(u32 size) const {
    __threadfence();
    atomicAdd(DVRPROF_ATOMIC(&counters->unfinished), 0 - u64{size});
    atomicAdd(&counters->batches, u64{1});
  }

 private:
  /// About a minute, since a hook may hold a producer up for seconds.
  static constexpr u32 most_waits = 1U << (DVRPROF_DETAIL_CUDA ? 21 : 26);

  __device__ u64 capacity() const { return u64{1} << capacity_shift; }
  __device__ u64 slots() const { return priorities * capacity(); }
  __device__ u64 slot_of(u32 priority, u64 ticket) const {
    return priority * capacity() + (ticket & (capacity() - 1));
  }
  __device__ u32 empty_state(u64 ticket) const {
    return 2 * static_cast<u32>(ticket >> capacity_shift);
  }

  __device__ void fail(QueueCounters::Failure failure) const {
    atomicCAS(&counters->failure, 0U, u32{failure});
  }

  __device__ bool has_seeds() const { return load_relaxed(&counters->next_seed) < seeds; }

  /// With `fill_blocks`, less than a batch is worth taking only when no block can add to it.
  __device__ u32 worth_taking() const {
    const long long available = counters->available.peek();
    if (available >= batch_size) return batch_size;
    if (available <= 0) return 0;
    const bool is_all = static_cast<u64>(available) >= load_relaxed(&counters->unfinished);
    return is_all || !fill_blocks ? static_cast<u32>(available) : 0;
  }

  /// The levels hold what has been reserved, though others' overdrafts may hide it for a moment.
  __device__ void take_tickets(Batch& batch) const {
    __threadfence();
    u32 missing = batch.size;
    for (u32 waits = 0;; ++waits) {
      for (u32 priority = priorities; priority-- != 0 && missing != 0;) {
        const u32 taken = counters->levels[priority].available.take(1, missing);
        batch.counts[priority] += taken;
        missing -= taken;
      }
      if (missing == 0) break;
      if (!wait_longer(waits)) {
        batch.size = 0;
        return;
      }
    }
    for (u32 priority = 0; priority < priorities; ++priority) {
      if (const u64 count = batch.counts[priority]) {
        batch.first_tickets[priority] =
            atomicAdd(DVRPROF_ATOMIC(&counters->levels[priority].head), count);
      }
    }
  }

  __device__ u64 ticket_of(const Batch& batch, u32 index, u32& priority) const {
    for (priority = priorities - 1; index >= batch.counts[priority]; --priority)
      index -= batch.counts[priority];
    return batch.first_tickets[priority] + index;
  }

  __device__ bool wait_longer(u32 waits) const {
    if (waits == most_waits) fail(QueueCounters::stalled);
    let_others_run(waits);
    return !has_failed();
  }

  /// A slot that holds an item which nobody has claimed may never empty, so that is a failure.
  __device__ bool await(u64 slot, u32 wanted, u64 ticket, QueueCounters::Level& level) const {
    u32* const state = DVRPROF_DETAIL_WRAP(bypass_at, "a", "states[slot]", &states[slot]);
    for (u32 waits = 0; load_acquire(state) != wanted; ++waits) {
      if (ticket >= load_relaxed(&level.head) + capacity()) fail(QueueCounters::full);
      if (!wait_longer(waits)) return false;
    }
    return true;
  }

  __device__ void set_state(u64 slot, u32 state) const {
    store_release(DVRPROF_DETAIL_WRAP(store_at, "a", "states[slot]", &states[slot]), state);
  }
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
