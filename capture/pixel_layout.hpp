// Gives the threads of an imported launch their pixels.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tools/readers/import_settings.hpp"

namespace tools {

using Triple = std::array<std::uint32_t, 3>;

inline std::uint64_t volume(const Triple& size) {
  return std::uint64_t{size[0]} * size[1] * size[2];
}

class PixelLayout {
 public:
  struct Pixel {
    std::uint64_t x, y;
  };

  /// `width` is that of the frame so far, or 0.
  PixelLayout(const ImportSettings& settings, const Triple& grid, const Triple& block,
              std::uint64_t width);

  /// The frame that holds all threads, or the one that the settings give.
  Pixel extent() const { return extent_; }
  /// Both indices are linear. Empty for a thread outside the frame.
  std::optional<Pixel> pixel_of(std::uint64_t block, std::uint32_t thread) const;

 private:
  PixelRule rule_;
  Triple grid_, block_;
  Extent tile_;
  Pixel extent_{1, 1};
};

}  // namespace tools
