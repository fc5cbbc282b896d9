// A site mostly stays with one range of addresses and one scope. So each walk looks up all that
// follows from those once, and keeps it as the site's *plan*.
#pragma once

#include <array>

#include "dvrprof/simulate/host/state.hpp"

namespace dvrprof::detail {

/// The part of a plan that both walks need: the site's range of addresses and its allocation.
struct SitePlan {
  SitePlan() = default;
  SitePlan(const HostReplay& shared, const Record& access, u32 scope) : key(key_of(access, scope)) {
    const std::vector<AddressRange>& ranges = shared.ranges;
    const AddressRange* const range =
        find_range(ranges.data(), static_cast<u32>(ranges.size()), access.payload);
    begin = range->begin;
    size = (range == &ranges.back() ? ~0ULL : range[1].begin) - begin;
    shift = range->shift;
    allocation = range->allocation_for(access.kind());
    cells = shared.cells[allocation].in(*range);
  }

  static u64 key_of(const Record& access, u32 scope) {
    return u64{scope} << 32 | access.info % Record::active_unit;
  }
  u32 scope() const { return static_cast<u32>(key >> 32); }

  bool holds(const Record& access) const { return access.payload - begin < size; }
  bool is_for(const Record& access, u32 scope) const {
    return key == key_of(access, scope) && holds(access);
  }

  u64 key = 0;
  u64 begin = 0, size = 0, shift = 0;  ///< The AddressRange's extent and shift, in bytes.
  CellFinder cells{};
  u32 allocation = 0;
};

/// A direct-mapped cache of plans, by site. `Plan` derives from SitePlan.
template <class Plan>
class PlanTable {
 public:
  static constexpr u32 slots = 128;

  static u32 slot_of(const Record& access) { return access.site() % slots; }

  /// The plan for this access and scope. If the slot holds another, replace(plan) must rebuild it.
  template <class Replace>
  Plan& find(const Record& access, u32 scope, const Replace& replace) {
    Plan& plan = plans_[slot_of(access)];
    if (__builtin_expect(!plan.is_for(access, scope), 0)) replace(plan);
    return plan;
  }

  Plan& operator[](u32 slot) { return plans_[slot]; }
  void clear() { plans_.fill({}); }

 private:
  std::array<Plan, slots> plans_{};
};

}  // namespace dvrprof::detail
