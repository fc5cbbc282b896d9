// Packs records for the host's memory, the spill file and trace files. docs/traces.md specifies the
// bytes, which saved traces hold: a change here needs a new version of that format.
//
// A site's addresses lie near each other, a burst mostly has the lane groups of the one before it,
// and loops repeat their sites. So a record is a tag byte and only what those guesses get wrong.
#pragma once

#include <array>
#include <cstring>

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are cut short at their high end");

/// One coder either packs or unpacks one sequence of records, from its start.
class RecordCoder {
 public:
  /// The most that a record takes. To save branches both directions touch this many bytes whatever
  /// they use, so a buffer needs that much room at its last record.
  static constexpr std::size_t max_bytes = 1 + sizeof(Record);

  /// Returns the end of what it wrote.
  u8* pack(const Record& record, u8* out) {
    const u32 info = record.info & ~repeats_mask;
    const u32 source = info == (info_ & ~Record::first_flag) ? as_before
                       : info == successors_[info_ % slots]  ? as_last_time
                                                             : spelt_out;
    u32& past_lanes = advance(info, source);
    u64& past_payload = payloads_[info % slots];
    const u64 step = record.payload - past_payload;
    const u64 folded = step << 1 ^ (0 - (step >> 63));  // small for small steps either way
    const u32 step_bytes = folded == 0 ? 0 : static_cast<u32>(71 - __builtin_clzll(folded)) / 8;
    const u32 step_code = step_bytes < 7 ? step_bytes : 7;
    const u32 new_lanes = record.lanes != past_lanes ? 1 : 0;

    *out++ = static_cast<u8>(step_code | new_lanes << 3 | record.repeats() << 4 | source << 6);
    out = put(out, info, source / spelt_out * 4);
    out = put(out, folded, step_code + step_code / 7);
    out = put(out, record.lanes, new_lanes * 4);
    past_payload = record.payload;
    past_lanes = record.lanes;
    return out;
  }

  /// The next record's info, but for its repeats.
  u32 peek(const u8* in) const {
    u32 spelt = 0;
    std::memcpy(&spelt, in + 1, sizeof spelt);
    const std::array<u32, 4> infos = {info_ & ~Record::first_flag, successors_[info_ % slots],
                                      spelt, spelt};
    return infos[*in >> 6];
  }

  /// Moves `in` past the record, whose `info` is from peek(). Filling it in place is much faster
  /// than copying a fresh one.
  void unpack(const u8*& in, u32 info, Record& record) {
    const u32 tag = *in;
    in += 1 + (tag >> 7) * 4;
    u32& lanes = advance(info, tag >> 6);
    u64& payload = payloads_[info % slots];
    const u32 step_bytes = (tag & 7) + (((tag & 7) + 1) >> 3);
    // In two shifts, since one of 64 bits would be undefined.
    const u64 folded = take<u64>(in, step_bytes) & ~(~0ULL << 4 * step_bytes << 4 * step_bytes);
    payload += folded >> 1 ^ (0 - (folded & 1));
    const u32 new_lanes = 0 - (tag >> 3 & 1);
    lanes ^= (lanes ^ take<u32>(in, new_lanes & 4)) & new_lanes;
    record.payload = payload;
    record.lanes = lanes;
    record.info = info | (tag >> 4 & 3) * Record::repeat_unit;
  }

 private:
  static constexpr u32 as_before = 0, as_last_time = 1, spelt_out = 2;
  static constexpr u32 repeats_mask = 3 * Record::repeat_unit;
  static constexpr u32 slots = 64;

  /// Takes note of a record's info, and returns the lanes last seen at its position in a burst.
  u32& advance(u32 info, u32 source) {
    const u32 changes = 0 - static_cast<u32>(source != as_before);
    u32& successor = successors_[info_ % slots];
    successor ^= (successor ^ info) & changes;
    position_ = (position_ + 1) % warp_size & ~changes;
    info_ = info;
    return lanes_[position_ + (Record{0, 0, info}.is_access() ? 0 : warp_size)];
  }

  template <class T>
  static u8* put(u8* out, T value, u32 bytes) {
    std::memcpy(out, &value, sizeof value);
    return out + bytes;
  }

  template <class T>
  static T take(const u8*& in, u32 bytes) {
    T value;
    std::memcpy(&value, in, sizeof value);
    in += bytes;
    return value;
  }

  std::array<u64, slots> payloads_{};    ///< By site.
  std::array<u32, slots> successors_{};  ///< By site: the info that followed it last.
  std::array<u32, std::size_t{2} * warp_size> lanes_{};
  u32 info_ = 0;
  u32 position_ = 0;
};

}  // namespace dvrprof::detail
