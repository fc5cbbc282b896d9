#include "common/frame_arguments.hpp"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>

#include "io/arguments.hpp"
#include "io/png.hpp"
#include "io/standard_output.hpp"

namespace examples {

void FrameArguments::save(const void* rgba, dvrprof::Report report) const {
  io::Picture picture{width, height, {}};
  const auto* bytes = static_cast<const std::uint8_t*>(rgba);
  for (int i = 0; i < width * height; ++i, bytes += 4)
    picture.pixels.push_back({bytes[0], bytes[1], bytes[2]});
  io::write_png(picture, out + "/image.png");
  report.set_image(rgba, 4);
  report.write_json(out + "/report.json");
  std::fputs(report.summary().c_str(), stdout);
}

int run_example(int argc, char** argv, const char* description,
                const std::function<void(const FrameArguments&)>& render) try {
  FrameArguments arguments;
  CLI::App app(description);
  io::add_size(app, "--size", 8192, "The frame [512x512]", [&](int width, int height) {
    arguments.width = width;
    arguments.height = height;
  });
  app.add_option("--voxels", arguments.voxels, "Along each side of the volume [96]")
      ->check(CLI::Range(2, 512));
  app.add_option("--out", arguments.out, "The folder for image.png and report.json [out]");
  if (const auto status = io::parse_arguments(app, argc, argv)) return *status;
  std::filesystem::create_directories(arguments.out);
  render(arguments);
  return io::finish_output(argv[0], 0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}

}  // namespace examples
