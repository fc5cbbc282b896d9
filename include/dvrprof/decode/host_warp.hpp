// A warp's values on the host, for the rules of coalesce.hpp and banks.hpp. Vector instructions
// stand in for a GPU's ballots. A `sink` takes a burst or an event at a time, through
// sink.write(records, count).
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "dvrprof/decode/coalesce.hpp"
#include "dvrprof/detail/vectors.hpp"

namespace dvrprof::detail {

/// The bitwise OR of the four elements.
inline u64 or_of(const Longs& longs) { return longs[0] | longs[1] | longs[2] | longs[3]; }

/// See Addresses in coalesce.hpp. An item is a run of lanes that have the same value.
class HostAddresses {
 public:
  /// Lanes must be added lowest first.
  void add(u64 value, u32 lanes) {
    lanes_ |= lanes;
    if (count_ != 0 && values_[count_ - 1] == value) {
      lanes_of_[count_ - 1] |= lanes;
      return;
    }
    const u32 item = count_++;
    values_[item] = value;
    low_bits_[item] = value % close_range;
    lanes_of_[item] = lanes;
    any_bits_ |= value;
    common_bits_ &= value;
  }

  /// No value is outside these bounds.
  u64 lower_bound() const { return common_bits_; }
  u64 upper_bound() const { return any_bits_; }

  u32 lanes() const { return lanes_; }
  u32 items() const { return static_cast<u32>((u64{1} << count_) - 1); }
  DVRPROF_DETAIL_HD u64 at(u32 item) const { return values_[item]; }

  /// The result of group(): the masks of each group's items and lanes, indexed by its leader.
  struct Groups {
    u32 leaders;
    u32 items_of[warp_size], lanes_of[warp_size];

    DVRPROF_DETAIL_HD u32 items(u32 leader) const { return items_of[leader]; }
    DVRPROF_DETAIL_HD u32 lanes(u32 leader) const { return lanes_of[leader]; }
  };

  void group(u32 offset, u32 shift, Groups& groups) const {
    const bool ascends = is_long_and_ascends();
    if (ascends || (any_bits_ ^ common_bits_) >= close_range)
      return search(offset, shift, ascends, groups);
    // Every item is compared with every other, as by a GPU's match instruction. That is more work
    // than a search, but has no branch to mispredict.
    u32 keys[warp_size], leaders = 0;
    for (u32 first = 0; first < count_; first += vector_words)
      words_at(keys + first) = (words_at(low_bits_ + first) + offset) >> shift;
    for (u32 first = 0; first < count_; first += vector_words) {
      Words items{}, lanes{};
      for (u32 i = 0; i < count_; ++i) {
        const auto is_same = __builtin_convertvector(words_at(keys + first) == keys[i], Words);
        items |= is_same & lane_bits()[i];
        lanes |= is_same & lanes_of_[i];
      }
      words_at(groups.items_of + first) = items;
      words_at(groups.lanes_of + first) = lanes;
      const Words lowest = items & -items;
      leaders |= bits_of(__builtin_convertvector(lowest == words_at(lane_bits() + first), Words))
                 << first;
    }
    groups.leaders = leaders;
  }

  u32 distinct_items() const {
    if (count_ == 1 || is_long_and_ascends()) return items();
    Groups equal;
    group(0, 0, equal);
    return equal.leaders;
  }

  /// The mask of the items in `items` for which test(item) is true.
  template <class Test>
  static u32 filter(u32 items, const Test& test) {
    u32 found = 0;
    for_each_lane(items, [&](u32 item) { found |= u32{test(item)} << item; });
    return found;
  }

  /// The mask of the lowest item in `items` for each distinct key_of(value). Keys are below 32.
  template <class KeyOf>
  u32 first_with_each_key(u32 items, const KeyOf& key_of) const {
    u32 seen = 0;
    return filter(items, [&](u32 item) {
      const u32 key = 1U << key_of(values_[item]);
      return (std::exchange(seen, seen | key) & key) == 0;
    });
  }

 private:
  /// Values that differ only in the bits below this are compared in 32 bits.
  static constexpr u64 close_range = 1ULL << 31;

  /// Whether the values fill more than one vector, and each is above the one before it.
  bool is_long_and_ascends() const {
    return count_ > vector_words && std::adjacent_find(values_, values_ + count_,
                                                       std::greater_equal<>()) == values_ + count_;
  }

  /// group() for values that are far apart, or that ascend so that a group's items are adjacent.
  void search(u32 offset, u32 shift, bool ascends, Groups& groups) const {
    groups.leaders = 0;
    for (u32 left = items(); left != 0;) {
      const u32 leader = lowest_bit(left);
      const u64 begin = ((values_[leader] + offset) >> shift << shift) - offset;
      u32 items = 0, lanes = 0;
      for (u32 i = leader; i < count_; ++i) {
        const u32 is_within = (values_[i] - begin) >> shift == 0 ? ~0U : 0;
        if (ascends && is_within == 0) break;
        items |= is_within & 1U << i;
        lanes |= is_within & lanes_of_[i];
      }
      groups.leaders |= 1U << leader;
      groups.items_of[leader] = items;
      groups.lanes_of[leader] = lanes;
      left &= ~items;
    }
  }

  u64 any_bits_ = 0, common_bits_ = ~u64{0};  ///< The OR and the AND of the values.
  u32 count_ = 0, lanes_ = 0;
  u64 values_[warp_size];
  u32 low_bits_[warp_size], lanes_of_[warp_size];  ///< Past `count_` they may hold anything.
};

/// See Pieces in coalesce.hpp.
class HostPieces {
 public:
  /// Each lane is set at most once.
  void set(u32 lane, const Footprint& footprint) {
    footprints_[lane] = footprint;
    lanes_ |= 1U << lane;
  }

  /// Returns the lanes that take part in the request.
  u32 begin_request(Kind kind, u32 request) {
    u32 active = 0;
    u32 latest[Footprint::max_pieces] = {};  // the item that each piece of the previous lane joined
    first_ = count_ = 0;
    for_each_lane(lanes_, [&](u32 lane) {
      if (request >= footprints_[lane].requests) return;
      active |= 1U << lane;
      for (u32 i = 0; i < Footprint::max_pieces; ++i) {
        const Piece piece = footprints_[lane].piece(kind, request, i);
        if (piece.bytes != 0) latest[i] = add(piece, lane, latest[i]);
      }
    });
    for (u32 i = 0; i < vector_longs; ++i) addresses_[count_ + i] = masks_[count_ + i] = 0;
    return active;
  }

  bool first(u64& address) {
    while (first_ != count_ && masks_[first_] == 0) ++first_;
    address = addresses_[first_];
    return first_ != count_;
  }

  TakenSector take(u64 address) {
    Longs found{};
    for (u32 i = first_ / vector_longs * vector_longs; i < count_; i += vector_longs) {
      const Longs masks = longs_at(&masks_[i]);
      const Longs taken =
          masks &
          __builtin_convertvector((longs_at(&addresses_[i]) ^ address) >> sector_shift == 0, Longs);
      const Longs rest = masks ^ taken;
      std::memcpy(&masks_[i], &rest, sizeof rest);
      found |= taken;
    }
    const u64 both = or_of(found);
    return {static_cast<u32>(both), static_cast<u32>(both >> 32)};
  }

 private:
  /// Adds a piece to item `likely` or to the last item if either is in its sector, or else to a new
  /// item, and returns the item. Adjacent lanes mostly share sectors, so the list stays short.
  u32 add(const Piece& piece, u32 lane, u32 likely) {
    const auto fits = [&](u32 item) {
      return item < count_ && (addresses_[item] ^ piece.address) >> sector_shift == 0;
    };
    const u32 item = fits(likely) ? likely : fits(count_ - 1) ? count_ - 1 : count_;
    if (item == count_) {
      addresses_[count_] = piece.address;
      masks_[count_++] = 0;
    }
    masks_[item] |= u64{piece.bytes} << 32 | 1U << lane;
    return item;
  }

  u32 lanes_ = 0, first_ = 0, count_ = 0;
  std::array<Footprint, warp_size> footprints_;
  std::array<u64, max_burst_records + vector_longs> addresses_;
  /// An item's bytes in the high half and its lanes in the low, or 0 once it is taken.
  std::array<u64, max_burst_records + vector_longs> masks_;
};

/// The warp operations that decode.hpp needs, on the host. Several threads may use them at once.
struct HostWarp {
  template <class Test>
  static u32 ballot(u32 lanes, const Test& test) {
    return HostAddresses::filter(lanes, test);
  }

  template <class ValueOf>
  static HostAddresses addresses(u32 lanes, const ValueOf& value_of) {
    HostAddresses set;
    for_each_lane(lanes, [&](u32 lane) { set.add(value_of(lane), 1U << lane); });
    return set;
  }

  template <class FootprintOf>
  static HostPieces pieces(u32 lanes, const FootprintOf& footprint_of) {
    HostPieces set;
    for_each_lane(lanes, [&](u32 lane) { set.set(lane, footprint_of(lane)); });
    return set;
  }

  /// Puts `value` into a word that is still 0. Returns whether the word now has that value.
  static bool claim(u32& word, u32 value) {
    u32 seen = __atomic_load_n(&word, __ATOMIC_RELAXED);
    return (seen == 0 && __atomic_compare_exchange_n(&word, &seen, value, false, __ATOMIC_RELAXED,
                                                     __ATOMIC_RELAXED)) ||
           seen == value;
  }

  static void add(u64& sum, u64 amount) { __atomic_fetch_add(&sum, amount, __ATOMIC_RELAXED); }
};

/// The `out` argument of coalesce.hpp. It buffers each burst or event, and writes it to a sink.
template <class Sink>
class RunWriter {
 public:
  explicit RunWriter(Sink& sink) : sink_(sink) {}

  template <class RecordOf>
  void add(u32 items, const RecordOf& record_of) {
    for_each_lane(items, [&](u32 item) { run_[count_++] = record_of(item); });
  }
  void end_run() {
    if (count_ != 0) sink_.write(run_.data(), count_);
    count_ = 0;
  }
  static bool is_full() { return false; }

 private:
  Sink& sink_;
  u32 count_ = 0;
  std::array<Record, max_burst_records> run_;
};

/// A sink that appends the records to a vector.
struct RecordList {
  std::vector<Record>& records;

  void write(const Record* first, u32 count) {
    records.insert(records.end(), first, first + count);
  }
};

template <class Sink>
void write_access(Sink& sink, const Access& access, const HostAddresses& addresses) {
  RunWriter out(sink);
  coalesce_access(out, access, addresses);
}

template <class Sink>
u32 write_footprints(Sink& sink, Kind kind, u32 site, HostPieces& pieces) {
  RunWriter out(sink);
  return coalesce_footprints(out, kind, site, pieces);
}

}  // namespace dvrprof::detail
