// Finds, on the GPU, which L1 misses are due to an eviction, and what evicted the sector.
//
// A sector's misses and evictions alternate. So once they are sorted by SM and sector, in time
// order, the event before a miss is its cause. A hash table carries the last eviction of each
// sector from one window to the next.
#pragma once

#include <utility>

#include "dvrprof/simulate/cuda/gather.cuh"

namespace dvrprof::detail {

struct HistoryTable {
  static constexpr u32 absent = ~0U;

  HistorySlot* slots;
  u32 size;   ///< A power of two.
  u32* used;  ///< Slots taken. Its top bit says that a key found no room.

  /// The key's slot, or `absent`.
  template <bool take>
  __device__ u32 find(u64 key) const {
    auto index = static_cast<u32>(mix(key));
    for (u32 probe = 1; probe <= 128; index += probe++) {
      u64& slot = slots[index & (size - 1)].key;
      u64 found = slot;
      if (take && found == 0) {
        found = atomicCAS(&slot, 0, key);
        if (found == 0) atomicAdd(used, 1U);
      }
      if (found == key || found == 0) return found == key || take ? index & (size - 1) : absent;
    }
    if (take) atomicOr(used, 1U << 31);
    return absent;
  }

  /// A place is a slot and a sector within it.
  __device__ u16& evictor(u32 place) const {
    return slots[place / HistorySlot::sectors].evictors[place % HistorySlot::sectors];
  }
};

struct HistoryJob {
  DeviceWindow window;
  Lookups sorted;
  const u64* victims;
  HistoryTable table;

  __device__ bool is_lookup(u64 i) const {
    return i < sorted.count && sorted.set(static_cast<u32>(i)) != sorted.shape.all_sets();
  }
  __device__ u64 key(u32 i, u64 sector) const {
    return HistorySlot::key_of(sorted.set(i) / sorted.shape.sets, sector);
  }

  /// Calls visit(place, event) for what the i-th sorted lookup does to the history. An event is a
  /// record above one bit, which is set for an eviction.
  template <class Visit>
  __device__ void for_each_event(u32 i, const Visit& visit) const {
    if (!is_lookup(i)) return;
    const u32 record = sorted.values[i] >> 2;
    if (window.outcomes[record].l1_hit()) return;
    const auto place_of = [&](u64 sector) {
      const u32 slot = table.find<false>(key(i, sector));
      return slot == HistoryTable::absent
                 ? slot
                 : slot * HistorySlot::sectors + static_cast<u32>(sector % HistorySlot::sectors);
    };
    if (is_load(window.records[record].kind())) {
      if (const u32 place = place_of(window.sectors[record]); place != HistoryTable::absent)
        visit(place, 2 * record);
    }
    const u64 victim = victims[i];
    if (victim == 0) return;
    const u32 first = place_of(victim >> 4 << 2);
    for (u32 sector = 0; sector < 4; ++sector) {
      if ((victim >> sector & 1) != 0) visit(first + sector, 2 * record + 1);
    }
  }
};

static __global__ void enter_victims(HistoryJob job) {
  const auto i = static_cast<u32>(thread_index());
  // A table that is over half full will be replaced, and probing it would take long.
  if (job.is_lookup(i) && job.victims[i] != 0 && *job.table.used <= job.table.size / 2)
    job.table.find<true>(job.key(i, job.victims[i] >> 4 << 2));
}

static __global__ void move_history(const HistorySlot* old, u32 count, HistoryTable table) {
  const u64 i = thread_index();
  if (i >= count || old[i].key == 0) return;
  // The new table is at most a quarter full, so there is room.
  if (const u32 slot = table.find<true>(old[i].key); slot != HistoryTable::absent)
    table.slots[slot] = old[i];
}

static __global__ void count_history_events(HistoryJob job, u32* counts) {
  const auto i = static_cast<u32>(thread_index());
  if (i >= job.sorted.count) return;
  u32 count = 0;
  job.for_each_event(i, [&](u32, u32) { ++count; });
  counts[i] = count;
}

static __global__ void list_history_events(HistoryJob job, const u32* offsets, u32* places,
                                           u32* events) {
  const auto i = static_cast<u32>(thread_index());
  if (i >= job.sorted.count || offsets[i] == offsets[i + 1]) return;
  u32 out = offsets[i];
  job.for_each_event(i, [&](u32 place, u32 event) {
    places[out] = place;
    events[out++] = event;
  });
}

struct SortedEvents {
  const u32 *places, *events;
  u32 count;
};

static __global__ void find_evictors(HistoryJob job, SortedEvents list, u64* evictions,
                                     u32 allocations) {
  const u64 i = thread_index();
  if (i >= list.count || list.events[i] % 2 != 0) return;
  const bool first = i == 0 || list.places[i - 1] != list.places[i];
  const u32 evictor = first ? job.table.evictor(list.places[i])
                            : job.window.outcomes[list.events[i - 1] / 2].allocation + 1;
  if (evictor == 0) return;
  Outcome& outcome = job.window.outcomes[list.events[i] / 2];
  outcome.l1 = L1Result::evicted;
  count_in(evictions, outcome.allocation * allocations + evictor - 1);
}

static __global__ void keep_last_evictions(HistoryJob job, SortedEvents list) {
  const u64 i = thread_index();
  if (i >= list.count || list.events[i] % 2 == 0) return;
  if (i + 1 != list.count && list.places[i + 1] == list.places[i]) return;
  job.table.evictor(list.places[i]) = job.window.outcomes[list.events[i] / 2].allocation + 1;
}

class DeviceHistory {
 public:
  explicit DeviceHistory(const Replay& replay)
      : budget_(replay.options.history_bytes), allocations_(replay.allocations()) {
    evictions_.zeroed(std::size_t{allocations_} * allocations_);
  }

  /// For a new launch. The table keeps its size.
  void forget() { table_ = {slots_.zeroed(table_.size), table_.size, used_.zeroed(1)}; }

  /// Changes the outcome of each load that missed because of an eviction.
  void explain_misses(const DeviceWindow& window, const Lookups& sorted, const u64* victims,
                      Primitives& primitives) {
    HistoryJob job{window, sorted, victims, table_};
    u32 used = 0;
    for (; kept_; job.table = table_) {
      run_kernel(enter_victims, sorted.count, job);
      download(&used, table_.used, 1);
      if (used <= table_.size / 2) break;
      grow(sorted.count / 8);
    }
    if (!kept_ || used == 0) return;

    run_kernel(count_history_events, sorted.count, job, offsets_.reserve(sorted.count + 1));
    const u32 count = primitives.sizes_to_offsets(offsets_.data(), sorted.count);
    if (count == 0) return;
    run_kernel(list_history_events, sorted.count, job, offsets_.data(), places_.reserve(count),
               events_.reserve(count));
    primitives.sort(places_.data(), sorted_places_.reserve(count), events_.data(),
                    sorted_events_.reserve(count), count,
                    bit_width(u64{table_.size} * HistorySlot::sectors - 1));
    const SortedEvents list{sorted_places_.data(), sorted_events_.data(), count};
    run_kernel(find_evictors, count, job, list, evictions_.data(), allocations_);
    run_kernel(keep_last_evictions, count, job, list);
  }

  void copy_to(Counters& counters) const {
    counters.history_kept = kept_;
    const std::vector<u64> counts =
        download(evictions_.data(), std::size_t{allocations_} * allocations_);
    for (u32 i = 0; i < counts.size(); ++i) {
      if (counts[i] != 0) counters.evictions[{i / allocations_, i % allocations_}] = counts[i];
    }
  }

 private:
  /// Goes straight to `likely` slots if it may, since each step repeats a pass over the window.
  void grow(u32 likely) {
    // Places must fit 32 bits.
    const u64 most = std::min<u64>(budget_ / sizeof(HistorySlot), 1U << 27);
    u32 size = std::max(table_.size * 4, 128U);
    while (size < likely && u64{size} * 4 <= most) size *= 4;
    kept_ = size <= most;
    if (!kept_) return;
    const DeviceArray<HistorySlot> old = std::exchange(slots_, {});
    const u32 old_size = std::exchange(table_.size, size);
    forget();
    run_kernel(move_history, old_size, old.data(), old_size, table_);
  }

  u64 budget_;
  u32 allocations_;
  bool kept_ = true;
  HistoryTable table_{nullptr, 2, nullptr};
  DeviceArray<HistorySlot> slots_;
  DeviceArray<u64> evictions_;
  DeviceArray<u32> used_, offsets_, places_, events_, sorted_places_, sorted_events_;
};

}  // namespace dvrprof::detail
