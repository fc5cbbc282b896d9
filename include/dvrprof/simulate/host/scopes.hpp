#pragma once

#include <array>

#include "dvrprof/model/scopes.hpp"

namespace dvrprof::detail {

/// The ScopeStack of each lane of a warp. Lanes mostly enter and leave scopes together, so those
/// with equal stacks form a group and share one.
class LaneScopes {
 public:
  LaneScopes() { groups_[0] = {all_lanes, {}}; }  // NOLINT(*-member-init)

  /// `event` enters or leaves a scope.
  void apply(const Record& event) {
    u32 left = event.lanes;
    for (u32 i = size_; left != 0;) {
      Group& group = groups_[--i];
      const u32 lanes = left & group.lanes;
      if (lanes == 0) continue;
      left &= ~lanes;
      ScopeStack stack = group.stack;
      stack.apply(event);
      group.lanes &= ~lanes;
      if (group.lanes == 0 && i != --size_) group = groups_[size_];
      // Lanes meet others again by leaving a scope, so only then is a search worth its time.
      if (event.kind() == Kind::enter_scope || !join(lanes, stack))
        groups_[size_++] = {lanes, stack};
    }
  }

  /// The site id of the lowest lane's innermost scope, or 0.
  u32 innermost(u32 lanes) const {
    const Group* group = &groups_[size_ - 1];
    while ((group->lanes & lanes & (0 - lanes)) == 0) --group;
    return group->stack.innermost();
  }

 private:
  struct Group {
    u32 lanes;
    ScopeStack stack;
  };

  bool join(u32 lanes, const ScopeStack& stack) {
    for (u32 i = size_; i-- != 0;) {
      if (!(groups_[i].stack == stack)) continue;
      groups_[i].lanes |= lanes;
      return true;
    }
    return false;
  }

  u32 size_ = 1;
  std::array<Group, warp_size> groups_;  ///< Each lane is in one of the first `size_`.
};

}  // namespace dvrprof::detail
