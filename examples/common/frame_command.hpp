// What the command lines of all renderers have in common. Nothing here depends on the back end.
#pragma once

#include <dvrprof/options.hpp>
#include <optional>
#include <string>

#include "common/input.hpp"
#include "common/view.hpp"

namespace CLI {
class App;
}

namespace examples {

struct FrameCommand {
  std::string field;
  InputOptions input;
  std::string out = "out";
  bool info = false;
  bool list_buffers = false;
  bool profile = true;
  int repeat = 1;
  View view;
  Look look;
  dvrprof::Options options;
};

/// Adds the options of raw volumes, the picture and the profile to the program's own, and parses
/// them all. `range` says what --range is by default. If there is nothing more to do (help, or a
/// mistake), it says so and returns the exit status.
std::optional<int> parse_frame_command(CLI::App& app, int argc, char** argv, const char* range,
                                       FrameCommand& command);

}  // namespace examples
