// Where the simulators keep each quantity while they count: its field in a total, and its map.
#pragma once

#include <algorithm>

#include "dvrprof/model/address_map.hpp"
#include "dvrprof/model/amounts.hpp"

namespace dvrprof::detail {

/// Kinds of access that have totals of their own. The simulators count local memory as loads and
/// stores of an allocation: see Tally::as_local.
enum class AccessClass : u8 { loads, stores, atomics, local };

DVRPROF_DETAIL_HD constexpr AccessClass class_of(Kind kind) {
  if (is_load(kind)) return AccessClass::loads;
  return kind == Kind::atomic ? AccessClass::atomics : AccessClass::stores;
}

/// How many of the first `end` quantities have a total for loads, or for stores if not `of_loads`.
constexpr u32 access_totals_before(u32 end, bool of_loads) {
  u32 count = 0;
  for (u32 i = 0; i < end; ++i) {
    const Quantity& entry = quantities[i];
    const bool has_total = of_loads ? entry.has_total && entry.per <= Per::miss
                                    : entry.member_of<AccessTotals>() != nullptr;
    count += has_total ? 1 : 0;
  }
  return count;
}

/// The totals of some part of the frame's accesses: first those of loads, then those of each other
/// AccessClass.
struct Tally {
  static constexpr u32 load_fields = access_totals_before(quantity_count, true);
  static constexpr u32 other_fields = access_totals_before(quantity_count, false);
  static constexpr u32 size = load_fields + static_cast<u32>(AccessClass::local) * other_fields;

  u64 fields[size];

  u64 get(AccessClass access, Count id) const {
    const bool of_loads = access == AccessClass::loads;
    return fields[first_field(access) + access_totals_before(static_cast<u32>(id), of_loads)];
  }

  /// A copy with the sum of the loads and stores under AccessClass::local, and nothing else.
  Tally as_local() const {
    Tally local{};
    for (const Quantity& entry : quantities) {
      if (entry.member_of<AccessTotals>() == nullptr) continue;
      local.fields[first_field(AccessClass::local) +
                   access_totals_before(static_cast<u32>(entry.id), false)] =
          get(AccessClass::loads, entry.id) + get(AccessClass::stores, entry.id);
    }
    return local;
  }

  /// Calls add(field, amount) for each total that this class of access has.
  DVRPROF_DETAIL_ANY_CALLEE
  template <Per per, class Add>
  DVRPROF_DETAIL_HOT void add(AccessClass access, const Amounts<per>& amounts, const Add& add) {
    u64* const first = fields + first_field(access);
    for_each_quantity<per, Subset::totals>([&](auto quantity) {
      using Its = Offsets<decltype(quantity)::id>;
      if (access == AccessClass::loads || Its::is_of_all_classes)
        add(first[access == AccessClass::loads ? u32{Its::of_loads} : u32{Its::of_others}],
            amounts[quantity]);
    });
  }

  bool is_empty() const {
    return std::all_of(fields, fields + size, [](u64 field) { return field == 0; });
  }
  Tally& operator+=(const Tally& other) {
    for (u32 i = 0; i < size; ++i) fields[i] += other.fields[i];
    return *this;
  }

 private:
  template <Count id>
  struct Offsets {
    static constexpr bool is_of_all_classes =
        quantity(id).template member_of<AccessTotals>() != nullptr;
    static constexpr u32 of_loads = access_totals_before(static_cast<u32>(id), true);
    static constexpr u32 of_others = access_totals_before(static_cast<u32>(id), false);
  };

  DVRPROF_DETAIL_HD static constexpr u32 first_field(AccessClass access) {
    if (access == AccessClass::loads) return 0;
    return load_fields + (static_cast<u32>(access) - 1) * other_fields;
  }
};

/// The totals of one counter, branch or loop, or of the code in one scope. They are indexed as its
/// Amounts are.
struct EventTally {
  static constexpr u32 size =
      std::max({size_of<Per::counter, Subset::all>, size_of<Per::branch, Subset::all>,
                size_of<Per::iteration, Subset::all>, size_of<Per::execution, Subset::all>});

  u64 fields[size];

  u64 get(Count id) const { return fields[index_in(Subset::all, id)]; }

  /// Calls add(field, amount) for each total.
  template <Per per, class Add>
  DVRPROF_DETAIL_HOT void add(const Amounts<per>& amounts, const Add& add) {
    for_each_quantity<per, Subset::totals>(
        [&](auto quantity) { add(fields[decltype(quantity)::index], amounts[quantity]); });
  }

  bool is_empty() const {
    return std::all_of(fields, fields + size, [](u64 field) { return field == 0; });
  }
  EventTally& operator+=(const EventTally& other) {
    for (u32 i = 0; i < size; ++i) fields[i] += other.fields[i];
    return *this;
  }
};

/// The executions of one CodeBlock. The report works out the totals of its lines from these.
struct BlockTally {
  u64 executions, lanes;
  u64 values;     ///< The sum of Execution::value.
  u64 divergent;  ///< The executions in which lanes went both ways, if it is a branch.

  /// Calls add(field, amount) for each field.
  DVRPROF_DETAIL_ANY_CALLEE
  template <class Add>
  DVRPROF_DETAIL_HOT void add(const Record& event, const Add& add) {
    const u32 active = count_bits(event.lanes), value = Execution::of(event).value;
    add(executions, 1);
    add(lanes, active);
    add(values, value);
    add(divergent, value != 0 && value != active ? 1 : 0);
  }

  bool is_empty() const { return executions == 0; }
  BlockTally& operator+=(const BlockTally& other) {
    return *this = {executions + other.executions, lanes + other.lanes, values + other.values,
                    divergent + other.divergent};
  }
};

/// A non-atomic add(field, amount), for totals that only one thread writes.
struct PlainAdd {
  DVRPROF_DETAIL_HD void operator()(u64& field, u64 amount) const { field += amount; }
};

/// Numbers the maps of a frame: the FrameMaps of each Side, the AllocationMaps of each allocation,
/// the maps of counters, branches and loops, and last the CodeMaps and the maps of the code's
/// branches.
struct MapIndex {
  static constexpr u32 warp_maps = size_of<Per::warp_request, Subset::maps>;
  static constexpr u32 frame_maps = warp_maps + size_of<Per::request, Subset::maps>;
  static constexpr u32 sector_maps = size_of<Per::sector, Subset::maps>;
  static constexpr u32 allocation_maps = sector_maps + size_of<Per::miss, Subset::maps>;

  /// The first map of the quantities that are counted `per`. The owner of FrameMaps is the Side,
  /// and that of AllocationMaps is the allocation. For CodeMaps it is the first map itself.
  DVRPROF_DETAIL_HD static constexpr u32 first(Per per, u32 owner) {
    if (per <= Per::request) return owner * frame_maps + (per == Per::request ? u32{warp_maps} : 0);
    if (per == Per::execution) return owner;
    return side_count * frame_maps + owner * allocation_maps +
           (per == Per::miss ? u32{sector_maps} : 0);
  }
  static constexpr u32 of(Count id, u32 owner) {
    return first(quantity(id).per, owner) + index_in(Subset::maps, id);
  }
  static constexpr u32 first_of_events(u32 allocations) { return first(Per::sector, allocations); }
  /// The first map of a BlockFacts::branch_map.
  DVRPROF_DETAIL_HD static constexpr u32 of_branch(u32 first_code_map, u32 number) {
    return first_code_map + size_of<Per::execution, Subset::maps> +
           number * size_of<Per::branch, Subset::maps>;
  }
};

}  // namespace dvrprof::detail
