// Packs records for the host's memory, the spill file and trace files. docs/traces.md specifies the
// bytes, which saved traces hold: a change here needs a new version of that format.
//
// The coder predicts each record. A site's next address is near its last, a burst's lanes are
// grouped as in the burst before, and sites follow each other as they did last time. It writes a
// tag byte, and then only the fields that the prediction got wrong.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are cut short at their high end");

/// One coder either packs or unpacks one sequence of records, from its start.
class RecordCoder {
 public:
  /// More than a record takes. To save branches both directions touch up to this many bytes
  /// whatever they use, so a buffer needs that much room at its last record.
  static constexpr std::size_t max_bytes = 20;

  /// Packs records that share all of their info but repeats and used bytes: a burst or a part of
  /// one, or the records of one event. Returns the end of what it wrote.
  u8* pack(const Record* records, u32 count, u8* out) {
    const u32 head = records->info & Record::head_mask;
    Site& site = sites_[head % slots];
    u32 source = as_before;
    if (head != (head_ & ~Record::first_flag)) {
      u32& successor = sites_[head_ % slots].successor;
      source = head == successor ? as_last_time : spelt_out;
      successor = head;
      position_ = 0;
    }
    head_ = head;
    u32* const past_lanes = lanes_of(head);
    u32 position = position_;
    u64 payload = site.payload;
    u32 used = site.used;
    for (const Record* record = records; record != records + count; ++record) {
      const u64 step = record->payload - payload;
      const u64 folded = step << 1 ^ (0 - (step >> 63));  // zigzag coding
      const u32 step_code = std::min((63U - __builtin_clzll(folded | 1)) / 8, 3U);
      const u32 lanes = record->lanes;
      const u32 info = record->info;
      const u32 new_lanes = lanes != past_lanes[position] ? 1 : 0;
      const u32 new_used = info / Record::used_unit != used ? 1 : 0;
      payload = record->payload;
      used = info / Record::used_unit;
      past_lanes[position] = lanes;
      position = (position + 1) % warp_size;

      *out++ = static_cast<u8>(step_code | new_lanes << 2 | new_used << 3 |
                               (info / Record::repeat_unit & 3) << 4 | source << 6);
      out = put(out, head, source / spelt_out * 4);
      out = put(out, folded, step_bytes(step_code));
      out = put(out, lanes, new_lanes * 4);
      out = put(out, static_cast<u8>(used), new_used);
      source = as_before;
    }
    position_ = position;
    site.payload = payload;
    site.used = used;
    return out;
  }

  /// The next record's info, but for repeats and used bytes.
  u32 peek(const u8* in) const {
    const u32 source = *in >> 6;
    if (source == as_before) return head_ & ~Record::first_flag;
    u32 spelt = 0;
    std::memcpy(&spelt, in + 1, sizeof spelt);
    return source == as_last_time ? sites_[head_ % slots].successor : spelt & Record::head_mask;
  }

  /// Unpacks the record at `next`, whose `head` is from peek(), and those that follow it with the
  /// same, up to `end` or a burst's worth. Moves `next` past them, and returns their number.
  u32 unpack(const u8*& next, const u8* end, u32 head, Record* records) {
    const u8* in = next;
    u32 tag = *in;
    if (tag >> 6 != as_before) {
      sites_[head_ % slots].successor = head;
      position_ = 0;
    }
    in += std::size_t{tag >> 7} * 4;
    head_ = head;
    Site& site = sites_[head % slots];
    u32* const past_lanes = lanes_of(head);
    u32 position = position_;
    u64 payload = site.payload;
    u32 used = site.used;
    u32 count = 0;
    for (;; head &= ~Record::first_flag) {
      ++in;
      const u32 bytes = step_bytes(tag & 3);
      const u64 folded = get<u64>(in, bytes) & ~0ULL >> (64 - 8 * bytes);
      payload += folded >> 1 ^ (0 - (folded & 1));
      u32 lanes = past_lanes[position];
      lanes ^= (lanes ^ get<u32>(in, tag & 4)) & (0 - (tag >> 2 & 1));
      used ^= (used ^ get<u8>(in, tag >> 3 & 1)) & (0 - (tag >> 3 & 1));
      past_lanes[position] = lanes;
      position = (position + 1) % warp_size;
      Record& record = records[count++];
      record.payload = payload;
      record.lanes = lanes;
      record.info = head | (tag >> 4 & 3) * Record::repeat_unit | used * Record::used_unit;
      if (in >= end || count == max_burst_records) break;
      tag = *in;
      if (tag >> 6 != as_before) break;
    }
    position_ = position;
    site.payload = payload;
    site.used = used;
    next = in;
    return count;
  }

 private:
  static constexpr u32 as_before = 0, as_last_time = 1, spelt_out = 2;
  static constexpr u32 slots = 64;

  /// What was last seen of the sites that share a slot.
  struct Site {
    u64 payload;
    u32 successor;  ///< The head that followed.
    u32 used;
  };

  static constexpr u32 step_bytes(u32 code) { return 0x8321U >> 4 * code & 15; }

  /// The lanes last seen at each position since a change of head.
  u32* lanes_of(u32 head) { return &lanes_[Record{0, 0, head}.is_access() ? 0 : warp_size]; }

  template <class T>
  static u8* put(u8* out, T value, u32 bytes) {
    std::memcpy(out, &value, sizeof value);
    return out + bytes;
  }

  template <class T>
  static T get(const u8*& in, u32 bytes) {
    T value;
    std::memcpy(&value, in, sizeof value);
    in += bytes;
    return value;
  }

  std::array<Site, slots> sites_{};
  std::array<u32, std::size_t{2} * warp_size> lanes_{};
  u32 head_ = 0;
  u32 position_ = 0;
};

}  // namespace dvrprof::detail
