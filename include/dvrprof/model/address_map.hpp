// Finds the allocation of an address, and moves it to a place that is the same in every run.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// Each tag is moved to the start of a region of 2^45 bytes.
constexpr u32 tag_region_shift = 45;
constexpr u64 max_tag_bytes = 1ULL << 44;
constexpr u32 max_tags = 4096;

/// Addresses from `begin` up to the next range's.
struct AddressRange {
  u64 begin;
  u64 shift;       ///< Added to an address, modulo 2^64. A multiple of the line size.
  u32 allocation;  ///< The tag's index, or the number of tags if there is no tag.

  DVRPROF_DETAIL_HD constexpr u64 sector(u64 address) const {
    return (address + shift) >> sector_shift;
  }
};

DVRPROF_DETAIL_HD inline const AddressRange* find_range(const AddressRange* ranges, u32 count,
                                                        u64 address) {
  while (count > 1) {
    const u32 half = count / 2;
    if (ranges[half].begin <= address) ranges += half;
    count -= half;
  }
  return ranges;
}

/// Ascending ranges that cover all addresses, for tags that do not overlap.
///
/// The first line of tag i moves to 2^60 + i * 2^45, so neither the allocator nor the size of
/// other buffers has a say in its sets. A tag that shares a line with the one before it moves with
/// that one, as do untagged bytes in a tag's lines: one line must stay one line. All else moves
/// up by 2^59.
inline std::vector<AddressRange> map_addresses(const std::vector<Tag>& tags) {
  constexpr u64 untagged_shift = 1ULL << 59;
  constexpr u64 line_mask = (1ULL << line_shift) - 1;
  const auto untagged = static_cast<u32>(tags.size());
  std::vector<u32> order(tags.size());
  std::iota(order.begin(), order.end(), 0U);
  std::sort(order.begin(), order.end(),
            [&](u32 a, u32 b) { return tags[a].begin < tags[b].begin; });

  std::vector<AddressRange> ranges = {{0, untagged_shift, untagged}};
  for (const u32 i : order) {
    const u64 first_line = tags[i].begin & ~line_mask;
    if (first_line < ranges.back().begin) {
      ranges.pop_back();  // no gap after all
    } else {
      ranges.push_back(
          {first_line, (1ULL << 60) + (u64{i} << tag_region_shift) - first_line, untagged});
    }
    const u64 shift = ranges.back().shift;
    const u64 end = tags[i].begin + tags[i].bytes;
    // Some of these may be empty, which is harmless: find_range takes the last that fits.
    ranges.push_back({tags[i].begin, shift, i});
    ranges.push_back({end, shift, untagged});
    ranges.push_back({(end + line_mask) & ~line_mask, untagged_shift, untagged});
  }
  return ranges;
}

}  // namespace dvrprof::detail
