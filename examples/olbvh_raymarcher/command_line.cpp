#include <CLI/CLI.hpp>

#include "io/arguments.hpp"
#include "olbvh_raymarcher/settings.hpp"

namespace examples {
namespace {

using io::between;

void add_march_options(CLI::App& app, MarchSettings& march) {
  app.option_defaults()->group("Marching");
  auto* const alpha =
      app.add_option("--alpha", march.alpha, "Compression: levels taken off the tree")
          ->check(between(0, 10));
  io::add_optional(app, "--depth", march.depth, "The tree's depth, set directly")
      ->check(between(0, 10))
      ->excludes(alpha);
  app.add_option("--step", march.step, "S: sample distance in mean edge lengths")
      ->check(between(0.01, 100));
  app.add_option("--termination", march.termination,
                 "Transmittance at which a ray ends; 0 for never")
      ->check(between(0, 1));
  app.add_flag_callback(
      "--no-skip", [&] { march.skip_empty_space = false; }, "Sample empty space too");
}

void add_remedy_options(CLI::App& app, Command& command) {
  MarchSettings& march = command.march;
  app.option_defaults()->group("Remedies");
  const auto set_tile = [&](int width, int height) {
    if (width % 8 != 0 || height % 4 != 0 || width * height > 512)
      throw CLI::ValidationError("--tile", "must be made of up to 16 warps of 8x4, as 16x8 is");
    march.tile_width = width;
    march.tile_height = height;
  };
  io::add_size(app, "--tile", 512, "A block's pixels, in warps of 8x4 [a strip of 128]", set_tile);
  app.add_flag("--morton", command.morton_order,
               "Store vertices and tetrahedra along the Morton curve");
  app.add_flag("--pad-vertices", march.pad_vertices, "Store vertices as float4");
  app.add_flag("--inline-rays", march.inline_rays, "Make rays in the kernel, and do not load them");
  app.add_option("--adaptive", march.adaptive,
                 "Take longer steps that absorb up to this fraction of the light")
      ->check(between(0, 1));
}

}  // namespace

std::optional<int> parse_command_line(int argc, char** argv, Command& command) {
  CLI::App app("Ray marches a tetrahedral mesh through an OLBVH, and profiles the frame.");
  app.option_defaults()->always_capture_default()->take_last();
  add_mesh_input(app, command);
  add_march_options(app, command.march);
  add_remedy_options(app, command);
  return parse_frame_command(app, argc, argv, "minimum, 99th percentile", command);
}

}  // namespace examples
