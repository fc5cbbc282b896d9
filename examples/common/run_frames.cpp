#include "common/run_frames.hpp"

#include <unistd.h>

#include <dvrprof/frame.hpp>
#include <filesystem>

#include "io/png.hpp"
#include "io/progress.hpp"
#include "io/text.hpp"

namespace examples {
namespace {

dvrprof::Report profile_frame(const FrameCommand& command, const FrameSource& source) {
  dvrprof::Options options = command.options;
  options.progress = io::ProgressBar();
  options.labels = source.labels;
  for (const NamedBuffer& buffer : source.buffers)
    dvrprof::tag(buffer.name, buffer.pointer, buffer.bytes);
  if (command.measure)
    return dvrprof::profile(
        command.view.width, command.view.height, [&] { source.render(true); }, options);
  Stopwatch watch;
  dvrprof::begin_frame(command.view.width, command.view.height, options);
  watch.lap("begin_frame");
  source.render(true);
  watch.lap("recorded frame");
  dvrprof::Report report = dvrprof::report();
  watch.lap("report");
  return report;
}

io::Picture over_background(const std::vector<float4>& image, const View& view) {
  io::Picture picture{view.width, view.height, {}};
  for (const float4 pixel : image) {
    const float3 colour =
        float3{pixel.x, pixel.y, pixel.z} + (1 - pixel.w) * float3{0.04F, 0.045F, 0.06F};
    picture.pixels.push_back(io::to_rgb(colour.x, colour.y, colour.z));
  }
  return picture;
}

void require_device(const std::string& program) {
  if (const cudaError_t status = cudaFree(nullptr); status != cudaSuccess) {
    throw std::runtime_error(std::string("no usable CUDA GPU (") + cudaGetErrorString(status) +
                             "); " + program + "_cpu does the same without one");
  }
}

void make_output_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error && ::access(path.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error)
    throw std::runtime_error("cannot write to \"" + path + "\": " + error.message() +
                             "; choose another --out");
}

}  // namespace

void Stopwatch::lap(const char* stage) {
  const auto now = std::chrono::steady_clock::now();
  std::printf("time: %-14s %10.2f ms\n", stage,
              std::chrono::duration<double, std::milli>(now - start_).count());
  std::fflush(stdout);
  start_ = std::chrono::steady_clock::now();
}

void prepare_to_render(const FrameCommand& command, const std::string& program) {
  require_device(program);
  make_output_folder(command.out);
}

std::optional<VoxelScene> prepare_volume(const VolumeCommand& command, const std::string& program) {
  datasets::VoxelGrid volume = load_volume(command);
  if (command.info) {
    std::puts(describe_as_json(volume).c_str());
    return std::nullopt;
  }
  warn_of_gaps(volume.values, "voxel");
  require_device(program);
  VoxelScene scene(std::move(volume), command.look, command.step);
  make_output_folder(command.out);
  return scene;
}

Camera frame_volume(const VolumeCommand& command, const VoxelScene& scene) {
  View view = command.view;
  if (command.volume.empty()) view.zoom *= 1.6;  // the shells leave their box's corners empty
  return frame_points(scene.corners(), view);
}

void run_frames(const FrameCommand& command, FrameRenderer& renderer,
                const std::map<std::string, std::string>& labels) {
  RunStats stats;
  run_frames(command,
             {renderer.buffers(), labels, [&](bool /*hooked*/) { stats = renderer.render(); },
              [&] { return renderer.image(); }, [&] { return stats.text(); }});
}

void run_frames(const FrameCommand& command, const FrameSource& source) {
  for (const NamedBuffer& buffer : source.buffers) {
    if (command.list_buffers)
      std::printf("buffer: %s=%p:%zu\n", buffer.name, buffer.pointer, buffer.bytes);
  }
  Stopwatch watch;
  dvrprof::Report report;
  for (int i = 0; i < command.repeat; ++i) {
    if (command.profile) {
      report = {};  // first, so that two frames' maps are never held at once
      report = profile_frame(command, source);
    } else {
      source.render(false);
      watch.lap("bare frame");
    }
  }
  if (source.outcome) std::puts(source.outcome().c_str());
  const std::filesystem::path out = command.out;
  const io::Picture picture = over_background(source.image(), command.view);
  io::write_png(picture, out / "image.png");
  std::printf("wrote %s\n", (out / "image.png").c_str());
  if (command.profile) {
    report.set_image(picture.pixels.data(), 3);
    std::printf("\n%s\n", report.summary().c_str());
    report.write_json(out / "report.json");
    if (!report.is_placeholder) std::printf("wrote %s\n", (out / "report.json").c_str());
  }
}

int refuse(const char* program, const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", program, io::printable(error.what()).c_str());
  return 2;
}

}  // namespace examples
