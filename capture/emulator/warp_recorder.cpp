#include "capture/emulator/warp_recorder.hpp"

#include <bit>

#include "capture/instrument/banks.hpp"
#include "dvrprof/record/cuda/marker.hpp"
#include "dvrprof/record/notices.hpp"

namespace run {

using emulator::ProbeOperand;
using ptx::Space;

namespace {

/// By lane: an address in shared memory.
using Elements = std::array<u32, warp_size>;

/// Whether each of the lanes has the element of lane ^ distance, if that is among them too.
bool all_match(u32 lanes, const Elements& elements, u32 distance) {
  bool match = true;
  for_each_lane(lanes, [&](u32 lane) {
    match &= (lanes >> (lane ^ distance) & 1) == 0 || elements[lane] == elements[lane ^ distance];
  });
  return match;
}

/// The most distinct elements that the lanes ask of any one bank.
u32 most_in_one_bank(u32 lanes, const Elements& elements) {
  constexpr u32 banks = 32;
  std::array<u8, banks> counts{};
  std::array<Elements, banks> asked;  // NOLINT(*-member-init)
  u32 most = 0, last = ~0U;
  for_each_lane(lanes, [&](u32 lane) {
    const u32 element = elements[lane], bank = element / 4 % banks;
    if (element == std::exchange(last, element)) return;
    u32* const end = asked[bank].data() + counts[bank];
    if (std::find(asked[bank].data(), end, element) != end) return;
    *end = element;
    most = std::max<u32>(most, ++counts[bank]);
  });
  return most;
}

}  // namespace

WarpRecorder::WarpRecorder(EmulatedFrame& frame, const LaunchView& view, WarpKey key)
    : frame_(frame), view_(view), out_(frame.trace.host, key) {
  const std::lock_guard lock(frame_.mutex);
  frame_.running.insert(this);
}

WarpRecorder::~WarpRecorder() {
  out_.flush();
  const std::lock_guard lock(frame_.mutex);
  flush();
  frame_.running.erase(this);
}

void WarpRecorder::flush() {
  out_.flush();
  for (const auto& [block, count] : std::exchange(divergent_, {})) frame_.divergent[block] += count;
  frame_.marked = {std::max(frame_.marked.width, marked_.width),
                   std::max(frame_.marked.height, marked_.height)};
  frame_.trilinear_sites.merge(trilinear_sites_);
  frame_.notices |= notices_;
}

void WarpRecorder::probe(ptx::u64 number, u32 lanes, const ProbeOperand* operands) {
  const auto& probe = *reinterpret_cast<const Probe*>(number);  // NOLINT(*-no-int-to-ptr)
  if (probe.role == Probe::block) add_block(probe, lanes, operands[0]);
  if (probe.role == Probe::access) add_access(probe, lanes, operands[0]);
  if (probe.role == Probe::fetch) add_fetch(probe, lanes, operands);
  if (probe.role == Probe::marker) add_marker(probe, lanes, operands);
}

u32 WarpRecorder::site_of(const Probe& probe) {
  constexpr u32 is_known = max_sites + 1;
  u32 site = probe.site.load(std::memory_order_relaxed);
  if (site != 0) return site - is_known;
  const std::lock_guard lock(frame_.mutex);
  std::vector<u32>& locations = frame_.site_locations;
  const auto [id, is_new] =
      frame_.site_ids.try_emplace(probe.location, locations.size() % is_known);
  if (is_new && id->second != 0) locations.push_back(probe.location);
  probe.site = id->second + is_known;
  return id->second;
}

void WarpRecorder::add_block(const Probe& probe, u32 lanes, const ProbeOperand& predicate) {
  u32 taken = 0;
  if (probe.detail != Probe::no_branch) {
    const u32 holds = *static_cast<const u32*>(predicate.cells);
    taken = lanes & (probe.detail == Probe::taken_if_set ? holds : ~holds);
  }
  const Record record = Execution{probe.code_block, count_bits(taken)}.record(lanes);
  out_.write(&record, 1);
  if (taken == 0 || taken == lanes) return;
  const auto known = std::find_if(divergent_.rbegin(), divergent_.rend(),
                                  [&](Divergent entry) { return entry.block == probe.code_block; });
  ++(known == divergent_.rend() ? divergent_.emplace_back(Divergent{probe.code_block, 0}) : *known)
        .count;
}

void WarpRecorder::add_access(const Probe& probe, u32 lanes, const ProbeOperand& base) {
  Addresses addresses;
  for (u32 lane = 0; lane < warp_size; ++lane) addresses[lane] = base[lane] + probe.offset;
  u32 global = probe.space == Space::global ? lanes : 0,
      local = probe.space == Space::local ? lanes : 0,
      shared = probe.space == Space::shared ? lanes : 0;
  if (probe.space == Space::generic) {
    const auto lanes_in = [&](u64 first_window, u64 last_window) {
      u32 found = 0;
      for (u32 lane = 0; lane < warp_size; ++lane)
        found |= lane_bits()[lane] & -u32{static_cast<u32>(addresses[lane] >> 32) -
                                              static_cast<u32>(first_window >> 32) <=
                                          static_cast<u32>((last_window - first_window) >> 32)};
      return found & lanes;
    };
    global = lanes & ~lanes_in(emulator::shared_window, emulator::constant_window);
    if (global != lanes) {
      local = lanes_in(emulator::local_window, emulator::local_window);
      shared = lanes_in(emulator::shared_window, emulator::shared_window);
    }
  }
  if (global != 0) add_global(probe, global, addresses);
  for (u32 part = 0; (shared | local) != 0 && part < probe.parts; ++part) {
    if (shared != 0) add_shared(probe, shared, addresses, part * probe.width);
    if (local != 0) add_local(probe, local, addresses, part * probe.width);
  }
}

void WarpRecorder::add_global(const Probe& probe, u32 lanes, const Addresses& addresses) {
  const Access access{probe.kind, site_of(probe), probe.width, probe.parts};
  NearShares near;  // NOLINT(*-member-init)
  near.base =
      (addresses[std::countr_zero(lanes)] - NearShares::reach / 2) / sector_bytes * sector_bytes;
  near.count = 0;
  near.active = lanes;
  u64 any = 0, last = ~u64{0};
  for_each_lane(lanes, [&](u32 lane) {
    // Neighbours with one address are one share, which saves much where a warp reads together.
    if (addresses[lane] != std::exchange(last, addresses[lane])) near.lanes[near.count++] = 0;
    near.offsets[near.count - 1] = static_cast<u32>(last - near.base);
    near.lanes[near.count - 1] |= 1U << lane;
    any |= last - near.base;
  });
  if (any < NearShares::reach && near.base < address_limit / 4)
    return write_near_access(out_, access, near);

  std::array<Share, warp_size> shares;  // NOLINT(*-member-init)
  u32 count = 0;
  // An address that no buffer can have is about to fault.
  for_each_lane(lanes, [&](u32 lane) {
    shares[count++] = {addresses[lane] % (address_limit / 4), 1U << lane};
  });
  write_access(out_, access, shares.data(), count);
}

void WarpRecorder::add_local(const Probe& probe, u32 lanes, const Addresses& addresses, u32 skip) {
  const Kind kind = probe.kind == Kind::store ? Kind::local_store : Kind::local_load;
  const auto byte_of = [&](u32 lane) { return static_cast<u32>(addresses[lane]) + skip; };
  const u32 first = byte_of(std::countr_zero(lanes));
  u32 alike = 0;
  for (u32 lane = 0; lane < warp_size; ++lane)
    alike |= lane_bits()[lane] & -u32{byte_of(lane) == first};
  if ((lanes & ~alike) != 0) {
    std::array<Footprint, warp_size> footprints{};
    for_each_lane(lanes, [&](u32 lane) {
      footprints[lane] = Footprint::of_range(local_offset(byte_of(lane), lane), probe.width);
    });
    write_footprints(out_, kind, site_of(probe), footprints);
    return;
  }
  // Mostly all lanes are at the same offset. Then each word takes a sector for every eight lanes.
  std::array<Record, std::size_t{4} * 4> records;  // NOLINT(*-member-init)
  const u32 head = Record::describe(kind, site_of(probe), count_bits(lanes));
  u32 count = 0;
  for (u32 lowest = 0; lowest < warp_size; lowest += 8) {
    const u32 group = lanes & 0xffU << lowest;
    for (u32 byte = 0; group != 0 && byte < std::min(probe.width, 16U); byte += 4)
      records[count++] =
          Record::of_sector(local_offset(first + byte, std::countr_zero(group)), group, head,
                            count_bits(group) * std::min(probe.width, 4U));
  }
  records[0].info |= Record::first_flag;
  out_.write(records.data(), count);
}

/// See capture/instrument/banks.hpp.
void WarpRecorder::add_shared(const Probe& probe, u32 lanes, const Addresses& addresses, u32 skip) {
  const u32 mask = ~(instrument::element_bytes(probe.width) - 1);
  Elements elements;  // NOLINT(*-member-init)
  for (u32 lane = 0; lane < warp_size; ++lane)
    elements[lane] = (static_cast<u32>(addresses[lane]) + skip) & mask;
  const bool is_paired = probe.width > 4 && is_load(probe.kind) &&
                         (all_match(lanes, elements, 1) || all_match(lanes, elements, 2));
  const u32 size = instrument::lanes_in_phase(probe.width, is_paired);
  u32 wavefronts = 0;
  for (u32 first = 0; first < warp_size; first += size)
    wavefronts += most_in_one_bank(lanes & instrument::phase_mask(first, size), elements);
  const Record record = Execution{probe.code_block, wavefronts}.record(lanes);
  out_.write(&record, 1);
}

void WarpRecorder::add_fetch(const Probe& probe, u32 lanes, const ProbeOperand* operands) {
  std::array<Footprint, warp_size> footprints{};
  const TextureLayout* texture = nullptr;
  for_each_lane(lanes, [&](u32 lane) {
    const u64 handle = operands[0][lane];
    if (texture == nullptr || texture->handle != handle)
      texture = &find_texture(view_.textures, handle);
    if (texture->handle == 0) {
      notices_ |= untagged_texture;
      return;
    }
    TexturePoint point{probe.detail, {}, static_cast<int>(operands[1][lane])};
    for (u32 axis = 0; axis < point.axes; ++axis)
      point.at[axis] = std::bit_cast<float>(static_cast<u32>(operands[1 + axis][lane]));
    footprints[lane] = texture->footprint(point);
  });
  const u32 site = site_of(probe);
  if (is_trilinear(Kind::texture, write_footprints(out_, Kind::texture, site, footprints)))
    trilinear_sites_.insert(site);
}

void WarpRecorder::add_marker(const Probe& probe, u32 lanes, const ProbeOperand* values) {
  std::array<Share, warp_size> shares;  // NOLINT(*-member-init)
  u32 count = 0;
  if (probe.kind == Kind::pixel || probe.kind == Kind::count) {
    for_each_lane(lanes, [&](u32 lane) {
      shares[count++] = {probe.kind == Kind::count
                             ? values[1][lane]
                             : binding_of(probe.detail, values[0][lane], values[1][lane]),
                         1U << lane};
    });
  } else {
    u32 taken = 0;
    for_each_lane(probe.kind == Kind::branch ? lanes : 0,
                  [&](u32 lane) { taken |= u32{values[1][lane] != 0} << lane; });
    shares[count++] = {taken, lanes};
  }
  write_event(out_, probe.kind, has_site(probe.kind) ? site_of(probe) : 0, shares.data(), count);
}

u64 WarpRecorder::binding_of(u32 form, u64 first, u64 second) {
  if (form != Marker::tile) {
    const u64 binding =
        form == Marker::index ? view_.frame.pixel_at(static_cast<long long>(second)) : second;
    const FrameSize extent = instrument::extent_of(binding);
    marked_ = {std::max(marked_.width, extent.width), std::max(marked_.height, extent.height)};
    return binding;
  }
  const Tile tile = Tile::clip(Marker::rectangle(first, second), instrument::largest_frame);
  if (tile.is_empty()) return outside_pixel;
  const std::lock_guard lock(frame_.mutex);
  const u64 key = tile.key(instrument::largest_frame);
  if (frame_.tile_ids.size() == max_tiles && !frame_.tile_ids.contains(key)) {
    notices_ |= too_many_tiles;
    return outside_pixel;
  }
  const u32 id = frame_.tile_ids.try_emplace(key, frame_.tile_ids.size()).first->second;
  frame_.trace.tiles[id] = tile;
  return pack_tile(id, false);
}

}  // namespace run
