#pragma once

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

/// The DVRPROF_SCOPEs that one lane is in. All zeros is outside every scope.
///
/// It is a shift register of 16-bit site ids, and not an array, so a GPU can keep it in registers.
struct ScopeStack {
  /// Scopes that are nested deeper count for the one at this depth.
  static constexpr u32 max_depth = 8;

  u64 inner, outer;  ///< Four ids each. The innermost scope has the lowest bits of `inner`.
  u32 depth;

  /// `event` enters or leaves a scope.
  DVRPROF_DETAIL_HD void apply(const Record& event) {
    if (event.kind() == Kind::enter_scope) {
      if (depth++ >= max_depth) return;
      outer = outer << 16 | inner >> 48;
      inner = inner << 16 | event.site();
    } else if (depth != 0) {
      if (depth-- > max_depth) return;
      inner = inner >> 16 | outer << 48;
      outer >>= 16;
    }
  }

  /// A site id, or 0 outside every scope.
  DVRPROF_DETAIL_HD u32 innermost() const { return static_cast<u16>(inner); }

  bool operator==(const ScopeStack& other) const {
    return inner == other.inner && depth == other.depth && outer == other.outer;
  }
};

}  // namespace dvrprof::detail
