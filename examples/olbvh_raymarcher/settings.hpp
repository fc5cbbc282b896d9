// The ray marcher's settings and its command line. Nothing here depends on the back end.
#pragma once

#include <optional>

#include "common/frame_command.hpp"

namespace examples {

struct MarchSettings {
  int alpha = 0;             ///< Levels taken off the tree's natural depth.
  std::optional<int> depth;  ///< Replaces both.
  double step = 1;           ///< S: the distance between samples, in mean edge lengths.
  double termination = 0.01;
  bool skip_empty_space = true;

  // Remedies for what the profile finds.
  int tile_width = 0, tile_height = 0;  ///< A block's pixels, in warps of 8 x 4. 0: a strip.
  bool pad_vertices = false;
  bool inline_rays = false;
  /// A step spans up to four samples, as long as the light that it may get wrong stays below this
  /// fraction. With 0, every sample is taken.
  double adaptive = 0;
};

struct Command : MeshCommand {
  bool morton_order = false;
  MarchSettings march;
};

/// Fills in `command`. If there is nothing more to do (help, or a mistake), it says so and returns
/// the exit status.
std::optional<int> parse_command_line(int argc, char** argv, Command& command);

}  // namespace examples
