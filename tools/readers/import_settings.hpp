// What a foreign trace does not say, and the user may.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tools {

/// How a thread finds its pixel.
enum class PixelRule : std::uint8_t {
  automatic,  ///< tiles if a tile is given, xy for a launch of two dimensions, else linear.
  xy,         ///< blockIdx * blockDim + threadIdx, in x and in y.
  linear,     ///< The thread's index in the grid, row by row.
  tiles,      ///< Each block has a tile, which its threads fill row by row.
  none,
};

struct Extent {
  std::uint32_t width = 0, height = 0;
};

struct NamedRange {
  std::string name;
  std::uint64_t begin = 0, bytes = 0;
};

struct ImportSettings {
  PixelRule pixels = PixelRule::automatic;
  std::optional<Extent> size;  ///< By default, just enough for all threads.
  std::optional<Extent> tile;
  std::string kernel;  ///< Only launches whose name holds this text are read.
  std::vector<NamedRange> tags;
};

}  // namespace tools
