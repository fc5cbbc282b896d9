// Turns the addresses of a warp's lanes into records on the host, as record/cuda/recorder.cuh does
// on a GPU. Each function hands its records to out.write(records, count), a burst or an event at a
// time.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "dvrprof/decode/footprint.hpp"
#include "dvrprof/detail/vectors.hpp"

namespace dvrprof::detail {

/// Lanes that have the same address, or the same payload of an event. A list of these is sorted by
/// lowest lane. A payload may occur in it more than once.
struct Share {
  u64 payload;
  u32 lanes;
};

/// An instruction that accesses memory: `parts` requests of `width` bytes a lane.
struct Access {
  Kind kind;
  u32 site;
  u32 width;
  u32 parts = 1;
};

/// An `out` that appends the records to a vector.
struct RecordList {
  std::vector<Record>& records;

  void write(const Record* first, u32 count) {
    records.insert(records.end(), first, first + count);
  }
};

/// Groups the items by (payload + offset) >> shift, and returns the number of groups. For each
/// group, `joined` gets its first payload, all its lanes, and as `info` the number of its items.
template <class Item>
u32 join_items(const Item* items, u32 count, u64 offset, u32 shift, Record* joined) {
  u32 groups = 0;
  u64 highest = 0;  // most lists ascend, and so need no search
  for (u32 i = 0; i < count; ++i) {
    const u64 payload = items[i].payload + offset;
    u32 at = payload >> shift > highest ? 0 : groups;
    highest = std::max(highest, payload >> shift);
    while (at != 0 && (joined[at - 1].payload ^ payload) >> shift != 0) --at;
    if (at != 0) {
      joined[at - 1].lanes |= items[i].lanes;
      ++joined[at - 1].info;
    } else {
      joined[groups++] = {payload, items[i].lanes, 1};
    }
  }
  return groups;
}

template <class Out>
void write_event(Out& out, Kind kind, u32 site, const Share* shares, u32 count) {
  std::array<Record, warp_size> records;  // NOLINT(*-member-init)
  const u32 groups = join_items(shares, count, 0, 0, records.data());
  for (u32 i = 0; i < groups; ++i) records[i].info = Record::describe(kind, site);
  out.write(records.data(), groups);
}

/// Coalesces any access. If it has one part, a lane may have several addresses, and so there may be
/// up to max_burst_records shares.
template <class Out>
__attribute__((noinline)) void write_access(Out& out, const Access& access, const Share* shares,
                                            u32 count) {
  if (count == 0) return;
  u32 active = 0;
  for (u32 i = 0; i < count; ++i) active |= shares[i].lanes;
  std::array<Record, max_burst_records> addresses, sectors, records;  // NOLINT(*-member-init)
  const u32 distinct = join_items(shares, count, 0, 0, addresses.data());
  for (u32 done = 0; done < access.parts; done += max_parts) {
    const u32 parts = std::min(access.parts - done, max_parts);
    const u32 info = Record::describe(access.kind, access.site, __builtin_popcount(active), parts);
    u32 end = 0;
    for (u32 part = done; part < done + parts; ++part) {
      const u32 groups = join_items(addresses.data(), distinct, u64{part} * access.width,
                                    sector_shift, sectors.data());
      Record* const earlier = records.data() + end;
      for (u32 i = 0; i < groups; ++i) {
        const Record& sector = sectors[i];
        // The same lanes can be in the same sector only in an unbroken run of requests.
        Record* const same = std::find_if(records.data(), earlier, [&](const Record& record) {
          return record.lanes == sector.lanes &&
                 (record.payload ^ sector.payload) >> sector_shift == 0;
        });
        if (same != earlier) {
          same->info += Record::repeat_unit;
        } else {
          const u32 used = std::min(sector.info * access.width, sector_bytes);
          records[end++] = Record::of_sector(sector.payload, sector.lanes, info, used);
        }
      }
    }
    records[0].info |= Record::first_flag;
    out.write(records.data(), end);
  }
}

/// Coalesces a texture fetch or a range, given each lane's footprint. Each request is a burst.
/// Returns the number of requests.
template <class Out>
u32 write_footprints(Out& out, Kind kind, u32 site,
                     const std::array<Footprint, warp_size>& footprints) {
  std::array<Record, max_burst_records> records;  // NOLINT(*-member-init)
  for (u32 request = 0;; ++request) {
    u32 count = 0;
    u32 active = 0;
    for (u32 lane = 0; lane < warp_size; ++lane) {
      if (request >= footprints[lane].requests) continue;
      ++active;
      for (u32 i = 0; i < Footprint::max_pieces; ++i) {
        const Piece piece = footprints[lane].piece(kind, request, i);
        if (piece.bytes == 0) continue;
        u32 at = count;
        while (at != 0 && (records[at - 1].payload ^ piece.address) >> sector_shift != 0) --at;
        if (at == 0) records[(at = ++count) - 1] = {piece.address, 0, 0};
        records[at - 1].lanes |= 1U << lane;
        records[at - 1].info |= piece.bytes;  // for now, a bit for each used byte
      }
    }
    if (active == 0) return request;
    for (u32 i = 0; i < count; ++i) {
      records[i] =
          Record::of_sector(records[i].payload, records[i].lanes,
                            Record::describe(kind, site, active), count_bits(records[i].info));
    }
    records[0].info |= Record::first_flag;
    out.write(records.data(), count);
  }
}

/// The shares of one access as 32-bit offsets, which vector instructions can compare.
struct NearShares {
  static constexpr u64 reach = 1ULL << 31;

  u64 base;  ///< A multiple of the sector size.
  u32 count;
  u32 active;  ///< All their lanes.
  /// From `base`, and below `reach`. Entries from `count` on may hold anything.
  std::array<u32, warp_size> offsets;
  std::array<u32, warp_size> lanes;
};

/// One burst, which begins `skip` bytes into the value. Every share is compared with every other,
/// as by a GPU's match instruction: that is more work than a search, but has no branch to guess.
template <u32 parts, class Out>
void write_near_burst(Out& out, const Access& access, const NearShares& shares, u32 skip) {
  std::array<std::array<u32, warp_size>, parts> peers, infos;  // NOLINT(*-member-init)
  std::array<std::array<u32, warp_size>, parts> sectors_of;    // NOLINT(*-member-init)
  const auto present = static_cast<u32>((1ULL << shares.count) - 1);
  u32 writes[parts] = {};  // a bit for each share
  Words distinct{};        // a lane for each address
  for (u32 first = 0; first < shares.count; first += vector_words) {
    DVRPROF_DETAIL_UNROLL
    for (u32 part = 0; part < parts; ++part) {
      words_at(&sectors_of[part][first]) =
          (words_at(&shares.offsets[first]) + (skip + part * access.width)) >> sector_shift;
    }
  }
  const u32 info =
      Record::describe(access.kind, access.site, __builtin_popcount(shares.active), parts);
  for (u32 first = 0; first < shares.count; first += vector_words) {
    const Words own = words_at(&shares.offsets[first]);
    Words same{};
    Words sectors[parts], sharing[parts];
    DVRPROF_DETAIL_UNROLL
    for (u32 part = 0; part < parts; ++part) {
      sectors[part] = words_at(&sectors_of[part][first]);
      sharing[part] = Words{};
    }
    for (std::size_t i = 0; i < shares.count; ++i) {
      const Words lanes = Words{} + shares.lanes[i];
      same |= __builtin_convertvector(own == shares.offsets[i], Words) & lanes;
      DVRPROF_DETAIL_UNROLL
      for (u32 part = 0; part < parts; ++part) {
        sharing[part] |=
            __builtin_convertvector(sectors[part] == sectors_of[part][i], Words) & lanes;
      }
    }
    const Words& lanes = words_at(&shares.lanes[first]);
    distinct |= same & -same &
                __builtin_convertvector((words_at(lane_bits() + first) & present) != 0, Words);
    Words run{};
    DVRPROF_DETAIL_UNROLL
    for (u32 rest = 0; rest < parts; ++rest) {
      const u32 part = parts - 1 - rest;
      const Words leads =
          __builtin_convertvector((sharing[part] & -sharing[part] & lanes) != 0, Words);
      const u32 before = part == 0 ? 0 : part - 1;
      const Words repeats =
          part == 0
              ? Words{}
              : __builtin_convertvector(
                    (sharing[part] == sharing[before]) & (sectors[part] == sectors[before]), Words);
      writes[part] |= bits_of(leads & ~repeats) << first;
      words_at(&peers[part][first]) = sharing[part];
      words_at(&infos[part][first]) = run + info;
      run = (run + Record::repeat_unit) & repeats;
    }
  }

  std::array<Record, std::size_t{parts} * warp_size> records;  // NOLINT(*-member-init)
  const u32 firsts = or_of(distinct);
  u32 end = 0;
  DVRPROF_DETAIL_UNROLL
  for (u32 part = 0; part < parts; ++part) {
    for_each_lane(writes[part] & present, [&](u32 i) {
      const u32 used =
          std::min(__builtin_popcount(peers[part][i] & firsts) * access.width, sector_bytes);
      const u64 address = shares.base + shares.offsets[i] + skip + u64{part} * access.width;
      records[end++] = Record::of_sector(address, peers[part][i], infos[part][i], used);
    });
  }
  records[0].info |= Record::first_flag;
  out.write(records.data(), end);
}

/// One request whose addresses all ascend, as coalesced ones do: a sector's shares are neighbours.
template <class Out>
__attribute__((noinline)) void write_ascending(Out& out, const Access& access,
                                               const NearShares& shares) {
  std::array<Record, warp_size> records;  // NOLINT(*-member-init)
  const u32 info = Record::describe(access.kind, access.site, __builtin_popcount(shares.active));
  u32 end = 0;
  for (u32 i = 0; i < shares.count;) {
    const u32 first = i;
    u32 lanes = 0;
    for (; i < shares.count && (shares.offsets[i] ^ shares.offsets[first]) < sector_bytes; ++i)
      lanes |= shares.lanes[i];
    const u32 used = std::min((i - first) * access.width, sector_bytes);
    records[end++] = Record::of_sector(shares.base + shares.offsets[first], lanes, info, used);
  }
  records[0].info |= Record::first_flag;
  out.write(records.data(), end);
}

/// A faster write_access(), for addresses within 2 GiB of each other. It gives the same records.
template <class Out>
void write_near_access(Out& out, const Access& access, const NearShares& shares) {
  const u32* const offsets = shares.offsets.data();
  if (shares.count > 2 * vector_words && access.parts == 1 &&
      std::adjacent_find(offsets, offsets + shares.count, std::greater_equal<>()) ==
          offsets + shares.count) {
    write_ascending(out, access, shares);
    return;
  }
  for (u32 done = 0; done < access.parts; done += max_parts) {
    const u32 left = access.parts - done;
    if (left == 1) write_near_burst<1>(out, access, shares, done * access.width);
    if (left == 2) write_near_burst<2>(out, access, shares, done * access.width);
    if (left == 3) write_near_burst<3>(out, access, shares, done * access.width);
    if (left >= 4) write_near_burst<4>(out, access, shares, done * access.width);
  }
}

}  // namespace dvrprof::detail
