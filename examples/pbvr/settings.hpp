// The settings and the command line of pbvr. Nothing here depends on the back end.
#pragma once

#include <optional>

#include "common/frame_command.hpp"
#include "common/regrouping.hpp"

namespace examples {

struct ParticleSettings {
  Regrouping regrouping;
  int subpixels = 4;    ///< Along each side of a pixel.
  int repetitions = 4;  ///< The sets of particles whose images are averaged.
  unsigned key = 0;     ///< Of the random numbers.
  /// A cell has as many particles as its mean value asks for, all equally likely anywhere. That is
  /// biased where the opacity varies within a cell, or where cells are as small as sub-pixels.
  bool classic = false;
};

struct ParticleCommand : MeshCommand {
  ParticleSettings particles;
};

/// Fills in `command`. If there is nothing more to do (help, or a mistake), it says so and returns
/// the exit status.
std::optional<int> parse_command_line(int argc, char** argv, ParticleCommand& command);

}  // namespace examples
