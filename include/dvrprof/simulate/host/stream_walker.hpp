// Follows one warp's stream on the host, and keeps each lane's pixel and scope.
#pragma once

#include <array>

#include "dvrprof/model/stream_walk.hpp"
#include "dvrprof/trace/stream_io.hpp"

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
      // Groups mostly become equal by leaving a scope, so only then search for one to merge with.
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

class StreamWalker {
 public:
  /// `indexer` must outlive the walker.
  StreamWalker(const HostTrace& trace, const HostStream& stream, const PixelIndexer& indexer)
      : reader_(trace, stream), indexer_(indexer) {
    pixels_.fill(no_pixel);
  }

  /// Walks the next `bursts` bursts, with the events before and after them. The visitor is an
  /// EventVisitor that also has on_burst(records, count, kind, scope).
  template <class Visitor>
  void walk(u64 bursts, Visitor& visitor) {
    reader_.read(bursts, [&](const Record* records, u32 count) {
      const Kind kind = records->kind();
      // Most bursts are loads, so the compiler gets a copy of on_burst() to specialise for them.
      if (kind == Kind::load)
        return visitor.on_burst(records, count, Kind::load, scope_of(records->lanes));
      if (is_access(kind)) return visitor.on_burst(records, count, kind, scope_of(records->lanes));
      for (const Record* event = records; event != records + count; ++event)
        walk_event(*event, indexer_, *this, visitor);
    });
  }

  /// Prefetches the next records. Call it before switching to other streams for a while.
  void prefetch() const { reader_.prefetch(); }

  /// The index in the maps, or no_pixel, of the lowest of the lanes.
  u32 pixel_of(u32 lanes) const { return pixels_[__builtin_ctz(lanes)]; }

  // The three functions that walk_event() needs of its `Lanes`.
  u32 scope_of(u32 lanes) const { return scopes_.innermost(lanes); }
  void change_scope(const Record& event) { scopes_.apply(event); }
  void bind(u32 lanes, u32 pixel) {
    for_each_lane(lanes, [&](u32 lane) { pixels_[lane] = pixel; });
  }

 private:
  StreamReader reader_;
  const PixelIndexer& indexer_;
  LaneScopes scopes_;
  std::array<u32, warp_size> pixels_;
};

}  // namespace dvrprof::detail
