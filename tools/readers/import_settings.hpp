// The options that tell an importer what an Accel-Sim or NVBit trace lacks: pixels and buffers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/pixel_layout.hpp"

namespace tools {

using run::Extent;
using run::PixelLayout;
using run::PixelRule;
using run::Triple;
using run::volume;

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

  run::PixelSettings layout() const { return {pixels, size, tile}; }
};

}  // namespace tools
