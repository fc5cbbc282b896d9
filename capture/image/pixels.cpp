#include "capture/image/pixels.hpp"

#include "dvrprof/report/format.hpp"

namespace run {
namespace {

u64 threads_of(const Launch& launch) { return volume(launch.grid) * volume(launch.block); }

std::string size_text(u64 width, u64 height) {
  return std::to_string(width) + 'x' + std::to_string(height);
}

}  // namespace

FramePixels::FramePixels(const RunSettings& settings, std::optional<FrameSize> declared,
                         const Recording& recording, const FrameImage* image, Remarks& remarks)
    : launches_(recording.launches) {
  PixelSettings given = settings.pixel_settings();
  if (!given.size && declared) given.size = {declared->width, declared->height};
  const bool any_marked = std::ranges::any_of(
      launches_, [](const auto& launch) { return launch.second->facts->names_pixels; });
  if (image == nullptr || any_marked || !given.is_automatic()) {
    place_by_index(given, declared.has_value(), recording, image, remarks);
    return;
  }
  stored_.emplace(*image, launches_);
  size_ = given.size ? FrameSize{given.size->width, given.size->height} : image->shape.size;
  remarks.assumptions.insert("a thread works for the pixel of \"" + image->name +
                             "\" that it stores next (--image, --pixels)");
}

void FramePixels::place_by_index(const PixelSettings& given, bool is_declared,
                                 const Recording& recording, const FrameImage* image,
                                 Remarks& remarks) {
  const bool chooses_rule = given.is_automatic();
  bool any_marked = false, any_planar = false;
  for (const auto& [number, launch] : launches_) {
    any_marked |= launch->facts->names_pixels;
    any_planar |= launch->is_planar() && !launch->facts->names_pixels;
  }

  // Pick the launches without pixel markers that get pixels from their thread indices. By default,
  // a 1D launch gets some only if the frame's size is given, and no other is 2D or has markers:
  // it most likely builds or sorts. No launch gets any if the program both declares a frame and
  // has markers.
  std::vector<std::pair<u32, const Launch*>> placed;
  bool any_left_out = false;
  for (const auto& [number, launch] : launches_) {
    if (launch->facts->names_pixels) continue;
    const bool fills_frame = launch->is_planar() || (given.size && !any_planar && !any_marked);
    const bool has_pixels = !chooses_rule || (fills_frame && !(any_marked && is_declared));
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
  if (image != nullptr && any_marked) include(image->shape.size.width, image->shape.size.height);
  if (extent.x == 0 && !given.size && chooses_rule) {
    remarks.assumptions.insert(
        "there are no maps, since no launch draws an image (--size, --pixels)");
    return;
  }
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

std::optional<u64> FramePixels::first_pixel(WarpKey key, u32 lane) const {
  if (stored_) return stored_->first_pixel(key, lane);
  const auto layout = layouts_.find(key.launch());
  if (layout == layouts_.end()) return {};
  return layout->second.binding_of(key.block(), key.warp() * warp_size + lane);
}

WarpPlace FramePixels::place_of(WarpKey key) const {
  WarpPlace place{};
  for (u32 lane = 0; lane < warp_size; ++lane) {
    Record event{};
    event.lanes = 1U << lane;
    event.payload = first_pixel(key, lane).value_or(cleared_pixel);
    place.add_binding(event, size_);
  }
  return place;
}

void FramePixels::bind(Capture& capture) const {
  capture.bind_pixels(launches_, [this](WarpKey key, u32 lane) { return first_pixel(key, lane); });
  if (!stored_ || !stored_->has_later_pixels()) return;
  capture.frame.move_to_host();
  stored_->add_later_pixels(capture.frame.trace.host, capture.frame.options.threads);
}

void FramePixels::clip(std::map<u32, Tile>& tiles) const {
  for (auto& [id, tile] : tiles)
    tile = Tile::clip({tile.x, tile.y, tile.width, tile.height}, size_);
  std::erase_if(tiles, [](const auto& entry) { return entry.second.is_empty(); });
}

}  // namespace run
