#include "capture/pixels.hpp"

#include "dvrprof/report/format.hpp"

namespace run {
namespace {

bool is_planar(const Launch& launch) { return launch.grid[1] > 1 || launch.block[1] > 1; }
u64 threads_of(const Launch& launch) { return volume(launch.grid) * volume(launch.block); }

std::string size_text(u64 width, u64 height) {
  return std::to_string(width) + 'x' + std::to_string(height);
}

}  // namespace

FramePixels::FramePixels(const RunSettings& settings, std::optional<FrameSize> declared,
                         const Recording& recording, Remarks& remarks)
    : launches_(recording.launches) {
  PixelSettings given = settings.pixel_settings();
  if (!given.size && declared) given.size = {declared->width, declared->height};
  const bool chooses_rule = given.pixels == PixelRule::automatic && !given.tile;
  bool any_marked = false, any_planar = false;
  for (const auto& [number, launch] : launches_) {
    any_marked |= launch->facts->names_pixels;
    any_planar |= is_planar(*launch) && !launch->facts->names_pixels;
  }

  // Pick the launches without pixel markers that get pixels from their thread indices. By default,
  // a 1D launch gets none if another is 2D or has markers, since it most likely builds or sorts;
  // and no launch gets any if the program both declares a frame and has markers.
  std::vector<std::pair<u32, const Launch*>> placed;
  bool any_left_out = false;
  for (const auto& [number, launch] : launches_) {
    if (launch->facts->names_pixels) continue;
    const bool has_pixels = !chooses_rule || (!(any_marked && declared) &&
                                              (is_planar(*launch) || !(any_planar || any_marked)));
    if (has_pixels) placed.emplace_back(number, launch);
    any_left_out |= !has_pixels;
  }
  // Put the largest launch first, since the first sets the frame's width for linear layouts.
  std::stable_sort(placed.begin(), placed.end(), [](const auto& a, const auto& b) {
    return threads_of(*a.second) > threads_of(*b.second);
  });
  PixelLayout::Pixel extent{0, 0};
  const auto include = [&](u64 width, u64 height) {
    extent = {std::max<u64>(extent.x, width), std::max<u64>(extent.y, height)};
  };
  for (const auto& [number, launch] : placed) {
    const PixelLayout::Pixel own =
        layouts_.try_emplace(number, given, launch->grid, launch->block, extent.x)
            .first->second.extent();
    include(own.x, own.y);
  }
  include(recording.marked.width, recording.marked.height);
  for (const auto& [id, tile] : recording.trace.tiles)
    include(tile.x + tile.width, tile.y + tile.height);
  include(1, 1);
  if (given.size) extent = {given.size->width, given.size->height};

  if (std::max(extent.x, extent.y) > max_frame_side || extent.x * extent.y > max_frame_pixels) {
    remarks.warnings.insert("there are no maps, since the frame would have " +
                            size_text(extent.x, extent.y) +
                            " pixels; give --size, or pick the renderer with --kernel");
    layouts_.clear();
    return;
  }
  size_ = {static_cast<u32>(extent.x), static_cast<u32>(extent.y)};
  if (chooses_rule && !placed.empty()) {
    remarks.assumptions.insert(
        std::string(any_planar ? "a thread's pixel is its x and y in the grid"
                               : "the threads fill the frame row by row") +
        (any_left_out ? ", and launches of one dimension have no pixels" : "") + " (--pixels)");
  }
  if (!given.size && given.pixels != PixelRule::none)
    remarks.assumptions.insert("the frame is " + size_text(extent.x, extent.y) +
                               ", just enough for all pixels (--size)");
}

std::optional<u64> FramePixels::operator()(WarpKey key, u32 lane) const {
  const auto layout = layouts_.find(key.launch());
  if (layout == layouts_.end()) return {};
  return layout->second.binding_of(key.block(), key.warp() * warp_size + lane);
}

void FramePixels::clip(std::map<u32, Tile>& tiles) const {
  for (auto& [id, tile] : tiles)
    tile = Tile::clip({tile.x, tile.y, tile.width, tile.height}, size_);
  std::erase_if(tiles, [](const auto& entry) { return entry.second.is_empty(); });
}

}  // namespace run
