// Finds the allocation of an address, and gives it a new address that is the same in every run.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// Each tag is moved to the start of a region of 2^45 bytes.
constexpr u32 tag_region_shift = 45;
constexpr u64 max_tag_bytes = 1ULL << 44;
constexpr u32 max_tags = 4096;

constexpr u64 tag_region(u64 tag) { return (1ULL << 60) + (tag << tag_region_shift); }

/// The allocation of all addresses that have no tag.
constexpr const char* untagged_name = "untagged";

/// Numbers what is counted apart: each name of a tag, then the untagged addresses, and then again
/// each name that textures are fetched from. Several tags have one name if a buffer moved during
/// the frame.
struct Allocations {
  struct Entry {
    std::string name;
    u64 bytes;
  };

  explicit Allocations(const std::vector<Tag>& tags) {
    std::map<std::string, u32> numbers, texture_numbers;
    const auto number = [&](std::map<std::string, u32>& known, const Tag& tag) {
      const auto [found, fresh] = known.emplace(tag.name, static_cast<u32>(entries.size()));
      if (fresh) entries.push_back({tag.name, tag.bytes});
      return found->second;
    };
    for (const Tag& tag : tags) of_tags.push_back(number(numbers, tag));
    untagged = static_cast<u32>(entries.size());
    entries.push_back({untagged_name, 0});
    for (const Tag& tag : tags)
      fetched_of_tags.push_back(number(tag.texture ? texture_numbers : numbers, tag));
  }

  u32 size() const { return static_cast<u32>(entries.size()); }
  bool is_texture(u32 allocation) const { return allocation > untagged; }
  bool has_textures() const { return is_texture(size() - 1); }

  std::vector<Entry> entries;
  std::vector<u32> of_tags, fetched_of_tags;
  u32 untagged;
};

/// Addresses from `begin` up to the next range's.
struct AddressRange {
  u64 begin;
  u64 shift;       ///< Added to an address, modulo 2^64. A multiple of the line size.
  u32 allocation;  ///< An index of Allocations.
  u32 fetched;     ///< The same for texture fetches.

  DVRPROF_DETAIL_HD constexpr u32 allocation_for(Kind kind) const {
    return kind == Kind::texture ? fetched : allocation;
  }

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
  const Allocations allocations(tags);
  const u32 untagged = allocations.untagged;
  std::vector<u32> order(tags.size());
  std::iota(order.begin(), order.end(), 0U);
  std::sort(order.begin(), order.end(),
            [&](u32 a, u32 b) { return tags[a].begin < tags[b].begin; });

  std::vector<AddressRange> ranges = {{0, untagged_shift, untagged, untagged}};
  for (const u32 i : order) {
    const u64 first_line = tags[i].begin & ~line_mask;
    if (first_line < ranges.back().begin) {
      ranges.pop_back();  // no gap after all
    } else {
      ranges.push_back({first_line, tag_region(i) - first_line, untagged, untagged});
    }
    const u64 shift = ranges.back().shift;
    const u64 end = tags[i].begin + tags[i].bytes;
    // Some of these may be empty, which is harmless: find_range takes the last that fits.
    ranges.push_back(
        {tags[i].begin, shift, allocations.of_tags[i], allocations.fetched_of_tags[i]});
    ranges.push_back({end, shift, untagged, untagged});
    ranges.push_back({(end + line_mask) & ~line_mask, untagged_shift, untagged, untagged});
  }
  return ranges;
}

}  // namespace dvrprof::detail
