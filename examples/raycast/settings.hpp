// The ray caster's settings and its command line. Nothing here depends on the back end.
#pragma once

#include <optional>

#include "common/frame_command.hpp"
#include "common/regrouping.hpp"

namespace examples {

struct CastSettings {
  Regrouping regrouping;
  double termination = 0.01;  ///< A ray ends when its transmittance falls below this.
  double shading = 0.7;       ///< The fraction of a sample's colour that is lit by a headlight.
};

struct CastCommand : VolumeCommand {
  CastSettings cast;
};

/// Fills in `command`. If there is nothing more to do (help, or a mistake), it says so and returns
/// the exit status.
std::optional<int> parse_command_line(int argc, char** argv, CastCommand& command);

}  // namespace examples
