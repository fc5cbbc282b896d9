// Finds, on the GPU, which L1 misses are due to an eviction, and what evicted the sector.
//
// A sector's misses and evictions alternate. So once they are sorted by SM and sector, in time
// order, the event before a miss is its cause. A hash table carries the last eviction of each
// sector from one window to the next.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dvrprof/model/history.hpp"
#include "dvrprof/simulate/cuda/gather.cuh"

namespace dvrprof::detail {

/// A *cell* is the index of one Evictor in the table, and so names one sector of one SM.
struct HistoryTable {
  static constexpr u32 absent = ~0U;

  HistorySlot* slots;
  u32 size;
  u32 limit;     ///< Below `size`. With more entries than this, the table must be replaced.
  u32* entries;  ///< The slots that are taken.

  __device__ bool is_overfull() const { return *static_cast<const volatile u32*>(entries) > limit; }

  /// The key's slot, or `absent`. With `insert` it takes a free slot for a new key, unless the
  /// table is overfull. Without it, the table must not be overfull.
  template <bool insert>
  __device__ u32 find(u64 key) const {
    u32 index = __umulhi(static_cast<u32>(mix(key)), size);
    for (u32 probes = 1;; ++probes, index = index + 1 == size ? 0 : index + 1) {
      u64 found = slots[index].key;
      if (insert && found == 0) {
        found = atomicCAS(&slots[index].key, 0, key);
        if (found == 0) atomicAdd(entries, 1U);
      }
      if (found == key || found == 0) return found == key || insert ? index : absent;
      if (insert && probes % 32 == 0 && is_overfull()) return absent;
    }
  }

  __device__ Evictor& evictor(u32 cell) const {
    return slots[cell / HistorySlot::sectors].evictors[cell % HistorySlot::sectors];
  }
};

/// What a record did to a sector: it missed it, or it evicted it. One word, for the sort.
struct HistoryEvent {
  u32 bits;

  __device__ static HistoryEvent make(u32 record, bool is_eviction) {
    return {2 * record + (is_eviction ? 1 : 0)};
  }
  __device__ u32 record() const { return bits / 2; }
  __device__ bool is_eviction() const { return bits % 2 != 0; }
};

struct HistoryJob {
  DeviceWindow window;
  Lookups sorted;              ///< Those of L1.
  const LineSectors* victims;  ///< One for each of `sorted`.
  HistoryTable table;

  __device__ bool is_lookup(u64 i) const {
    return i < sorted.count && sorted.set(static_cast<u32>(i)) != sorted.shape.all_sets();
  }
  __device__ u64 key(u32 i, u64 sector) const {
    return HistorySlot::key_of(sorted.set(i) / sorted.shape.sets, sector);
  }
  __device__ Evictor evictor_in(HistoryEvent eviction) const {
    return Evictor::of(window.outcomes[eviction.record()].allocation);
  }

  /// Calls visit(cell, event) for each sector that lookup i misses or evicts. A sector that has no
  /// cell has never been evicted, and is left out.
  template <class Visit>
  __device__ void for_each_event(u32 i, const Visit& visit) const {
    if (!is_lookup(i)) return;
    const u32 record = sorted.record(i);
    if (window.outcomes[record].l1_hit()) return;
    const auto cell_of = [&](u64 sector) {
      const u32 slot = table.find<false>(key(i, sector));
      return slot == HistoryTable::absent
                 ? slot
                 : slot * HistorySlot::sectors + HistorySlot::index_of(sector);
    };
    if (is_load(window.records[record].kind())) {
      if (const u32 cell = cell_of(window.sectors[record]); cell != HistoryTable::absent)
        visit(cell, HistoryEvent::make(record, false));
    }
    const LineSectors victim = victims[i];
    if (!victim.exists()) return;
    const u32 first = cell_of(victim.first_sector());
    for (u32 sector = 0; sector < sectors_per_line; ++sector) {
      if (victim.has(sector)) visit(first + sector, HistoryEvent::make(record, true));
    }
  }
};

static __global__ void enter_victims(HistoryJob job) {
  const auto i = static_cast<u32>(thread_index());
  if (job.is_lookup(i) && job.victims[i].exists() && !job.table.is_overfull())
    job.table.find<true>(job.key(i, job.victims[i].first_sector()));
}

static __global__ void move_history(const HistorySlot* old, u32 count, HistoryTable table) {
  const u64 i = thread_index();
  if (i >= count || old[i].key == 0) return;
  if (const u32 slot = table.find<true>(old[i].key); slot != HistoryTable::absent)
    table.slots[slot] = old[i];
}

static __global__ void count_history_events(HistoryJob job, u32* counts) {
  const auto i = static_cast<u32>(thread_index());
  if (i >= job.sorted.count) return;
  u32 count = 0;
  job.for_each_event(i, [&](u32, HistoryEvent) { ++count; });
  counts[i] = count;
}

static __global__ void list_history_events(HistoryJob job, const u32* offsets, u32* cells,
                                           u32* events) {
  const auto i = static_cast<u32>(thread_index());
  if (i >= job.sorted.count || offsets[i] == offsets[i + 1]) return;
  u32 out = offsets[i];
  job.for_each_event(i, [&](u32 cell, HistoryEvent event) {
    cells[out] = cell;
    events[out++] = event.bits;
  });
}

/// Sorted by cell, and within a cell by time.
struct SortedEvents {
  const u32 *cells, *events;
  u32 count;

  __device__ HistoryEvent operator[](u64 i) const { return {events[i]}; }
};

static __global__ void find_evictors(HistoryJob job, SortedEvents list, u64* evictions,
                                     u32 allocations) {
  const u64 i = thread_index();
  if (i >= list.count || list[i].is_eviction()) return;
  const bool is_first = i == 0 || list.cells[i - 1] != list.cells[i];
  const Evictor evictor = is_first ? job.table.evictor(list.cells[i]) : job.evictor_in(list[i - 1]);
  if (!evictor.exists()) return;
  Outcome& outcome = job.window.outcomes[list[i].record()];
  outcome.l1 = L1Result::evicted;
  count_in(evictions, outcome.allocation * allocations + evictor.allocation());
}

static __global__ void keep_last_evictions(HistoryJob job, SortedEvents list) {
  const u64 i = thread_index();
  if (i >= list.count || !list[i].is_eviction()) return;
  if (i + 1 != list.count && list.cells[i + 1] == list.cells[i]) return;
  job.table.evictor(list.cells[i]) = job.evictor_in(list[i]);
}

class DeviceHistory {
 public:
  explicit DeviceHistory(const Replay& replay)
      : max_entries_(max_history_entries(replay.options.history_bytes)),
        allocations_(replay.allocations()) {
    evictions_.zeroed(std::size_t{allocations_} * allocations_);
  }

  /// For a new launch. The table keeps its size.
  void forget() {
    table_.slots = slots_.zeroed(table_.size);
    table_.entries = entries_.zeroed(1);
  }

  /// Changes the outcome of each load that missed because of an eviction.
  void explain_misses(const DeviceWindow& window, const Lookups& sorted, const LineSectors* victims,
                      Primitives& primitives) {
    HistoryJob job{window, sorted, victims, table_};
    u32 entries = 0;
    for (; kept_; job.table = table_) {
      run_kernel(enter_victims, sorted.count, job);
      download(&entries, table_.entries, 1);
      if (entries <= table_.limit) break;
      grow(sorted.count / 16);
    }
    if (!kept_ || entries == 0) return;

    run_kernel(count_history_events, sorted.count, job, offsets_.reserve(sorted.count + 1));
    const u32 count = primitives.sizes_to_offsets(offsets_.data(), sorted.count);
    if (count == 0) return;
    run_kernel(list_history_events, sorted.count, job, offsets_.data(), cells_.reserve(count),
               events_.reserve(count));
    primitives.sort(cells_.data(), sorted_cells_.reserve(count), events_.data(),
                    sorted_events_.reserve(count), count,
                    bit_width(u64{table_.size} * HistorySlot::sectors - 1));
    const SortedEvents list{sorted_cells_.data(), sorted_events_.data(), count};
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
  /// Goes straight to room for the `likely` entries, since each step repeats a pass over the
  /// window. A table is at most half full, except for the largest.
  void grow(u32 likely) {
    kept_ = table_.limit < max_entries_;
    if (!kept_) return;
    const DeviceArray<HistorySlot> old = std::exchange(slots_, {});
    const u32 old_size = table_.size;
    table_.limit = std::max(table_.limit * 4, 64U);
    while (table_.limit < likely) table_.limit *= 4;
    table_.limit = std::min(table_.limit, max_entries_);
    table_.size = std::min(2 * table_.limit, max_entries_ + max_entries_ / 2 + 1);
    forget();
    run_kernel(move_history, old_size, old.data(), old_size, table_);
  }

  u32 max_entries_;
  u32 allocations_;
  bool kept_ = true;
  HistoryTable table_{nullptr, 1, 0, nullptr};
  DeviceArray<HistorySlot> slots_;
  DeviceArray<u64> evictions_;
  DeviceArray<u32> entries_, offsets_, cells_, events_, sorted_cells_, sorted_events_;
};

}  // namespace dvrprof::detail
