// Adds the counts and maps of one report to those of another with the same frame size.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/detail/error.hpp"
#include "dvrprof/report/expressions.hpp"
#include "dvrprof/report/format.hpp"

namespace dvrprof::detail {

inline void add(std::uint64_t& sum, std::uint64_t more) {
  if (__builtin_add_overflow(sum, more, &sum))
    throw Error("dvrprof: cannot merge: a count would pass 2^64");
}

inline void add(PixelMap& sum, const PixelMap& more) {
  if (sum.empty()) return;
  auto& packed = MapPages::packed(sum);
  packed.insert(packed.end(), MapPages::packed(more).begin(), MapPages::packed(more).end());
  MapPages::PageCounts counts, others;
  for (std::size_t page = 0; page < MapPages::of(more).size(); ++page) {
    auto& own = MapPages::of(sum).at(page);
    const auto& other = MapPages::of(more)[page];
    if (own.empty() || other.empty()) {
      if (own.empty()) own = other;
      continue;
    }
    MapPages::load(own, counts);
    MapPages::load(other, others);
    for (std::size_t i = 0; i < counts.size(); ++i) add(counts[i], others[i]);
    MapPages::store(counts, own);
  }
}

/// Adds every count or map in `more` to the same member of `sum`.
template <class Part>
void add_counts(Part& sum, const Part& more) {
  for_each_count(
      sum, [&](const Quantity& entry, auto& count) { add(count, more.*entry.member_of<Part>()); });
}

inline void add_traffic(Traffic& sum, const Traffic& more) {
  add_counts(sum.totals, more.totals);
  add_counts(sum.l1_misses, more.l1_misses);
  for (const auto access : {&Traffic::stores, &Traffic::atomics, &Traffic::local})
    add_counts(sum.*access, more.*access);
}

template <class Part>
auto key_of(const Part& part) {
  if constexpr (is_one_of<Part, SiteReport, LineReport, LineCost, MeasuredLine>) {
    return InlinedLine::of(part);
  } else if constexpr (std::is_same_v<Part, BranchReport>) {
    return std::pair(InlinedLine::of(part), part.code);
  } else if constexpr (std::is_same_v<Part, UnmappedReport>) {
    return std::pair(part.pass, part.allocation);
  } else if constexpr (std::is_same_v<Part, UnmappedCount>) {
    return std::tuple(part.of, part.pass, part.name, InlinedLine::of(part));
  } else if constexpr (std::is_same_v<Part, Finding>) {
    return std::pair(part.rule, part.allocation);
  } else {
    return part.name;
  }
}

/// Adds each of `more` to the part with the same key, or appends it.
template <class Part, class Add>
void add_parts(std::vector<Part>& sums, const std::vector<Part>& more, const Add& add_part) {
  std::map<decltype(key_of(more[0])), std::size_t> indices;
  for (std::size_t i = 0; i < sums.size(); ++i) indices.emplace(key_of(sums[i]), i);
  for (const Part& part : more) {
    const auto [index, fresh] = indices.emplace(key_of(part), sums.size());
    if (fresh) {
      sums.push_back(part);
    } else {
      add_part(sums[index->second], part);
    }
  }
}

inline void add_allocation(AllocationReport& sum, const AllocationReport& more) {
  add_traffic(sum, more);
  sum.bytes = std::max(sum.bytes, more.bytes);
  add_counts(sum.pixels, more.pixels);
  std::vector<std::uint64_t>& curve = sum.l1_hits_by_ways;
  curve.resize(std::min(curve.size(), more.l1_hits_by_ways.size()));
  for (std::size_t i = 0; i < curve.size(); ++i) add(curve[i], more.l1_hits_by_ways[i]);
  for (const auto& [name, count] : more.evicted_by) add(sum.evicted_by[name], count);

  AddressReport& own = sum.addresses;
  const AddressReport& other = more.addresses;
  if (own.sectors.empty() && sum.totals.sectors == more.totals.sectors) {
    own = other;
    return;
  }
  if (own.bin_bytes != other.bin_bytes || own.sectors.size() != other.sectors.size()) own = {};
  for (std::size_t i = 0; i < own.sectors.size(); ++i) {
    add(own.sectors[i], other.sectors[i]);
    add(own.l1_misses[i], other.l1_misses[i]);
    add(own.dram_sectors[i], other.dram_sectors[i]);
    own.read_bytes[i] = std::max(own.read_bytes[i], other.read_bytes[i]);
  }
}

inline void add_breakdown(Breakdown& sum, const Breakdown& more) {
  const auto add_with_allocations = [](auto& part, const auto& other) {
    add_traffic(part, other);
    add_parts(part.allocations, other.allocations, add_traffic);
  };
  add_traffic(sum, more);
  add_counts(sum.pixels, more.pixels);
  add_parts(sum.allocations, more.allocations, add_allocation);
  add_parts(sum.scopes, more.scopes, add_traffic);
  add_parts(sum.passes, more.passes, add_with_allocations);
  add_parts(sum.sites, more.sites, [&](SiteReport& site, const SiteReport& other) {
    add_with_allocations(site, other);
    add_expressions(site.code, other.code);
  });
}

inline bool has_allocation(const Breakdown& part, const std::string& name) {
  return std::any_of(part.allocations.begin(), part.allocations.end(),
                     [&](const AllocationReport& other) { return other.name == name; });
}

/// What a texture is called among the frame's other allocations: "NAME (texture)".
inline std::string texture_name(const Breakdown& frame, std::string name) {
  do name += " (texture)";
  while (has_allocation(frame, name));
  return name;
}

/// Adds the texture fetches to the loads of `frame`, with each texture as an allocation.
inline void fold_textures(Breakdown& frame, Breakdown textures) {
  const auto renamed = [&](const std::string& name) { return texture_name(frame, name); };
  for (Breakdown* const side : {&frame, &textures}) {
    for (AllocationReport& part : side->allocations) {
      for (const auto& [name, count] : std::exchange(part.evicted_by, {}))
        part.evicted_by[has_allocation(frame, name) ? name : renamed(name)] = count;
    }
  }
  const auto rename_all = [&](auto& parts) {
    for (auto& part : parts) part.name = renamed(part.name);
  };
  rename_all(textures.allocations);
  for (SiteReport& site : textures.sites) rename_all(site.allocations);
  for (PassReport& pass : textures.passes) rename_all(pass.allocations);
  add_breakdown(frame, textures);
}

/// Makes textures and local memory count as global memory, for tables and pictures that show all.
inline void fold_breakdowns(ReportData& report) {
  // Fold local memory first: fold_textures() takes any evictor that it cannot find for a texture.
  if (report.local_memory) add_breakdown(report, *report.local_memory);
  if (report.textures) fold_textures(report, std::move(*report.textures));
  report.local_memory.reset();
  report.textures.reset();
}

/// Returns use(report), or use(copy) for a folded copy if the report has anything to fold.
template <class Use>
auto with_breakdowns_folded(const ReportData& report, const Use& use) {
  if (!report.textures && !report.local_memory) return use(report);
  ReportData copy = report;
  fold_breakdowns(copy);
  return use(std::as_const(copy));
}

/// What fold_breakdowns() would give, but with no maps, which are nearly all of a report's memory.
inline Breakdown folded_totals(const ReportData& report) {
  const auto without_maps = [](const Breakdown& side) {
    Breakdown copy{static_cast<const Traffic&>(side), {}, {}, side.sites, side.scopes, side.passes};
    for (const AllocationReport& part : side.allocations) {
      copy.allocations.push_back({static_cast<const Traffic&>(part),
                                  part.name,
                                  part.bytes,
                                  {},
                                  part.l1_hits_by_ways,
                                  part.evicted_by,
                                  part.estimate});
    }
    return copy;
  };
  Breakdown all = without_maps(report);
  if (report.local_memory) add_breakdown(all, without_maps(*report.local_memory));
  if (report.textures) fold_textures(all, without_maps(*report.textures));
  return all;
}

}  // namespace dvrprof::detail
