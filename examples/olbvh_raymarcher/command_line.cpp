#include <CLI/CLI.hpp>

#include "olbvh_raymarcher/settings.hpp"
#include "support/arguments.hpp"

namespace examples {
namespace {

using support::between;

void add_march_options(CLI::App& app, MarchSettings& march) {
  app.option_defaults()->group("Marching");
  auto* const alpha =
      app.add_option("--alpha", march.alpha, "Compression: levels taken off the tree")
          ->check(between(0, 10));
  support::add_optional(app, "--depth", march.depth, "The tree's depth, set directly")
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
  app.add_option_function<std::string>(
         "--tile",
         [&](const std::string& text) {
           const auto size = support::parse_size("--tile", text, 512);
           if (size[0] % 8 != 0 || size[1] % 4 != 0 || size[0] * size[1] > 512) {
             throw CLI::ValidationError("--tile",
                                        "must be made of up to 16 warps of 8x4, as 16x8 is");
           }
           march.tile_width = static_cast<int>(size[0]);
           march.tile_height = static_cast<int>(size[1]);
         },
         "A block's pixels, in warps of 8x4 [a strip of 128]")
      ->type_name("WxH");
  app.add_flag("--morton", command.morton_order,
               "Store vertices and tetrahedra along the Morton curve");
  app.add_flag("--pad-vertices", march.pad_vertices, "Store vertices as float4");
  app.add_flag("--inline-rays", march.inline_rays, "Make rays in the kernel, and do not load them");
  app.add_option("--adaptive", march.adaptive,
                 "Take longer steps that absorb up to this share of the light")
      ->check(between(0, 1));
}

void add_picture_options(CLI::App& app, View& view, Look& look) {
  using Pair = std::array<double, 2>;
  app.option_defaults()->group("Picture");
  app.add_option_function<std::string>(
         "--size",
         [&](const std::string& text) {
           const auto size = support::parse_size("--size", text, 8192);
           view.width = static_cast<int>(size[0]);
           view.height = static_cast<int>(size[1]);
         },
         "The frame")
      ->type_name("WxH")
      ->default_str("512x512");
  app.add_option("--azimuth", view.azimuth, "Degrees from +x toward +y")->check(between(-360, 360));
  app.add_option("--elevation", view.elevation, "Degrees above the xy plane")
      ->check(between(-90, 90));
  app.add_option("--fov", view.field_of_view,
                 "Vertical field of view in degrees; 0 is orthographic")
      ->check(between(0, 0) | between(1, 120));
  app.add_option("--zoom", view.zoom, "1 frames the part")->check(between(0.01, 1000));
  app.add_option_function<Pair>(
         "--pan", [&](const Pair& pan) { view.pan = pan; }, "Move right and up, in picture heights")
      ->check(between(-100, 100));
  app.add_option_function<Pair>(
         "--range", [&](const Pair& range) { look.range = range; },
         "Field values at the ends of the transfer function [minimum, 99th percentile]")
      ->check(between(-1e300, 1e300).description(""));
  app.add_option("--opacity", look.opacity, "Scales the extinction")->check(between(0, 1000));
}

void add_profile_options(CLI::App& app, Command& command) {
  dvrprof::Options& options = command.options;
  app.option_defaults()->group("Profiling");
  app.add_flag_callback(
      "--no-profile", [&] { command.profile = false; },
      "Render the bare frame, compiled without hooks");
  app.add_option("--gpu", options.gpu, "A preset or a JSON file [the GPU in use, or h100]");
  app.add_option("--seed", options.seed, "Seed of the blocks' drift");
  app.add_option_function<std::string>(
         "--region",
         [&](const std::string& text) { options.region = support::parse_region("--region", text); },
         "Record only the warps that draw these pixels")
      ->type_name("WxH+X+Y");
  app.add_option("--block-share", options.block_share, "Record only this share of the blocks")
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
      ->check(between(1, 1000));
}

}  // namespace

std::optional<int> parse_command_line(int argc, char** argv, Command& command) {
  CLI::App app("Ray marches a tetrahedral mesh through an OLBVH, and profiles the frame.");
  app.option_defaults()->always_capture_default()->take_last();
  auto* const mesh =
      app.add_option("mesh", command.mesh, "A .vtu or legacy .vtk file [a generated bracket]")
          ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  app.add_option("--field", command.field, "The field to render [the first]");
  app.add_option("--detail", command.detail, "Resolution of the generated bracket")
      ->check(between(0.2, 4))
      ->excludes(mesh);
  app.add_option("--out", command.out, "The folder for report.json and image.png");
  app.add_flag("--info", command.info, "Describe the mesh as JSON, and stop");
  add_march_options(app, command.march);
  add_remedy_options(app, command);
  add_picture_options(app, command.view, command.look);
  add_profile_options(app, command);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return std::nullopt;
}

}  // namespace examples
