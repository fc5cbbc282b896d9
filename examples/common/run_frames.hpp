// What every renderer does once it is set up: profile a frame, and write the report and the image.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/buffer.hpp"
#include "common/camera.hpp"
#include "common/frame_command.hpp"
#include "common/frame_renderer.hpp"
#include "common/voxel_scene.hpp"
#include "datasets/formats/numbers.hpp"

namespace examples {

/// Prints how long each stage took, as lines that scripts/gpu-check reads.
class Stopwatch {
 public:
  void lap(const char* stage);

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct FrameSource {
  std::vector<NamedBuffer> buffers;
  std::map<std::string, std::string> labels;
  std::function<void(bool hooked)> render;     ///< Waits for the frame.
  std::function<std::vector<float4>()> image;  ///< Premultiplied colour, and opacity.
  /// A line on how the latest frame was run.
  std::function<std::string()> outcome{};
};

/// Checks that there is a device and makes the output folder, so that neither fails after a wait.
void prepare_to_render(const FrameCommand& command, const std::string& program);

/// Reads the volume, and prepares to render it. With --info it describes it, and returns nothing.
std::optional<VoxelScene> prepare_volume(const VolumeCommand& command, const std::string& program);

Camera frame_volume(const VolumeCommand& command, const VoxelScene& scene);

void run_frames(const FrameCommand& command, const FrameSource& source);
void run_frames(const FrameCommand& command, FrameRenderer& renderer,
                const std::map<std::string, std::string>& labels);

/// Prints the error as the program's, and returns the exit status for bad input.
int refuse(const char* program, const std::exception& error);

/// Says so on standard error if some values are NaN or infinite. `unit` is what each belongs to.
template <class T>
void warn_of_gaps(const std::vector<T>& values, const char* unit) {
  const auto is_gap = [](T value) { return !std::isfinite(value); };
  const auto first = std::find_if(values.begin(), values.end(), is_gap);
  if (first == values.end()) return;
  std::fprintf(stderr,
               "warning: the field is not finite at %td of its %ss, first at %s %td; there it "
               "takes an end of the transfer function\n",
               std::count_if(first, values.end(), is_gap), unit, unit, first - values.begin());
}

}  // namespace examples
