// The unit of a trace, shared by every recorder and simulator.
//
// A trace is one stream of records for each warp. A request is a run of records, one for each
// distinct sector, ordered by their lowest lanes. Events between requests change what lanes are
// working on, so that a request need not carry that state.
#pragma once

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

constexpr u32 sector_shift = 5;  // 32-byte sectors
constexpr u32 line_shift = 7;    // 128-byte lines

/// Site ids run from 1 to this. Id 0 stands for every site that found no room.
constexpr u32 max_sites = 1U << 13;

enum class Kind : u8 { load, store, pixel, enter_scope, leave_scope };

struct alignas(16) Record {
  u64 payload;  ///< Access: the byte address used by the lowest of `lanes`. Pixel: pack_pixel().
  u32 lanes;    ///< The lanes that touch the sector, or to which the event applies.
  u32 info;     ///< See describe().

  static constexpr u32 first_flag = 1U << 26;

  /// `active` is the request's number of active lanes; `first` marks its first record.
  DVRPROF_DETAIL_HD static constexpr u32 describe(Kind kind, u32 site, u32 active = 0,
                                                  bool first = false) {
    return site | static_cast<u32>(kind) << 16 | active << 20 | (first ? first_flag : 0);
  }

  DVRPROF_DETAIL_HD constexpr u32 site() const { return info & 0xffffU; }
  DVRPROF_DETAIL_HD constexpr Kind kind() const { return static_cast<Kind>(info >> 16 & 15U); }
  DVRPROF_DETAIL_HD constexpr u32 active_lanes() const { return info >> 20 & 63U; }
  DVRPROF_DETAIL_HD constexpr bool starts_request() const { return (info & first_flag) != 0; }
  DVRPROF_DETAIL_HD constexpr bool is_access() const { return kind() <= Kind::store; }
};
static_assert(sizeof(Record) == 16, "a lane writes a record with one store");

/// How the compiler splits an access to a T: `parts` requests of `width` bytes a lane.
template <class T>
struct Split {
  static constexpr u32 width = alignof(T) < 16 ? alignof(T) : 16;
  static constexpr u32 parts = sizeof(T) / width;  // NOLINT(bugprone-sizeof-expression)
};

/// 24 bits a coordinate. Anything negative or larger saturates, and so lies outside every frame.
DVRPROF_DETAIL_HD constexpr u64 pack_pixel(long long x, long long y) {
  constexpr u64 limit = 0xffffff;
  const u64 column = static_cast<u64>(x) < limit ? static_cast<u64>(x) : limit;
  const u64 row = static_cast<u64>(y) < limit ? static_cast<u64>(y) : limit;
  return row << 24 | column;
}

constexpr u32 no_pixel = 0xffffffffU;

/// The row-major index of a packed pixel, or no_pixel if it is outside the frame.
DVRPROF_DETAIL_HD constexpr u32 pixel_index(u64 packed, u32 width, u32 height) {
  const auto x = static_cast<u32>(packed & 0xffffff);
  const auto y = static_cast<u32>(packed >> 24);
  return x < width && y < height ? y * width + x : no_pixel;
}

/// Names the stream of one warp. `bits` is never 0.
struct WarpKey {
  u64 bits;

  static constexpr u32 launch_mask = (1U << 21) - 1;
  static constexpr u64 max_blocks = 1ULL << 32;

  /// `launch` is any counter that grows from launch to launch; only its low bits are kept.
  DVRPROF_DETAIL_HD static constexpr WarpKey make(u64 launch, u32 block, u32 warps_per_block,
                                                  u32 warp) {
    return {1ULL << 63 | (launch & launch_mask) << 42 | u64{block} << 10 |
            u64{warps_per_block - 1} << 5 | warp};
  }

  constexpr u32 launch() const { return static_cast<u32>(bits >> 42) & launch_mask; }
  constexpr u32 block() const { return static_cast<u32>(bits >> 10); }
  constexpr u32 warps_per_block() const { return static_cast<u32>(bits >> 5 & 31) + 1; }
};

}  // namespace dvrprof::detail
