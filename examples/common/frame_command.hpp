// What the command lines of all renderers have in common. Nothing here depends on the back end.
#pragma once

#include <dvrprof/options.hpp>
#include <optional>
#include <string>

#include "common/view.hpp"
#include "datasets/input.hpp"

namespace CLI {
class App;
}

namespace examples {

struct FrameCommand {
  std::string field;
  datasets::InputOptions input;
  std::string out = "out";
  bool info = false;
  bool list_buffers = false;
  bool profile = true, measure = false;
  int repeat = 1;
  View view;
  Look look;
  dvrprof::Options options;
};

struct MeshCommand : FrameCommand {
  std::string mesh;  ///< Empty: the generated bracket.
  double detail = 1;
};

struct VolumeCommand : FrameCommand {
  std::string volume;  ///< Empty: the generated shells.
  double step = 1;     ///< The distance between samples, in voxels.
};

// Each adds the input, its options, --out and --info.
void add_mesh_input(CLI::App& app, MeshCommand& command);
void add_volume_input(CLI::App& app, VolumeCommand& command);

datasets::Mesh load_mesh(const MeshCommand& command);
datasets::VoxelGrid load_volume(const VolumeCommand& command);

/// For a label: the file's name, or what was generated.
std::string input_name(const MeshCommand& command);
std::string input_name(const VolumeCommand& command);

/// Adds the options of raw volumes, the picture and the profile to the program's own, and parses
/// them all. `range` says what --range is by default. If there is nothing more to do (help, or a
/// mistake), it says so and returns the exit status.
std::optional<int> parse_frame_command(CLI::App& app, int argc, char** argv, const char* range,
                                       FrameCommand& command);

}  // namespace examples
