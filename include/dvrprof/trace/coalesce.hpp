// Turns the addresses of a warp's lanes into records on the host, as cuda_recorder.cuh does on a
// GPU.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

/// Lanes with the same payload. A list of shares is ordered by lowest lane, and may repeat
/// payloads.
struct Share {
  u64 payload;
  u32 lanes;
};

/// Joins the shares that agree above their low `shift` bits once `offset` is added. `joined` gets
/// the payload of each group's first. Returns the number of groups.
inline u32 join_shares(const Share* shares, u32 count, u64 offset, u32 shift, Share* joined) {
  u32 groups = 0;
  u64 seen = 0;  // a filter on the low bits, which saves most searches
  for (u32 i = 0; i < count; ++i) {
    const u64 payload = shares[i].payload + offset;
    const u64 bit = u64{1} << (payload >> shift & 63);
    u32 at = (seen & bit) != 0 ? 0 : groups;
    seen |= bit;
    while (at != groups && (joined[at].payload ^ payload) >> shift != 0) ++at;
    if (at != groups) {
      joined[at].lanes |= shares[i].lanes;
    } else {
      joined[groups++] = {payload, shares[i].lanes};
    }
  }
  return groups;
}

inline void append_record(std::vector<Record>& out, const Share& share, u32 info) {
  Record& record = out.emplace_back();  // in place: copying a fresh record stalls the CPU
  record.payload = share.payload;
  record.lanes = share.lanes;
  record.info = info;
}

inline void append_event(std::vector<Record>& out, Kind kind, u32 site, const Share* shares,
                         u32 count) {
  std::array<Share, warp_size> joined;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const u32 groups = join_shares(shares, count, 0, 0, joined.data());
  for (u32 i = 0; i < groups; ++i) append_record(out, joined[i], Record::describe(kind, site));
}

/// Appends the bursts of an access whose `parts` requests are `width` bytes apart. There may be up
/// to a burst's worth of shares, for lanes that touch several sectors in one request.
inline void append_access(std::vector<Record>& out, Kind kind, u32 site, const Share* shares,
                          u32 count, u32 width = 0, u32 parts = 1) {
  if (count == 0) return;
  u32 active = 0;
  for (u32 i = 0; i < count; ++i) active |= shares[i].lanes;
  std::array<Share, max_burst_records> joined;  // NOLINT(*-member-init)
  for (u32 done = 0; done < parts; done += max_parts) {
    const u32 burst_parts = std::min(parts - done, max_parts);
    const u32 info =
        Record::describe(kind, site, static_cast<u32>(__builtin_popcount(active)), burst_parts);
    const std::size_t begin = out.size();
    for (u32 part = 0; part < burst_parts; ++part) {
      const u32 groups =
          join_shares(shares, count, u64{done + part} * width, sector_shift, joined.data());
      const std::size_t end = out.size();
      for (u32 i = 0; i < groups; ++i) {
        // The same lanes can be in the same sector only in an unbroken run of requests.
        std::size_t at = begin;
        while (at != end && (out[at].lanes != joined[i].lanes ||
                             (out[at].payload ^ joined[i].payload) >> sector_shift != 0)) {
          ++at;
        }
        if (at != end) {
          out[at].info += Record::repeat_unit;
        } else {
          append_record(out, joined[i], info);
        }
      }
    }
    out[begin].info |= Record::first_flag;
  }
}

}  // namespace dvrprof::detail
