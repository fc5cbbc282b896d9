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

constexpr u32 step_bytes(u32 code) { return 0x8321U >> 4 * code & 15; }

struct StepSize {
  u8 code, bytes;
};

/// By the highest bit of a folded step.
inline constexpr auto step_sizes = [] {
  std::array<StepSize, 64> all{};
  for (u32 bit = 0; bit < all.size(); ++bit) {
    const u32 code = std::min(bit / 8, 3U);
    all[bit] = {static_cast<u8>(code), static_cast<u8>(step_bytes(code))};
  }
  return all;
}();

/// What the low six bits of a tag say of the fields behind it. Each mask is 0 if its field is
/// absent.
struct alignas(32) TagLayout {
  u64 step_mask;
  u32 lanes_mask, used_mask;
  u32 kept_info;        ///< The bits of Record::info that are as in the record before.
  u32 repeats;          ///< In their place in Record::info.
  u32 lanes_at, bytes;  ///< Counted from the tag.
};

inline constexpr auto tag_layouts = [] {
  std::array<TagLayout, 64> all{};
  for (u32 tag = 0; tag < all.size(); ++tag) {
    const u32 step = step_bytes(tag & 3), has_lanes = tag >> 2 & 1, has_used = tag >> 3 & 1;
    const u32 used_field = 0 - Record::used_unit;
    all[tag] = {~0ULL >> (64 - 8 * step),
                0 - has_lanes,
                has_used * used_field,
                Record::head_mask | (1 - has_used) * used_field,
                (tag >> 4) * Record::repeat_unit,
                1 + step,
                1 + step + 4 * has_lanes + has_used};
  }
  return all;
}();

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
    // The first tag lies before the head, if that is spelt out. It is moved there afterwards.
    u8* const first_tag = out;
    u8* const first_record = out += source / spelt_out * sizeof head;
    for (const Record* record = records; record != records + count; ++record) {
      const u64 step = record->payload - payload;
      const u64 folded = step << 1 ^ (0 - (step >> 63));  // zigzag coding
      const u32 lanes = record->lanes, info = record->info;
      const std::size_t new_lanes = lanes != past_lanes[position] ? 1 : 0;
      const std::size_t new_used = info / Record::used_unit != used ? 1 : 0;
      payload = record->payload;
      used = info / Record::used_unit;
      past_lanes[position] = lanes;
      position = (position + 1) % warp_size;

      const StepSize size = step_sizes[63 ^ __builtin_clzll(folded | 1)];
      *out = static_cast<u8>(size.code + 4 * (new_lanes + 2 * new_used) +
                             (info / (Record::repeat_unit >> 4) & 0x30));
      out = put(out + 1, folded, size.bytes);
      out = put(out, lanes, new_lanes * 4);
      out = put(out, static_cast<u8>(used), new_used);
    }
    *first_tag = static_cast<u8>(*first_record | source << 6);
    if (source == spelt_out) put(first_tag + 1, head, 0);
    position_ = position;
    site.payload = payload;
    site.used = used;
    return out;
  }

  /// The next record's info, but for repeats and used bytes.
  u32 peek(const u8* in) const {
    const u32 source = *in >> 6;
    if (__builtin_expect(source == as_last_time, 1)) return sites_[head_ % slots].successor;
    return source == as_before ? head_ & ~Record::first_flag : get<u32>(in + 1) & Record::head_mask;
  }

  /// Unpacks the record at `next`, whose `head` is from peek(), and those that follow it with the
  /// same, up to `end` or a burst's worth. Moves `next` past them, and returns their number.
  u32 unpack(const u8*& next, const u8* end, u32 head, Record* records) {
    const u8* in = next;
    u32 tag = *in;
    u32 position = 0;
    if (__builtin_expect(tag >> 6 != as_last_time, 0)) {
      if (tag >> 6 == as_before) {
        position = position_;
      } else {
        sites_[head_ % slots].successor = head;
        in += sizeof head;
      }
    }
    head_ = head;
    Site& site = sites_[head % slots];
    u32* const past_lanes = lanes_of(head);
    u64 payload = site.payload;
    u32 info = (head & ~Record::first_flag) | site.used * Record::used_unit;
    Record* record = records;
    for (tag %= tag_layouts.size();;) {
      const TagLayout& layout = tag_layouts[tag];
      const u64 folded = get<u64>(in + 1) & layout.step_mask;
      payload += folded >> 1 ^ (0 - (folded & 1));
      u32 lanes = past_lanes[position];
      lanes ^= (lanes ^ get<u32>(in + layout.lanes_at)) & layout.lanes_mask;
      past_lanes[position] = lanes;
      position = (position + 1) % warp_size;
      in += layout.bytes;
      info = (info & layout.kept_info) | (in[-1] * Record::used_unit & layout.used_mask) |
             layout.repeats;
      record->payload = payload;
      record->lanes = lanes;
      record->info = info;
      if (++record == records + max_burst_records || in >= end) break;
      tag = *in;
      if (tag >> 6 != as_before) break;
    }
    records->info |= head & Record::first_flag;
    position_ = position;
    site.payload = payload;
    site.used = info / Record::used_unit;
    next = in;
    return static_cast<u32>(record - records);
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

  /// The lanes last seen at each position since a change of head.
  u32* lanes_of(u32 head) { return &lanes_[Record{0, 0, head}.is_access() ? 0 : warp_size]; }

  template <class T>
  static u8* put(u8* out, T value, std::size_t bytes) {
    std::memcpy(out, &value, sizeof value);
    return out + bytes;
  }

  template <class T>
  static T get(const u8* in) {
    T value;
    std::memcpy(&value, in, sizeof value);
    return value;
  }

  std::array<Site, slots> sites_{};
  std::array<u32, std::size_t{2} * warp_size> lanes_{};
  u32 head_ = 0;
  u32 position_ = 0;
};

}  // namespace dvrprof::detail
