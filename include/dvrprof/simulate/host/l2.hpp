// L2 in the host simulator. Its sets are independent, so they are divided into *slices* that
// threads replay at the same time. A slice fits the processor's cache, and sorts only its own
// lookups.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "dvrprof/model/cache.hpp"

namespace dvrprof::detail {

/// One SM's lookups in a window.
class L2Queue {
 public:
  /// Names a lookup, and the sectors of it that one record is the first to ask for.
  struct Ticket {
    u32 index;
    u8 slice, sectors;
  };

  /// `slices` is a power of two, up to 256.
  L2Queue(u32 slices, u32 near) : slices_(slices), near_(near) {}

  /// Within a round, calls must come in the order of the replay. Records that follow each other in
  /// a line share a lookup, since nothing can happen to the line between them.
  Ticket ask(const CacheShape& l2, u64 line, u32 sectors, u16 round) {
    if (latest_ != nullptr && latest_->wanted.line() == line && latest_->round == round) {
      ticket_.sectors = static_cast<u8>(sectors & ~latest_->wanted.sectors());
      latest_->wanted.add(sectors);
      return ticket_;
    }
    const u32 set = l2.set_of(line * sectors_per_line);
    const auto slice = static_cast<u8>(set & (slices_.size() - 1));
    std::vector<Lookup>& lookups = slices_[slice].lookups;
    ticket_ = {static_cast<u32>(lookups.size()), slice, static_cast<u8>(sectors)};
    latest_ = &lookups.emplace_back();
    latest_->wanted = LineSectors::make(line, sectors);
    latest_->set = set;
    latest_->round = round;
    return ticket_;
  }

  /// After the replay: sets Outcome::missing.
  void answer(Ticket ticket, Outcome& outcome) const {
    const Answer missing = slices_[ticket.slice].answers[ticket.index];
    outcome.missing[in_near_l2] = missing.in_near & ticket.sectors;
    outcome.missing[in_home_l2] = missing.in_home;
  }

  void clear() {
    for (Slice& slice : slices_) slice.lookups.clear();
    latest_ = nullptr;
  }

 private:
  friend class HostL2;

  struct Lookup {
    LineSectors wanted;
    u32 set;
    u16 round;  ///< From the window's first.
  };

  /// The sectors that each partition lacked.
  struct Answer {
    u8 in_near : 4, in_home : 4;
  };
  struct Slice {
    std::vector<Lookup> lookups;
    const Answer* answers = nullptr;  ///< One for each lookup.
  };

  std::vector<Slice> slices_;
  u32 near_;
  Lookup* latest_ = nullptr;
  Ticket ticket_{};
};

class HostL2 {
  struct Ordered {
    LineSectors wanted;
    u32 set : 24, near : 8;
    u32 answer;
  };

 public:
  /// One for each thread.
  struct Scratch {
    std::vector<u32> offsets;
    std::vector<Ordered> ordered;
  };

  HostL2(const CacheShape& shape, u32 threads) : shape_(shape) {
    while (slice_bits_ < 8 && 1U << slice_bits_ < 2 * threads) ++slice_bits_;
    slices_.resize(std::size_t{1} << slice_bits_);
    for (Slice& slice : slices_)
      slice.lines.resize(u64{(shape.sets >> slice_bits_) + 1} * shape.units * shape.ways);
  }

  u32 slices() const { return static_cast<u32>(slices_.size()); }

  void fill(const L2Contents& lines) {
    for (std::size_t i = 0; i < lines.size(); ++i) line(i) = lines[i];
  }

  L2Contents contents() {
    L2Contents lines(shape_.all_lines());
    for (std::size_t i = 0; i < lines.size(); ++i) lines[i] = line(i);
    return lines;
  }

  /// Answers one slice of the queues, which are by SM. Threads may take different slices at once.
  void replay(u32 index, const std::vector<L2Queue*>& queues, u64 rounds, Scratch& scratch) {
    const u32 count = order_by_round(index, queues, rounds, scratch);
    const Ordered* const ordered = scratch.ordered.data();
    L2Queue::Answer* const answers = slices_[index].answers.data();
    LineSectors* const lines = slices_[index].lines.data();
    const u32 ways = shape_.ways;
    const u32 units = shape_.units;
    const auto set_of = [=](const Ordered& lookup, u32 partition) {
      return lines + (u64{lookup.set} * units + partition) * ways;
    };
    for (u32 i = 0; i < count; ++i) {
      const Ordered& ahead = ordered[std::min(i + 8, count - 1)];
      __builtin_prefetch(set_of(ahead, ahead.near));
      const Ordered lookup = ordered[i];
      const u32 home = home_partition(lookup.wanted.first_sector(), units);
      const u32 in_near = look_up(set_of(lookup, lookup.near), ways, lookup.wanted);
      const u32 in_home =
          home == lookup.near ? all_sectors : look_up(set_of(lookup, home), ways, lookup.wanted);
      answers[lookup.answer] = {static_cast<u8>(in_near), static_cast<u8>(in_home)};
    }
  }

 private:
  struct Slice {
    std::vector<LineSectors> lines;  ///< [set][partition][way], most recent first.
    std::vector<L2Queue::Answer> answers;
  };

  /// By its index in L2Contents.
  LineSectors& line(u64 index) {
    const u64 set = index / shape_.ways % shape_.sets;
    const u64 partition = index / shape_.ways / shape_.sets;
    return slices_[set % slices_.size()]
        .lines[((set >> slice_bits_) * shape_.units + partition) * shape_.ways +
               index % shape_.ways];
  }

  /// A stable counting sort. It also gives each queue its part of the answers.
  u32 order_by_round(u32 index, const std::vector<L2Queue*>& queues, u64 rounds, Scratch& scratch) {
    scratch.offsets.assign(rounds + 1, 0);
    u32* const offsets = scratch.offsets.data();
    for (const L2Queue* queue : queues) {
      for (const L2Queue::Lookup& lookup : queue->slices_[index].lookups)
        ++offsets[lookup.round + 1];
    }
    std::partial_sum(offsets, offsets + rounds + 1, offsets);
    const u32 count = offsets[rounds];
    if (scratch.ordered.size() < count) scratch.ordered.resize(count);
    slices_[index].answers.resize(count);
    Ordered* const ordered = scratch.ordered.data();
    const u32 slice_bits = slice_bits_;
    u32 answer = 0;
    for (L2Queue* queue : queues) {
      L2Queue::Slice& slice = queue->slices_[index];
      slice.answers = slices_[index].answers.data() + answer;
      const u32 near = queue->near_;
      for (const L2Queue::Lookup& lookup : slice.lookups) {
        ordered[offsets[lookup.round]++] = {lookup.wanted, lookup.set >> slice_bits & 0xffffff,
                                            near & 255, answer++};
      }
    }
    return count;
  }

  /// Gives the same as look_up_l2(). L2 needs no reaches, and without them a set is half as large.
  static u32 look_up(LineSectors* set, u32 ways, LineSectors wanted) {
    LineSectors carried = wanted;
    for (u32 position = 0; position < ways; ++position) {
      const LineSectors next = set[position];
      set[position] = carried;
      if (next.is_same_line(wanted)) {
        set[0].add(next.sectors());
        return wanted.sectors() & ~next.sectors();
      }
      carried = next;
    }
    return wanted.sectors();
  }

  CacheShape shape_;
  u32 slice_bits_ = 4;
  std::vector<Slice> slices_;
};

}  // namespace dvrprof::detail
