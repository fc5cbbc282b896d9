// L2 in the CPU simulator. Its sets are independent, so they are dealt into slices: each is small
// enough for the processor's cache, and needs only its own lookups in the order of rounds.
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
    if (latest_ != nullptr && latest_->line_and_sectors >> 4 == line && latest_->round == round) {
      ticket_.sectors = static_cast<u8>(sectors & ~latest_->line_and_sectors);
      latest_->line_and_sectors |= sectors;
      return ticket_;
    }
    const u32 set = l2.set_of(line << 2);
    const auto slice = static_cast<u8>(set & (slices_.size() - 1));
    std::vector<Lookup>& lookups = slices_[slice].lookups;
    ticket_ = {static_cast<u32>(lookups.size()), slice, static_cast<u8>(sectors)};
    latest_ = &lookups.emplace_back();
    latest_->line_and_sectors = line << 4 | sectors;
    latest_->set = set;
    latest_->round = round;
    return ticket_;
  }

  /// After the replay: sets Outcome::missing.
  void answer(Ticket ticket, Outcome& outcome) const {
    const u8 missing = slices_[ticket.slice].answers[ticket.index];
    outcome.missing[in_near_l2] = missing & ticket.sectors;
    outcome.missing[in_home_l2] = missing >> 4;
  }

  void clear() {
    for (Slice& slice : slices_) slice.lookups.clear();
    latest_ = nullptr;
  }

 private:
  friend class HostL2;

  struct Lookup {
    u64 line_and_sectors;  ///< The line above four bits.
    u32 set;
    u16 round;  ///< From the window's first.
  };

  struct Slice {
    std::vector<Lookup> lookups;
    const u8* answers = nullptr;  ///< What the near partition lacked, below what the home did.
  };

  std::vector<Slice> slices_;
  u32 near_;
  Lookup* latest_ = nullptr;
  Ticket ticket_{};
};

class HostL2 {
  struct Ordered {
    u64 line_and_sectors;
    u32 set : 24, near : 8;
    u32 answer;
  };

 public:
  /// One for each thread.
  struct Scratch {
    std::vector<u32> places;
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
    u8* const answers = slices_[index].answers.data();
    u64* const lines = slices_[index].lines.data();
    const u32 ways = shape_.ways;
    const u32 units = shape_.units;
    const auto set_of = [=](const Ordered& lookup, u32 partition) {
      return lines + (u64{lookup.set} * units + partition) * ways;
    };
    for (u32 i = 0; i < count; ++i) {
      const Ordered& ahead = ordered[std::min(i + 8, count - 1)];
      __builtin_prefetch(set_of(ahead, ahead.near));
      const Ordered lookup = ordered[i];
      const u32 home = home_partition(lookup.line_and_sectors >> 4 << 2, units);
      const u32 in_near = look_up(set_of(lookup, lookup.near), ways, lookup.line_and_sectors);
      const u32 in_home = home == lookup.near
                              ? all_sectors
                              : look_up(set_of(lookup, home), ways, lookup.line_and_sectors);
      answers[lookup.answer] = static_cast<u8>(in_home << 4 | in_near);
    }
  }

 private:
  struct Slice {
    std::vector<u64> lines;  ///< By set and partition, most recent first; each above its sectors.
    std::vector<u8> answers;
  };

  /// By its index in L2Contents.
  u64& line(u64 index) {
    const u64 set = index / shape_.ways % shape_.sets;
    const u64 partition = index / shape_.ways / shape_.sets;
    return slices_[set % slices_.size()]
        .lines[((set >> slice_bits_) * shape_.units + partition) * shape_.ways +
               index % shape_.ways];
  }

  /// A stable counting sort. It also gives each queue its part of the answers.
  u32 order_by_round(u32 index, const std::vector<L2Queue*>& queues, u64 rounds, Scratch& scratch) {
    scratch.places.assign(rounds + 1, 0);
    u32* const places = scratch.places.data();
    for (const L2Queue* queue : queues) {
      for (const L2Queue::Lookup& lookup : queue->slices_[index].lookups)
        ++places[lookup.round + 1];
    }
    std::partial_sum(places, places + rounds + 1, places);
    const u32 count = places[rounds];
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
        ordered[places[lookup.round]++] = {
            lookup.line_and_sectors, lookup.set >> slice_bits & 0xffffff, near & 255, answer++};
      }
    }
    return count;
  }

  /// look_up_l2(), on ways of half the size: L2 is asked about one number of ways only.
  static u32 look_up(u64* set, u32 ways, u64 wanted) {
    u64 carried = wanted;
    for (u32 place = 0; place < ways; ++place) {
      const u64 next = set[place];
      set[place] = carried;
      if ((next ^ wanted) <= all_sectors) {
        set[0] = next | wanted;
        return wanted & ~next & all_sectors;
      }
      carried = next;
    }
    return wanted & all_sectors;
  }

  CacheShape shape_;
  u32 slice_bits_ = 4;
  std::vector<Slice> slices_;
};

}  // namespace dvrprof::detail
