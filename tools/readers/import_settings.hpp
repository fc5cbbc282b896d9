// The options that tell an importer what an Accel-Sim or NVBit trace lacks: pixels and buffers.
#pragma once

#include <dvrprof/trace/labels.hpp>
#include <string>
#include <vector>

#include "capture/pixel_layout.hpp"

namespace tools {

using run::Extent;
using run::PixelLayout;
using run::PixelRule;
using run::Triple;
using run::volume;

struct ImportSettings : run::PixelSettings {
  std::string kernel;  ///< Only launches whose name holds this text are read.
  std::vector<dvrprof::detail::Tag> tags;
};

}  // namespace tools
