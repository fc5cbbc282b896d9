#include "capture/emulator/warp_recorder.hpp"

#include "capture/instrument/probe_settings.hpp"
#include "dvrprof/record/notices.hpp"

namespace run {
namespace {

/// Encodes an address with its memory space, as dvrprof_probe_generic() does on a GPU.
u64 address_row(u64 address, ptx::Space space) {
  const auto low = static_cast<u32>(address);
  const u64 window = space == ptx::Space::generic ? address - low : 0;
  if (space == ptx::Space::shared || window == emulator::shared_window)
    return join_words(low, in_shared_memory);
  if (space == ptx::Space::local || window == emulator::local_window)
    return join_words(low, in_local_memory);
  if (space == ptx::Space::constant) return join_words(low, in_constant_memory);
  const bool is_uncached = window == emulator::param_window || window == emulator::constant_window;
  return is_uncached ? join_words(low, absent_lane) : address;
}

}  // namespace

WarpRecorder::WarpRecorder(EmulatedFrame& frame, const LaunchView& view, WarpKey key,
                           LaunchWaits* waits)
    : frame_(frame), view_(view), out_(frame.trace.host, key) {
  if (waits != nullptr) waits_.emplace(*waits, key.block());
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
  frame_.marked = {std::max(frame_.marked.width, marked_.width),
                   std::max(frame_.marked.height, marked_.height)};
  frame_.notices |= notices_;
}

bool WarpRecorder::probe(ptx::u64 number, u32 lanes, const emulator::ProbeOperand* operands) {
  // NOLINTNEXTLINE(*-no-int-to-ptr)
  const auto& stored = *reinterpret_cast<const instrument::StoredProbe*>(number);
  const instrument::Probe& probe = stored.probe;
  u64 values[max_rows][warp_size];
  u32 taken = 0;
  if (probe.role == EntryField::block) {
    const bool branches = probe.detail != instrument::Probe::no_branch;
    const u32 holds = branches ? *static_cast<const u32*>(operands[0].cells) : 0;
    taken =
        count_bits(lanes & (probe.detail == instrument::Probe::taken_if_clear ? ~holds : holds));
  } else if (probe.role == EntryField::access) {
    const u64 offset = probe.adds_offset() ? probe.offset : 0;
    for (u32 lane = 0; lane < warp_size; ++lane)
      values[0][lane] = address_row(operands[0][lane] + offset, probe.space);
  } else if (probe.role == EntryField::fetch) {
    for (u32 row = 0; row < stored.field.rows(); ++row) {
      for (u32 lane = 0; lane < warp_size; ++lane)
        values[row][lane] = static_cast<u32>(operands[row][lane]);
    }
    for (u32 word = max_rows; word < stored.field.fetch_words(); ++word) {
      for (u32 lane = 0; lane < warp_size; ++lane)
        values[word - max_rows][lane] |= operands[word][lane] << 32;
    }
  } else {
    for_each_lane(stored.field.rows() != 0 ? lanes : 0, [&](u32 lane) {
      values[0][lane] = probe.kind == Kind::pixel
                            ? binding_of(probe.detail, operands[0][lane], operands[1][lane])
                            : operands[1][lane];
    });
  }
  const bool waits = waits_ && waits_->see(probe, lanes, values[0]);
  const DecodeTables tables{frame_.decoded.get(), view_.textures.data(),
                            static_cast<u32>(view_.textures.size()), frame_.trace.keeps_texels};
  const u32 site = note_probe<HostWarp>(stored.field, lanes, taken, *tables.results);
  RunWriter out(out_);
  decode_field<HostWarp>(
      out, stored.field, site, lanes, taken, [&](u32 row, u32 lane) { return values[row][lane]; },
      tables);
  return waits;
}

u64 WarpRecorder::binding_of(u32 form, u64 first, u64 second) {
  if (form != Marker::tile) {
    const u64 binding = instrument::pixel_binding(form, second, view_.frame);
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
