// The list of everything that dvrprof counts. Both simulators, the JSON writer and reader, the
// schema, merge, npz, compare, plot and the viewer follow it.
//
// To add a count: give it a member in counts.hpp, an entry here, and a line in rules.hpp.
#pragma once

#include <tuple>
#include <type_traits>

#include "dvrprof/detail/config.hpp"
#include "dvrprof/model/counts.hpp"

namespace dvrprof::detail {

/// What a quantity is counted for. Each has a function in rules.hpp.
enum class Per : u8 {
  warp_request,  ///< A burst of loads. Counted in every pixel of the warp, active or not.
  request,       ///< A burst. Counted in the pixels of its active lanes.
  sector,        ///< A record, before any cache is looked up.
  miss,          ///< A loaded sector that missed L1, once L2 has answered.
  counter,       ///< A DVRPROF_COUNT.
  branch,        ///< A DVRPROF_BRANCH.
  iteration,     ///< A DVRPROF_LOOP.
  execution,     ///< A block of compiled code.
  // `use` and `time` have no function in rules.hpp. They are attributed to pixels once the frame is
  // known: see simulate/prices.hpp.
  use,  ///< A read of a sector, which is charged a fraction of that sector's misses.
  time,
};

/// How an amount merges into a map when it concerns several pixels. Between reports, every
/// quantity merges by addition.
enum class Spread : u8 {
  each_pixel,  ///< Each pixel gets all of it. So the map's sum is not the total.
  shared,      ///< The pixels divide it, so the map adds up. For Per::use and Per::time.
  each_lane,   ///< Each lane gives it to its own pixel, so the map adds up. For Per::counter.
};

/// In the order of `quantities`, which is also the order of the keys in a report.
enum class Count : u8 {
  requests,
  active_lanes,
  warp_requests,
  sectors,
  l1_hits,
  l2_hits,
  dram_sectors,
  used_bytes,
  split_requests,
  l2_bytes,
  dram_bytes,
  first_use,
  other_sector,
  evicted,
  bypassed,
  unknown,
  counter_total,
  counter_calls,
  counter_counts,
  branch_executions,
  branch_divergent,
  branch_active_lanes,
  branch_taken_lanes,
  loop_iterations,
  loop_active_lanes,
  instructions,
  instruction_lanes,
  shared_requests,
  shared_wavefronts,
  shared_atomics,
  cost,
  idle,
  measured_time,
};

template <class T, class... Options>
constexpr bool is_one_of = (std::is_same_v<T, Options> || ...);

template <class Part>
constexpr bool holds_maps = is_one_of<Part, FrameMaps, AllocationMaps, CounterMaps, BranchMaps,
                                      LoopMaps, CodeMaps, CostMaps, MeasuredMaps>;

template <class Part>
constexpr bool holds_counts =
    holds_maps<Part> || is_one_of<Part, Totals, MissCauses, AccessTotals, CounterReport,
                                  BranchReport, LoopReport, CodeTotals>;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that reads best below
struct Quantity {
  template <class Part>
  using Member = std::conditional_t<holds_maps<Part>, PixelMap, std::uint64_t> Part::*;

  Count id;
  const char* name;  ///< Its key in the JSON.
  const char* unit;
  Per per;
  /// The largest amount that its function in rules.hpp returns. It sizes the bit fields in which
  /// the simulators add up accesses. Counters, branches and loops need none, and have 0.
  u32 most;
  Spread spread;
  const char* meaning;
  /// Where a report holds it, and so what it is broken down by. The other members are null.
  ///  - Totals, MissCauses: of loads, by allocation, source line, scope and pass.
  ///  - AccessTotals: the same for stores, atomics and local memory.
  ///  - CodeTotals: by source line, scope and pass.
  ///  - FrameMaps, CodeMaps: by pixel. AllocationMaps: by allocation and pixel.
  std::tuple<Member<Totals>, Member<MissCauses>, Member<AccessTotals>, Member<CounterReport>,
             Member<BranchReport>, Member<LoopReport>, Member<FrameMaps>, Member<AllocationMaps>,
             Member<CounterMaps>, Member<BranchMaps>, Member<LoopMaps>, Member<CodeTotals>,
             Member<CodeMaps>, Member<CostMaps>, Member<MeasuredMaps>>
      members{};
  bool has_total = false, has_map = false;

  /// Returns a copy that has the report members `where` in `members`.
  template <class... Value, class... Part>
  constexpr Quantity in(Value Part::*... where) const {
    Quantity quantity = *this;
    ((std::get<Member<Part>>(quantity.members) = where), ...);
    quantity.has_map = (holds_maps<Part> || ...);
    quantity.has_total = (!holds_maps<Part> || ...);
    return quantity;
  }

  /// The member of `Part` that holds this quantity, or null if there is none.
  template <class Part>
  constexpr Member<Part> member_of() const {
    return std::get<Member<Part>>(members);
  }
};

// clang-format off
inline constexpr Quantity quantities[] = {
    Quantity{Count::requests, "requests", "requests", Per::request, 4, Spread::each_pixel,
             "The times that a warp executed an access of up to 16 bytes a lane"}
        .in(&Totals::requests, &AccessTotals::requests, &FrameMaps::requests),
    Quantity{Count::active_lanes, "active_lanes", "lanes", Per::request, 128, Spread::each_pixel,
             "The warp's active lanes, summed over the requests"}
        .in(&Totals::active_lanes, &AccessTotals::active_lanes, &FrameMaps::active_lanes),
    Quantity{Count::warp_requests, "warp_requests", "requests", Per::warp_request, 4, Spread::each_pixel,
             "The requests of the pixel's warp, whether the pixel's lane was active or not"}
        .in(&FrameMaps::warp_requests),
    Quantity{Count::sectors, "sectors", "sectors", Per::sector, 4, Spread::each_pixel,
             "The distinct 32-byte sectors of each request, summed"}
        .in(&Totals::sectors, &AccessTotals::sectors, &AllocationMaps::sectors),
    Quantity{Count::l1_hits, "l1_hits", "sectors", Per::miss, 1, Spread::each_pixel,
             "The sectors that L1 held"}
        .in(&Totals::l1_hits, &AllocationMaps::l1_hits),
    Quantity{Count::l2_hits, "l2_hits", "sectors", Per::miss, 1, Spread::each_pixel,
             "The sectors that missed L1, and that the SM's partition of L2 held"}
        .in(&Totals::l2_hits, &AllocationMaps::l2_hits),
    Quantity{Count::dram_sectors, "dram_sectors", "sectors", Per::miss, 4, Spread::each_pixel,
             "The sectors that loads brought from DRAM"}
        .in(&Totals::dram_sectors),
    Quantity{Count::used_bytes, "used_bytes", "bytes", Per::sector, 128, Spread::each_pixel,
             "Of each sector's 32 bytes, the distinct ones that its request read"}
        .in(&Totals::used_bytes, &AllocationMaps::used_bytes),
    Quantity{Count::split_requests, "split_requests", "requests", Per::request, 3, Spread::each_pixel,
             "The requests for the second or a later part of one value, such as a float3"}
        .in(&Totals::split_requests),
    Quantity{Count::l2_bytes, "l2_bytes", "bytes", Per::use, 0, Spread::shared,
             "The pixel's share of the traffic from L2 into L1"}
        .in(&AllocationMaps::l2_bytes),
    Quantity{Count::dram_bytes, "dram_bytes", "bytes", Per::use, 0, Spread::shared,
             "The pixel's share of the traffic from DRAM"}
        .in(&AllocationMaps::dram_bytes),

    Quantity{Count::first_use, "first_use", "sectors", Per::miss, 1, Spread::each_pixel,
             "L1 misses of a sector that was new to the SM in this launch, and whose line was absent"}
        .in(&MissCauses::first_use),
    Quantity{Count::other_sector, "other_sector", "sectors", Per::miss, 1, Spread::each_pixel,
             "L1 misses of a sector that was new to the SM in this launch, but whose line was resident"}
        .in(&MissCauses::other_sector),
    Quantity{Count::evicted, "evicted", "sectors", Per::miss, 1, Spread::each_pixel,
             "L1 misses of a sector that had been there before"}
        .in(&MissCauses::evicted),
    Quantity{Count::bypassed, "bypassed", "sectors", Per::miss, 1, Spread::each_pixel,
             "The sectors of loads that do not use L1"}
        .in(&MissCauses::bypassed),
    // No rule counts this. If the history of evictions was lost, the report moves first_use,
    // other_sector and evicted here.
    Quantity{Count::unknown, "unknown", "sectors", Per::miss, 0, Spread::each_pixel,
             "L1 misses whose cause is not known, because history_bytes was too small"}
        .in(&MissCauses::unknown),

    Quantity{Count::counter_total, "total", "the counter's own", Per::counter, 0, Spread::each_pixel,
             "What all threads added, with or without a pixel"}
        .in(&CounterReport::total),
    Quantity{Count::counter_calls, "calls", "calls", Per::counter, 0, Spread::each_pixel,
             "The times that a thread added to the counter"}
        .in(&CounterReport::calls),
    Quantity{Count::counter_counts, "counts", "the counter's own", Per::counter, 0, Spread::each_lane,
             "What the pixel's threads added"}
        .in(&CounterMaps::counts),

    Quantity{Count::branch_executions, "executions", "executions", Per::branch, 0, Spread::each_pixel,
             "The times that a warp came to the branch"}
        .in(&BranchReport::executions, &BranchMaps::executions),
    Quantity{Count::branch_divergent, "divergent", "executions", Per::branch, 0, Spread::each_pixel,
             "The executions in which lanes went both ways"}
        .in(&BranchReport::divergent, &BranchMaps::divergent),
    Quantity{Count::branch_active_lanes, "active_lanes", "lanes", Per::branch, 0, Spread::each_pixel,
             "The lanes that came to the branch, summed over the executions"}
        .in(&BranchReport::active_lanes, &BranchMaps::active_lanes),
    Quantity{Count::branch_taken_lanes, "taken_lanes", "lanes", Per::branch, 0, Spread::each_pixel,
             "The lanes whose condition held, summed over the executions"}
        .in(&BranchReport::taken_lanes),

    Quantity{Count::loop_iterations, "iterations", "iterations", Per::iteration, 0, Spread::each_pixel,
             "The times that a warp began the loop's body"}
        .in(&LoopReport::iterations, &LoopMaps::iterations),
    Quantity{Count::loop_active_lanes, "active_lanes", "lanes", Per::iteration, 0, Spread::each_pixel,
             "The warp's active lanes, summed over the iterations"}
        .in(&LoopReport::active_lanes, &LoopMaps::active_lanes),

    Quantity{Count::instructions, "instructions", "instructions", Per::execution, 255, Spread::each_pixel,
             "The PTX instructions that warps executed"}
        .in(&CodeTotals::instructions, &CodeMaps::instructions),
    Quantity{Count::instruction_lanes, "active_lanes", "lanes", Per::execution, 255 * 32, Spread::each_pixel,
             "The warp's active lanes, summed over the instructions"}
        .in(&CodeTotals::active_lanes, &CodeMaps::active_lanes),
    Quantity{Count::shared_requests, "shared_requests", "requests", Per::execution, 1, Spread::each_pixel,
             "The times that a warp executed a load or a store of shared memory"}
        .in(&CodeTotals::shared_requests, &CodeMaps::shared_requests),
    Quantity{Count::shared_wavefronts, "shared_wavefronts", "wavefronts", Per::execution, 32, Spread::each_pixel,
             "The passes through the banks that those requests took. Each bank conflict adds one"}
        .in(&CodeTotals::shared_wavefronts, &CodeMaps::shared_wavefronts),
    Quantity{Count::shared_atomics, "shared_atomics", "requests", Per::execution, 1, Spread::each_pixel,
             "The times that a warp executed an atomic on shared memory"}
        .in(&CodeTotals::shared_atomics),

    Quantity{Count::cost, "cost", "picoseconds", Per::time, 0, Spread::shared,
             "The pixel's share of the frame's modelled time"}
        .in(&FrameMaps::cost, &CostMaps::cost),
    Quantity{Count::idle, "idle", "picoseconds", Per::time, 0, Spread::shared,
             "The share of that time for which the pixel's lane sat idle in a running warp"}
        .in(&FrameMaps::idle),
    Quantity{Count::measured_time, "time", "picoseconds", Per::time, 0, Spread::shared,
             "The part of the frame's measured time that is charged to the pixel"}
        .in(&MeasuredMaps::time),
};
// clang-format on

constexpr u32 quantity_count = sizeof quantities / sizeof quantities[0];

constexpr const Quantity& quantity(Count id) { return quantities[static_cast<u32>(id)]; }

/// Whether the list is in the order of Count, and asks for nothing that the simulators lack.
constexpr bool quantities_are_valid() {
  for (u32 i = 0; i < quantity_count; ++i) {
    const Quantity& entry = quantities[i];
    if (entry.per >= Per::use && static_cast<u32>(entry.id) == i) continue;
    const bool is_of_sectors = entry.per == Per::sector || entry.per == Per::miss;
    if (static_cast<u32>(entry.id) != i || entry.spread == Spread::shared ||
        (entry.spread == Spread::each_lane && entry.per != Per::counter) ||
        (entry.member_of<AllocationMaps>() != nullptr && !is_of_sectors) ||
        (entry.member_of<FrameMaps>() != nullptr && entry.per > Per::request) ||
        (entry.has_total && entry.per == Per::warp_request)) {
      return false;
    }
  }
  return true;
}
static_assert(quantities_are_valid());

/// Calls visit(quantity, member) for each count or map that `part` holds.
template <class Part, class Visit>
void for_each_count(Part& part, const Visit& visit) {
  for (const Quantity& entry : quantities) {
    if (const auto member = entry.member_of<std::remove_const_t<Part>>())
      visit(entry, part.*member);
  }
}

}  // namespace dvrprof::detail
