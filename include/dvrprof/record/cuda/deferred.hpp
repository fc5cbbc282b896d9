// Texture fetches and ranges, as a GPU's hooks record them.
//
// Finding the sectors of these accesses takes thousands of instructions and many registers, which
// the profiled kernel must not pay. So its hook writes only the operands: a header, and then a
// record for each active lane, lowest first. They are expanded into bursts when the frame ends, by
// record/cuda/expand.cuh, or on their way to the host. No finished trace holds them.
#pragma once

#include <cstring>

#include "dvrprof/decode/texture_layout.hpp"

namespace dvrprof::detail {

/// The payload of the header.
struct Deferred {
  Kind kind;  ///< Of the bursts to come.
  u32 axes;   ///< As in TexturePoint.

  DVRPROF_DETAIL_HD constexpr u32 pack() const { return axes << 8 | static_cast<u32>(kind); }
  DVRPROF_DETAIL_HD static constexpr Deferred of(const Record& header) {
    return {static_cast<Kind>(header.payload & 0xff), static_cast<u32>(header.payload >> 8)};
  }

  /// A lane's record is three words of operands, and for a fetch the texture's id as `info`.
  DVRPROF_DETAIL_HD static constexpr Record range(u64 address, u64 bytes) {
    return {address, bytes >> 32 == 0 ? static_cast<u32>(bytes) : 0, 0};
  }
  DVRPROF_DETAIL_HD static Record fetch(const TexturePoint& point, u32 texture) {
    Record record{0, 0, texture};
    memcpy(static_cast<void*>(&record), point.at, sizeof point.at);
    if (point.axes == 0) record.payload = static_cast<u32>(point.index);
    return record;
  }

  /// What a lane touches. `textures` is indexed by id, and id 0 is a texture with no tag.
  DVRPROF_DETAIL_HD Footprint footprint(const Record& lane, const TextureLayout* textures) const {
    if (kind != Kind::texture) return Footprint::of_range(lane.payload, lane.lanes);
    if (lane.info == 0) return {};
    TexturePoint point{axes, {}, static_cast<int>(lane.payload)};
    memcpy(point.at, &lane, sizeof point.at);
    return textures[lane.info].footprint(point);
  }
};

}  // namespace dvrprof::detail
