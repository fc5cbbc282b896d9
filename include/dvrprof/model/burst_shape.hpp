// How hard one burst is for L1: its lines, and the words that it asks of each bank.
#pragma once

#include "dvrprof/model/speeds.hpp"
#include "dvrprof/trace/labels.hpp"

namespace dvrprof::detail {

struct BurstShape {
  u32 lanes;
  u32 ticks;                         ///< In L1, or for a fetch in the texture unit.
  u32 written;                       ///< The cycles of an L2 slice that it takes if it is a store.
  u32 excess_sectors, excess_ticks;  ///< See Need.
  bool has_slices;                   ///< See TextureTraits.
};

/// The words of its sector that a record uses, as a mask of eight bits.
///
/// A record has only its lowest lane's address and the number of its bytes. If its lanes are
/// `stride` bytes apart and that fits the sector, this is exact. Otherwise the bytes are taken to
/// follow each other.
DVRPROF_DETAIL_HOT u32 words_of(const Record& record, u64 stride) {
  const u32 offset = record.payload % sector_bytes, used = record.used_bytes();
  const u32 lanes = count_bits(record.lanes);
  const auto from = [](u32 first, u32 bytes) {
    return ((1U << (first % 4 + bytes + 3) / 4) - 1) << first / 4;
  };
  u32 words = from(offset, used);
  if (lanes > 1 && used >= lanes && stride < sector_bytes && stride * lanes > used &&
      offset + (lanes - 1) * stride < sector_bytes) {
    words = 0;
    for (u32 i = 0; i < lanes; ++i)
      words |= from(offset + i * static_cast<u32>(stride), used / lanes);
  }
  return (words | words >> 8) & 255;
}

/// L1 has 32 banks of a word each. A request takes a *wavefront* for each word of its busiest bank.
class BankCounts {
 public:
  DVRPROF_DETAIL_HOT void add(u64 address, u32 words) {
    // The product has a copy of the mask in each byte, and each byte keeps one of its bits.
    const u64 bits = words * each & 0x8040201008040201;
    const u64 ones = (bits + 127 * each) >> 7 & each;
    const u32 quarter = address >> sector_shift & 3;
    for (u32 i = 0; i < sectors_per_line; ++i) counts_[i] += i == quarter ? ones : 0;
  }

  DVRPROF_DETAIL_HOT u32 wavefronts() const {
    u32 most = 1;
    for (const u64 counts : counts_) {
      while (most < warp_size && ((counts + (127 - most) * each) & 128 * each) != 0) ++most;
    }
    return most;
  }

 private:
  static constexpr u64 each = 0x0101010101010101;

  u64 counts_[sectors_per_line] = {};  ///< A byte for each bank.
};

/// The tag stage looks up four lines in a cycle, and loses up to a cycle to their order.
DVRPROF_DETAIL_HD constexpr u32 request_ticks(u32 lines, u32 wavefronts, u32 least) {
  const u32 tags = (lines + (lines > 4 ? 4 : lines - 1)) * ticks_per_cycle / 4,
            data = wavefronts * ticks_per_cycle;
  return tags > data && tags > least ? tags : data > least ? data : least;
}

/// A texture unit filters a *quad* of four lanes in a cycle, if a texel has up to 8 bytes.
DVRPROF_DETAIL_HOT u32 filter_ticks(u32 lanes, bool has_wide_texels) {
  const u32 quads = count_bits((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & 0x11111111);
  return quads * ticks_per_cycle * (has_wide_texels ? 4 : 1);
}

/// The wavefronts of the first `sectors` of a burst's `count` records.
DVRPROF_DETAIL_HOT u32 wavefronts_of(const Record* records, u32 sectors, u32 count) {
  BankCounts banks;
  u64 stride = 0;
  for (u32 i = 0; i < sectors; ++i) {
    const u64 next = i + 1 < count ? records[i + 1].payload - records[i].payload : ~0ULL;
    if (next < 2 * sector_bytes) stride = static_cast<u32>(next) / count_bits(records[i].lanes);
    banks.add(records[i].payload, words_of(records[i], stride));
  }
  return banks.wavefronts();
}

/// `records` is a whole burst. Its later requests are taken to be as hard as its first, since they
/// only have other offsets.
DVRPROF_DETAIL_HOT BurstShape shape_of(const Record* records, u32 count, TextureTraits texture,
                                       u32 least_request) {
  const Record head = records[0];
  const u32 parts = head.parts(), active = head.active_lanes();
  u32 lanes = 0, sectors = 0, lines = 0, used = 0, even_steps = 0;
  u32 in_quarters = 0;  // a byte for each place that a sector can have in its line
  u64 step = 0;
  u64 seen[2] = {};  // a Bloom filter of the lines, which spares most of the search
  for (; sectors < count && (parts == 1 || count_bits(lanes) < active); ++sectors) {
    const Record& record = records[sectors];
    if (sectors + 1 < count) {
      const u64 next = records[sectors + 1].payload - record.payload;
      even_steps += next == step ? 1 : 0;
      step = next;
    }
    const u64 line = record.payload >> line_shift;
    const u64 bits[2] = {1ULL << line % 64, 1ULL << (line * 0x9e3779b97f4a7c15ULL >> 58)};
    u32 earlier = (seen[0] & bits[0]) != 0 && (seen[1] & bits[1]) != 0 ? sectors : 0;
    seen[0] |= bits[0];
    seen[1] |= bits[1];
    while (earlier != 0 && records[earlier - 1].payload >> line_shift != line) --earlier;
    lines += earlier == 0 ? 1 : 0;
    in_quarters += 1U << 8 * (record.payload >> sector_shift & 3);
    lanes |= record.lanes;
    used += record.used_bytes();
  }
  // Only sectors in the same quarter of their lines share banks, so the banks seldom need counting.
  const u32 least_ticks = request_ticks(lines, 1, least_request);
  const u32 harmless = least_ticks / ticks_per_cycle;
  const bool may_conflict = ((in_quarters + (127 - harmless) * 0x01010101U) & 0x80808080U) != 0;
  const u32 ticks =
      may_conflict && head.kind() != Kind::texture
          ? request_ticks(lines, wavefronts_of(records, sectors, count), least_request)
          : least_ticks;

  const u32 dense = (parts * used + sector_bytes - 1) / sector_bytes;
  BurstShape shape{lanes, parts * ticks,     lines * 3 / 2 + (sectors > dense ? sectors : dense), 0,
                   0,     texture.has_slices};
  if (head.kind() == Kind::texture) {
    shape.ticks = request_ticks(lines, 0, filter_ticks(lanes, texture.has_wide_texels));
    return shape;
  }
  // Lanes that share an address are a broadcast, which no other layout would make cheaper.
  const bool is_strided = 2 * even_steps >= sectors && 4 * sectors >= active && used >= active &&
                          (2 * sectors > active || used >= 4 * active);
  const bool is_scattered = 4 * sectors >= 3 * active;
  if (sectors >= 8 && sectors >= 2 * dense && (is_strided || is_scattered) &&
      !is_local(head.kind())) {
    const u32 least = parts * request_ticks(1, (used + 127) / 128, least_request);
    shape.excess_sectors = sectors - dense;
    shape.excess_ticks = shape.ticks > least ? shape.ticks - least : 0;
  }
  return shape;
}

}  // namespace dvrprof::detail
