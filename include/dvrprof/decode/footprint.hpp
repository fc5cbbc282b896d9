// Accesses in which one lane touches several sectors in a request: texture fetches, local memory,
// and ranges of any size and alignment.
#pragma once

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

/// The bytes that one lane touches within one sector.
struct Piece {
  u64 address;
  u32 bytes;  ///< A bit for each byte of the sector; 0 if there is no such piece.

  /// As much of `size` bytes as lies in the sector of `address`. `size` is at most 16.
  DVRPROF_DETAIL_HD static constexpr Piece make(u64 address, u32 size) {
    return {address, ((1U << size) - 1) << address % sector_bytes};
  }
};

/// The memory that one lane touches in one access. All zeros means that it touches none.
struct Footprint {
  /// The most pieces that a lane has in one request, so that a request fits in max_burst_records.
  static constexpr u32 max_pieces = 4;
  static constexpr u32 request_bytes = 16;

  u64 address;
  u64 steps[3];  ///< Of a fetch: to the filter's other texel along each axis, modulo 2^64.
  u32 bytes;     ///< Of a texel, or of the range.
  u32 requests;

  /// A byte range, read in requests of 16 bytes. Empty if the address or the size is out of range.
  DVRPROF_DETAIL_HD static constexpr Footprint of_range(u64 address, u64 bytes) {
    if (address >= address_limit / 4 || bytes >> 31 != 0) return {};
    return {
        address, {}, static_cast<u32>(bytes), static_cast<u32>(divide_up(bytes, request_bytes))};
  }

  /// Piece `index` of one request. A fetch makes a request for each slice, with a piece per texel.
  DVRPROF_DETAIL_HD constexpr Piece piece(Kind kind, u32 request, u32 index) const {
    if (kind == Kind::texture) {
      return Piece::make(
          address + (index & 1) * steps[0] + (index >> 1) * steps[1] + request * steps[2], bytes);
    }
    if (is_local(kind)) {  // `address` is from local_offset(): a lane's words are 128 bytes apart
      const u32 word = request * max_pieces + index;
      return 4 * word < bytes
                 ? Piece::make(address + u64{word} * 4 * warp_size, bytes < 4 ? bytes : 4)
                 : Piece{0, 0};
    }
    const u64 begin = address + u64{request} * request_bytes;
    const u32 left = bytes - request * request_bytes;
    const u32 size = left < request_bytes ? left : u32{request_bytes};
    const u32 room = sector_bytes - begin % sector_bytes;
    if (index == 0) return Piece::make(begin, size);
    return index == 1 && size > room ? Piece::make(begin + room, size - room) : Piece{0, 0};
  }
};

/// Whether an access of `requests` requests is a texture fetch that filters between two slices.
DVRPROF_DETAIL_HD constexpr bool is_trilinear(Kind kind, u32 requests) {
  return kind == Kind::texture && requests > 1;
}

}  // namespace dvrprof::detail
