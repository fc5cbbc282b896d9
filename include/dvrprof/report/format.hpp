// The keys of the JSON format, shared by its writer and its reader.
#pragma once

#include <type_traits>

#include "dvrprof/report/data.hpp"

namespace dvrprof::detail {

constexpr const char* report_format = "dvrprof-report";
constexpr u32 report_version = 1;

/// The largest frame: 8K fits twice over.
constexpr u64 max_frame_pixels = 1ULL << 26;
constexpr u64 max_frame_side = 1ULL << 20;

template <class T, class Wanted>
constexpr bool is_a = std::is_base_of_v<Wanted, std::remove_const_t<T>>;

/// Calls visit(key, member) for each member of a part of a report, in the order of the file.
template <class Part, class Visit>
void for_each_member(Part& part, Visit&& visit) {
  if constexpr (is_a<Part, ReportData>) {
    visit("width", part.width);
    visit("height", part.height);
    visit("complete", part.complete);
    visit("backend", part.backend);
    visit("simulator", part.simulator);
    visit("gpu", part.gpu);
    visit("replay", part.replay);
    visit("recording", part.recording);
    visit("labels", part.labels);
    visit("warnings", part.warnings);
    visit("pixels_outside_frame", part.pixels_outside_frame);
    visit("totals", part.totals);
    visit("stores", part.stores);
    visit("launches", part.launches);
    visit("sites", part.sites);
    visit("scopes", part.scopes);
    visit("pixels", part.pixels);
    visit("allocations", part.allocations);
  } else if constexpr (is_a<Part, Totals> || is_a<Part, StoreTotals>) {
    visit("requests", part.requests);
    visit("active_lanes", part.active_lanes);
    visit("sectors", part.sectors);
    if constexpr (is_a<Part, Totals>) {
      visit("l1_hits", part.l1_hits);
      visit("l2_hits", part.l2_hits);
      visit("dram_sectors", part.dram_sectors);
    }
  } else if constexpr (is_a<Part, decltype(ReportData::pixels)>) {
    visit("requests", part.requests);
    visit("active_lanes", part.active_lanes);
    visit("warp_requests", part.warp_requests);
  } else if constexpr (is_a<Part, AllocationReport>) {
    visit("name", part.name);
    visit("bytes", part.bytes);
    visit("totals", part.totals);
    visit("stores", part.stores);
    visit("pixels", part.pixels);
  } else if constexpr (is_a<Part, decltype(AllocationReport::pixels)>) {
    visit("sectors", part.sectors);
    visit("l1_hits", part.l1_hits);
    visit("l2_hits", part.l2_hits);
  } else if constexpr (is_a<Part, SiteReport>) {
    visit("file", part.file);
    visit("line", part.line);
    visit("totals", part.totals);
    visit("stores", part.stores);
  } else if constexpr (is_a<Part, ScopeReport>) {
    visit("name", part.name);
    visit("totals", part.totals);
    visit("stores", part.stores);
  } else if constexpr (is_a<Part, LaunchReport>) {
    visit("blocks", part.blocks);
    visit("warps_per_block", part.warps_per_block);
    visit("resident_blocks_per_sm", part.resident_blocks_per_sm);
    visit("l1_bytes", part.l1_bytes);
  } else if constexpr (is_a<Part, ReplayReport>) {
    visit("registers_per_thread", part.registers_per_thread);
    visit("shared_bytes", part.shared_bytes);
    visit("drift", part.drift);
    visit("seed", part.seed);
  } else {
    static_assert(is_a<Part, RecordingReport>);
    visit("overflow_records", part.overflow_records);
    visit("spilled_bytes", part.spilled_bytes);
    visit("lost_records", part.lost_records);
  }
}

}  // namespace dvrprof::detail
