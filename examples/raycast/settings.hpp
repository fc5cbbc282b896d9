// The ray caster's command line and its default input. Nothing here depends on the back end.
#pragma once

#include <optional>
#include <string>

#include "common/frame_command.hpp"

namespace examples {

struct CastCommand : FrameCommand {
  std::string volume;  ///< Empty: make_shells().
  std::string schedule = "plain";
  double step = 1;  ///< The distance between samples, in voxels.
  double termination = 0.01;
};

/// Fills in `command`. If there is nothing more to do (help, or a mistake), it says so and returns
/// the exit status.
std::optional<int> parse_command_line(int argc, char** argv, CastCommand& command);

/// A dense core in two thin shells with holes, so that neighbouring rays end at different depths.
VoxelGrid make_shells();

}  // namespace examples
