// Packs records for the host's memory and the spill file. It is no file format: nothing that it
// writes outlives the process.
//
// A request mostly has the lane groups of the one before it, at nearby addresses. So a record is
// stored as a tag byte and only those fields in which it differs from the last record that had the
// same position in a request. Events are compared with the last event.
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

  static bool starts_request(const u8* packed) { return (*packed & first_bit) != 0; }

  /// Returns the end of what it wrote.
  u8* pack(const Record& record, u8* out) {
    u32 tag = (record.starts_request() ? first_bit : 0) | (record.is_access() ? 0 : event_bit);
    Past& past = past_for(tag);
    u32& past_info = infos_[tag / event_bit & 1];
    const u32 info = record.info & ~Record::first_flag;
    const u64 step = record.payload - past.payload;
    const u64 folded = step << 1 ^ (0 - (step >> 63));  // small for small steps either way
    const u32 step_bytes = folded == 0 ? 0 : static_cast<u32>(71 - __builtin_clzll(folded)) / 8;
    tag |= step_bytes | (record.lanes != past.lanes ? lanes_bit : 0) |
           (info != past_info ? info_bit : 0);

    *out++ = static_cast<u8>(tag);
    out = put(out, folded, step_bytes);
    out = put(out, record.lanes, length(tag, lanes_bit));
    out = put(out, info, length(tag, info_bit));
    past = {record.payload, record.lanes};
    past_info = info;
    return out;
  }

  /// Moves `in` past the record. Filling it in place is much faster than copying a fresh one.
  void unpack(const u8*& in, Record& record) {
    const u32 tag = *in++;
    Past& past = past_for(tag);
    u32& info = infos_[tag / event_bit & 1];
    const u32 step_bytes = tag & 15;
    // In two shifts, since one of 64 bits would be undefined.
    const u64 folded = take<u64>(in, step_bytes) & ~(~0ULL << 4 * step_bytes << 4 * step_bytes);
    past.payload += folded >> 1 ^ (0 - (folded & 1));
    past.lanes ^= (past.lanes ^ take<u32>(in, length(tag, lanes_bit))) & mask(tag, lanes_bit);
    info ^= (info ^ take<u32>(in, length(tag, info_bit))) & mask(tag, info_bit);
    record.payload = past.payload;
    record.lanes = past.lanes;
    record.info = info | (Record::first_flag & mask(tag, first_bit));
  }

 private:
  // The tag's low four bits give the length of the payload's step.
  static constexpr u32 lanes_bit = 16, info_bit = 32, first_bit = 64, event_bit = 128;

  struct Past {
    u64 payload;
    u32 lanes;
  };

  static u32 mask(u32 tag, u32 bit) { return 0 - (tag / bit & 1); }
  static u32 length(u32 tag, u32 bit) { return mask(tag, bit) & 4; }

  Past& past_for(u32 tag) {
    position_ = (position_ + 1) % warp_size & ~mask(tag, first_bit);
    return pasts_[(tag & event_bit) != 0 ? warp_size : position_];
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

  std::array<Past, warp_size + 1> pasts_{};
  std::array<u32, 2> infos_{};
  u32 position_ = 0;
};

}  // namespace dvrprof::detail
