#include "capture/pixel_layout.hpp"

#include <dvrprof/trace/binding.hpp>
#include <stdexcept>

namespace run {
namespace {

/// The smallest power of two whose square is at least `count`: the width of a nearly square frame.
std::uint64_t square_width(std::uint64_t count) {
  std::uint64_t width = 1;
  while (width * width < count) width *= 2;
  return width;
}

}  // namespace

PixelLayout::PixelLayout(const PixelSettings& settings, const Triple& grid, const Triple& block,
                         std::uint64_t width)
    : rule_(settings.pixels), grid_(grid), block_(block), tile_(settings.tile.value_or(Extent{})) {
  if (rule_ == PixelRule::automatic) {
    rule_ = settings.tile                 ? PixelRule::tiles
            : grid[1] > 1 || block[1] > 1 ? PixelRule::xy
                                          : PixelRule::linear;
  }
  if ((rule_ == PixelRule::tiles) != settings.tile.has_value()) {
    throw std::runtime_error("--pixels tiles and --tile WxH go together");
  }
  if (settings.size) {
    extent_ = {settings.size->width, settings.size->height};
  } else if (rule_ == PixelRule::xy) {
    extent_ = {std::uint64_t{grid[0]} * block[0], std::uint64_t{grid[1]} * block[1]};
  } else if (rule_ == PixelRule::linear) {
    const std::uint64_t threads = volume(grid) * volume(block);
    extent_.x = width != 0 ? width : square_width(threads);
    extent_.y = divide_up(threads, extent_.x);
  } else if (rule_ == PixelRule::tiles) {
    const std::uint64_t across = grid[1] > 1 ? grid[0] : square_width(volume(grid));
    extent_ = {across * tile_.width,
               (grid[1] > 1 ? grid[1] : divide_up(volume(grid), across)) * tile_.height};
  }
}

std::optional<u64> PixelLayout::binding_of(u64 block, std::uint32_t thread) const {
  if (thread >= volume(block_)) return std::nullopt;
  Pixel pixel{block % grid_[0], block / grid_[0] % grid_[1]};
  if (rule_ == PixelRule::xy) {
    pixel = {pixel.x * block_[0] + thread % block_[0],
             pixel.y * block_[1] + thread / block_[0] % block_[1]};
  } else if (rule_ == PixelRule::linear) {
    const std::uint64_t index = block * volume(block_) + thread;
    pixel = {index % extent_.x, index / extent_.x};
  } else if (rule_ == PixelRule::tiles) {
    const std::uint64_t across = divide_up(extent_.x, tile_.width);
    if (grid_[1] == 1) pixel = {block % across, block / across};
    pixel = {pixel.x * tile_.width + thread % tile_.width,
             pixel.y * tile_.height + thread / tile_.width % tile_.height};
  }
  if (rule_ == PixelRule::none || pixel.x >= extent_.x || pixel.y >= extent_.y) return std::nullopt;
  return pack_pixel(static_cast<long long>(pixel.x), static_cast<long long>(pixel.y));
}

void bind_on_host(HostTrace& host, WarpKey key, const FirstPixel& first_pixel) {
  std::vector<Record> events;
  for (u32 lane = 0; lane < warp_size; ++lane) {
    if (const std::optional<u64> pixel = first_pixel(key, lane))
      events.push_back({*pixel, 1U << lane, Record::describe(Kind::pixel, 0)});
  }
  if (!events.empty()) host.prepend(key, {host.store({events.data(), events.size()})});
}

}  // namespace run
