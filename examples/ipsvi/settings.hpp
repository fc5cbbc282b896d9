// The settings and the command line of ipsvi. Nothing here depends on the back end.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "common/frame_command.hpp"

namespace examples {

struct SweepSettings {
  std::string schedule = "plain";  ///< Or "split" or "front".
  unsigned blocks = 0;             ///< Of the persistent kernel. 0: as many as are resident.
  /// Where the light travels: to the right, down, and away from the eye.
  std::array<double, 3> light{0.5, 0.6, 0.7};
  double ambient = 0.35;       ///< The fraction of the light that also reaches shadows.
  bool keep_arrivals = false;  ///< For Sweeper::arrivals.
};

struct SweepCommand : VolumeCommand {
  SweepSettings sweep;
};

/// Fills in `command`. If there is nothing more to do (help, or a mistake), it says so and returns
/// the exit status.
std::optional<int> parse_command_line(int argc, char** argv, SweepCommand& command);

}  // namespace examples
