#include "emulator/instructions/access.hpp"

#include "emulator/memory.hpp"

namespace emulator {
namespace {

// A range of valid addresses. Adding `shift`, and `lane_stride` per lane, gives the host pointer.
struct Range {
  u64 begin = 0, size = 0, shift = 0;
  u64 lane_stride = 0;
  bool holds(u64 address, u64 bytes) const {
    return size >= bytes && address - begin <= size - bytes;
  }
};

// If `space` is generic, replaces it with the state space that `address` lies in, and returns the
// base of that space's generic window. Returns 0 for global memory and for other values of `space`.
u64 narrow(u64 address, Space& space) {
  if (space != Space::generic) return 0;
  u64 window = address & -window_size;
  space = window == shared_window  ? Space::shared
          : window == local_window ? Space::local
          : window == param_window ? Space::param
                                   : Space::global;
  return space == Space::global ? 0 : window;
}

Range range_around(Warp& w, u64 address, Space space, u64 window, Access access,
                   Lookups::Range& cache) {
  switch (space) {
    case Space::shared: {
      std::vector<u8>& shared = w.block->shared;
      u64 begin = window + w.block->launch->kernel->shared_begin;
      return {begin, shared.size(), to_address(shared.data()) - begin};
    }
    case Space::local:
      return {window, access == Access::atomic ? 0 : w.local_end(), to_address(w.local(0)) - window,
              w.local_stride()};
    case Space::param: {
      std::vector<u8>& parameters = w.block->launch->parameters;
      return {window, access == Access::load ? parameters.size() : 0,
              to_address(parameters.data()) - window};
    }
    default:
      if (cache.epoch != Memory::epoch || address - cache.begin >= cache.size) {
        const Allocation* a = memory().find(address);
        bool constant = a && a->kind == Allocation::constant;
        if (!a || (constant ? access != Access::load : space == Space::constant)) return {};
        cache = {cache.user, a->begin, a->size, a->shift, Memory::epoch};
      }
      return {cache.begin, cache.size, cache.shift};
  }
}

[[noreturn]] void bad_access(Warp& w, int lane, u64 address, Space space, Access access, u64 bytes,
                             const Range& range) {
  static const char* const spaces[] = {"generic", "global", "constant",
                                       "shared",  "local",  "parameter"};
  static const char* const verbs[] = {"read", "write", "atomic"};
  std::string where =
      space == Space::global || space == Space::constant
          ? memory().describe(address)
          : format("offset %ld of %lu bytes", s64(address - range.begin), range.size);
  w.fault(lane, format("%s %s %s of %lu bytes at 0x%lx: %s",
                       range.holds(address, bytes) ? "misaligned" : "invalid", spaces[int(space)],
                       verbs[int(access)], bytes, address, where.c_str()));
}

u8* checked(Warp& w, int lane, u64 address, Space& space, Access access, u64 bytes, u32 align,
            Lookups::Range& cache) {
  u64 window = narrow(address, space);
  Range range = range_around(w, address, space, window, access, cache);
  if (!range.holds(address, bytes) || address & (align - 1))
    bad_access(w, lane, address, space, access, bytes, range);
  return to_pointer(address + range.shift + lane * range.lane_stride);
}

}  // namespace

u8* resolve_one(Warp& w, int lane, u64 address, Space space, Access access, u64 bytes, u32 align) {
  Lookups::Range cache;
  return checked(w, lane, space == Space::shared ? u32(address) : address, space, access, bytes,
                 align, cache);
}

void resolve(Warp& w, const Instruction& in, Operand base, s64 offset, Space space, Access access,
             u32 bytes, u32 mask, Resolved& out) {
  auto& ranges = w.block->lookups->ranges;
  Lookups::Range& cache = ranges[to_address(&in) / sizeof in % ranges.size()];
  if (cache.user != &in) cache = {&in};
  u64* __restrict addresses = out.addresses;
  if (base.cell == 4) {
    const u32* cells = w.cells<u32>(base);
    for (int lane = 0; lane < warp_size; lane++) addresses[lane] = u32(cells[lane] + u32(offset));
  } else {
    const u64 *cells = w.cells<u64>(base), kept = space == Space::shared ? low_bits(32) : ~0ull;
    for (int lane = 0; lane < warp_size; lane++) addresses[lane] = (cells[lane] + offset) & kept;
  }

  // Fast path: check all lanes against the first lane's range at once. Ranges are far smaller than
  // 2^63 bytes, so an address outside makes one of the two differences negative.
  Space actual = space;
  u64 first = addresses[first_lane(mask)], window = narrow(first, actual);
  Range range = range_around(w, first, actual, window, access, cache);
  const u64 last = range.size - bytes, begin = range.begin, shift = range.shift,
            stride = range.lane_stride;
  u64 outside = 0, together = 0;
  for (int lane = 0; lane < warp_size; lane++) {
    u64 active = -u64((mask & lane_bit[lane]) != 0), in_range = addresses[lane] - begin;
    outside |= (in_range | (last - in_range)) & active;
    together |= addresses[lane] & active;
    out.pointers[lane] = to_pointer(addresses[lane] + shift);
  }
  if (stride)
    for (int lane = 0; lane < warp_size; lane++) out.pointers[lane] += lane * stride;
  out.global = actual == Space::global ? mask : 0;

  if (s64(outside) < 0 || together & (bytes - 1)) {
    out.global = 0;
    for_lanes(mask, [&](int lane) {
      actual = space;
      out.pointers[lane] = checked(w, lane, addresses[lane], actual, access, bytes, bytes, cache);
      out.global |= u32(actual == Space::global) << lane;
    });
  }
  static const bool recording = options().stats || !options().trace.empty();
  if (recording && out.global) record_access(w, in, access, bytes, out.global, addresses);
}

void note_polled(Warp& w, const Instruction& in, const Resolved& where, u32 mask, bool takes_lock) {
  u64 signature = to_address(&in);
  auto mix = [&](u64 value) {
    signature = std::rotl((signature ^ value) * 0x9E3779B97F4A7C15, 29);
  };
  for_lanes(mask, [&](int lane) {
    mix(where.addresses[lane] + lane);
    for (int i = 0; i < in.dsts; i++) mix(w.read(in.op[i], lane));
  });
  w.note_poll(signature, takes_lock);
}

}  // namespace emulator
