#include "common/frame_command.hpp"

#include <CLI/CLI.hpp>
#include <filesystem>

#include "common/transfer_file.hpp"
#include "datasets/formats/voxel_data.hpp"
#include "io/arguments.hpp"

namespace examples {
namespace {

using io::between;

void add_raw_options(CLI::App& app, datasets::RawLayout& raw) {
  app.option_defaults()->group("Raw volumes");
  app.add_option_function<std::string>(
         "--dims",
         [&](const std::string& text) {
           raw.dims =
               datasets::at_location("--dims", [&] { return datasets::dimensions_in(text); });
           if (!raw.dims || datasets::spell_dimensions(*raw.dims) != io::lower_case(text))
             throw CLI::ValidationError("--dims", "must be like 256x256x113, not " + text);
         },
         "The voxels along each axis [from the file's name]")
      ->type_name("XxYxZ");
  app.add_option_function<std::string>(
      "--type",
      [&](const std::string& text) {
        datasets::at_location("--type", [&] { return datasets::number_type(text); });
        raw.type = text;
      },
      "Such as int16 or float32 [from the file's name, or uint8]");
  app.add_flag("--big-endian", raw.big_endian, "The high byte comes first");
  app.add_option_function<datasets::Point>(
         "--spacing", [&](const datasets::Point& spacing) { raw.spacing = spacing; },
         "Between voxels, along each axis [1 1 1]")
      ->check(between(1e-30, 1e30).description(""));
}

void add_picture_options(CLI::App& app, View& view, Look& look, const std::string& range_help) {
  using Pair = std::array<double, 2>;
  app.option_defaults()->group("Picture");
  io::add_size(app, "--size", 8192, "The frame", [&](int width, int height) {
    view.width = width;
    view.height = height;
  })->default_str("512x512");
  app.add_option("--azimuth", view.azimuth, "Degrees from +x toward +y")->check(between(-360, 360));
  app.add_option("--elevation", view.elevation, "Degrees above the xy plane")
      ->check(between(-90, 90));
  app.add_option_function<std::string>(
         "--up", [&](const std::string& axis) { view.up = axis[0] - 'x'; },
         "The axis that points up [z]")
      ->check(CLI::IsMember({"x", "y", "z"}));
  app.add_option("--fov", view.field_of_view,
                 "Vertical field of view in degrees; 0 is orthographic")
      ->check(between(0, 0) | between(1, 120));
  app.add_option("--zoom", view.zoom, "1 frames the part")->check(between(0.01, 1000));
  app.add_option_function<Pair>(
         "--pan", [&](const Pair& pan) { view.pan = pan; }, "Move right and up, in picture heights")
      ->check(between(-100, 100));
  app.add_option_function<Pair>(
         "--range", [&](const Pair& range) { look.range = range; },
         "Field values at the ends of the transfer function [" + range_help + ']')
      ->check(between(-1e300, 1e300).description(""));
  app.add_option("--opacity", look.opacity, "Scales the extinction")->check(between(0, 1000));
}

void add_profile_options(CLI::App& app, FrameCommand& command) {
  dvrprof::Options& options = command.options;
  app.option_defaults()->group("Profiling");
  app.add_flag_callback(
      "--no-profile", [&] { command.profile = false; }, "Only render the frame, and time it");
  app.add_flag("--measure", command.measure, "On a GPU, also time the frame and its warps");
  app.add_option("--gpu", options.gpu, "A preset or a JSON file [the GPU in use, or h100]");
  app.add_option("--seed", options.seed, "Seed of the blocks' drift");
  app.add_option_function<std::string>(
         "--region",
         [&](const std::string& text) { options.region = io::parse_region("--region", text); },
         "Record only the warps that draw these pixels")
      ->type_name("WxH+X+Y");
  app.add_option("--block-share", options.block_share, "Record only this fraction of the blocks")
      ->check(between(1e-6, 1));
  app.add_option("--memory", options.memory_bytes,
                 "Host memory for the trace and the maps, such as 512M")
      ->transform(CLI::AsSizeValue(false));
  app.add_option("--trace", options.trace_path, "Save the trace, for dvrprof simulate");
  app.add_flag("--list-buffers", command.list_buffers, "Print the address and size of each buffer");
  app.add_option("--threads", options.threads, "Host threads while profiling; 0 for all cores")
      ->check(between(0, 1024));
  app.add_flag_callback(
      "--cpu-simulator", [&] { options.simulator = dvrprof::Simulator::cpu; },
      "Simulate on the host, also in the CUDA build");
  app.add_option("--repeat", command.repeat, "Render and time the frame this often")
      ->check(between(1, 1000000));
}

}  // namespace

void add_mesh_input(CLI::App& app, MeshCommand& command) {
  auto* const mesh =
      app.add_option("mesh", command.mesh, "A VTK mesh, or a small volume [a generated bracket]")
          ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  app.add_option("--field", command.field, "The field to render [the first]");
  app.add_option("--fields", command.input.fields,
                 "A table with a row for each point, or none [NAMEfield.csv beside the mesh]")
      ->type_name("FILE.csv")
      ->needs(mesh);
  app.add_option("--detail", command.detail, "Resolution of the generated bracket")
      ->check(between(0.2, 4))
      ->excludes(mesh);
  app.add_option("--out", command.out, "The folder for report.json and image.png");
  app.add_flag("--info", command.info, "Describe the mesh as JSON, and stop");
}

void add_volume_input(CLI::App& app, VolumeCommand& command) {
  app.add_option("volume", command.volume, "NRRD, MetaImage, VTK or raw [generated shells]")
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  app.add_option("--field", command.field, "The array of a VTK file to render [the first]");
  app.add_option("--out", command.out, "The folder for report.json and image.png");
  app.add_flag("--info", command.info, "Describe the volume as JSON, and stop");
  app.add_option("--step", command.step, "Sample distance in voxels")->check(between(0.01, 100));
}

datasets::Mesh load_mesh(const MeshCommand& command) {
  return command.mesh.empty() ? datasets::make_bracket(command.detail)
                              : datasets::read_mesh(command.mesh, command.input);
}

datasets::VoxelGrid load_volume(const VolumeCommand& command) {
  if (!command.volume.empty())
    return datasets::read_volume(command.volume, command.field, command.input);
  datasets::VoxelGrid volume = datasets::make_shells();
  datasets::find_field({volume.name}, command.field);
  return volume;
}

std::string input_name(const MeshCommand& command) {
  return command.mesh.empty() ? "generated bracket"
                              : std::filesystem::path(command.mesh).filename().string();
}

std::string input_name(const VolumeCommand& command) {
  return command.volume.empty() ? "generated shells"
                                : std::filesystem::path(command.volume).filename().string();
}

std::optional<int> parse_frame_command(CLI::App& app, int argc, char** argv, const char* range,
                                       FrameCommand& command) {
  add_raw_options(app, command.input.raw);
  add_picture_options(app, command.view, command.look, range);
  std::string transfer_file;
  app.add_option("--transfer", transfer_file, "A table of value, red, green, blue and opacity")
      ->type_name("FILE.csv");
  add_profile_options(app, command);
  if (const auto status = io::parse_arguments(app, argc, argv)) return status;
  if (!transfer_file.empty()) read_transfer_function(transfer_file, command.look);
  return std::nullopt;
}

}  // namespace examples
