// The command line and the outputs of the small examples.
#pragma once

#include <dvrprof/report.hpp>
#include <functional>
#include <string>

namespace examples {

struct FrameArguments {
  int width = 512, height = 512;
  int voxels = 96;  ///< Along each side of the generated volume.
  std::string out = "out";

  /// Writes image.png and report.json, and prints the summary. `rgba` has four bytes a pixel.
  void save(const void* rgba, dvrprof::Report report) const;
};

/// Parses the arguments and calls render. Returns the exit status, after printing any error.
int run_example(int argc, char** argv, const char* description,
                const std::function<void(const FrameArguments&)>& render);

}  // namespace examples
