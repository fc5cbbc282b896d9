#include "capture/live/frame_layout.hpp"

namespace run {
namespace {

/// `index` is that of FrameWork::launches. Returns nothing if most threads have no fixed pixel, as
/// in a pass that takes its rays from a queue.
std::optional<PlacedLaunch> place_launch(u32 number, const Launch& launch, size_t index,
                                         const FramePixels& pixels, const FrameWork& work) {
  const u32 warps = launch.warps_per_block();
  const std::vector<u32>& recorded = work.blocks.at(index);
  PlacedLaunch placed{launch.kernel.stub, launch.grid, launch.block};
  u64 placed_pixels = 0;
  for (u32 block = 0; block < volume(launch.grid); ++block) {
    const auto own = std::ranges::lower_bound(recorded, block);
    const bool is_recorded = own != recorded.end() && *own == block;
    for (u32 warp = 0; warp < warps; ++warp) {
      const WarpPlace place =
          is_recorded ? work.places.at(index).at((own - recorded.begin()) * warps + warp)
                      : pixels.place_of(WarpKey::make(number, block, warps, warp));
      placed.areas.push_back(place.is_compact() ? place.area : Tile{});
      placed_pixels += place.is_compact() ? place.pixels : 0;
    }
  }
  if (2 * placed_pixels < volume(launch.grid) * volume(launch.block)) return {};
  return placed;
}

}  // namespace

const PlacedLaunch* FrameLayout::find(const void* stub, const Triple& grid, const Triple& block,
                                      u64 earlier) const {
  for (const PlacedLaunch& launch : launches) {
    if (launch.stub == stub && launch.grid == grid && launch.block == block && earlier-- == 0)
      return launch.areas.empty() ? nullptr : &launch;
  }
  return nullptr;
}

const Buffer* FrameLayout::find_image(Buffers& buffers) const {
  if (!image) return nullptr;
  // A program may draw into two buffers in turn, or into a new one each time.
  const auto rank = [&](const Buffer& buffer) {
    return std::tuple(buffer.is_written || buffer.is_read_back, buffer.begin == image->buffer_begin,
                      buffer.is_read_back);
  };
  const Buffer* best = nullptr;
  for (const Buffer* buffer : buffers.live()) {
    if (buffer->bytes == image->buffer_bytes && (buffer->array != nullptr) == image->is_array &&
        rank(*buffer) > (best != nullptr ? rank(*best) : std::tuple(false, false, false)))
      best = buffer;
  }
  return best;
}

FrameLayout learn_layout(const Recording& recording, const FramePixels& pixels,
                         const FrameWork& work, const FrameImage* image) {
  FrameLayout layout{pixels.size(), work.gpu};
  if (image != nullptr) {
    const Buffer& buffer = *image->buffer;
    layout.image = {buffer.begin, buffer.bytes, buffer.array != nullptr, image->shape};
  }
  if (work.places.size() != recording.launches.size())
    return layout;  // the trace has lost a launch
  for (const auto& [number, launch] : recording.launches) {
    layout.launches.push_back(
        (pixels.has_pixels(number)
             ? place_launch(number, *launch, layout.launches.size(), pixels, work)
             : std::nullopt)
            .value_or(PlacedLaunch{launch->kernel.stub, launch->grid, launch->block}));
  }
  return layout;
}

}  // namespace run
