// olbvh_raymarcher: renders one frame and profiles it.
#include <chrono>
#include <cstdio>
#include <dvrprof/dvrprof.hpp>
#include <filesystem>
#include <sstream>

#include "common/mesh_order.hpp"
#include "olbvh_raymarcher/renderer.hpp"
#include "support/png.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"

namespace examples {
namespace {

/// Prints how long each stage took, as lines that scripts/gpu-check reads.
class Stopwatch {
 public:
  void lap(const char* stage) {
    const auto now = std::chrono::steady_clock::now();
    std::printf("time: %-14s %10.2f ms\n", stage,
                std::chrono::duration<double, std::milli>(now - start_).count());
    std::fflush(stdout);
    start_ = std::chrono::steady_clock::now();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

dvrprof::Report profile_frame(const Renderer& renderer, const View& view,
                              const dvrprof::Options& options) {
  for (const Renderer::NamedBuffer& buffer : renderer.buffers())
    dvrprof::tag(buffer.name, buffer.pointer, buffer.bytes);
  Stopwatch watch;
  dvrprof::begin_frame(view.width, view.height, options);
  watch.lap("begin_frame");
  renderer.render(true);
  watch.lap("recorded frame");
  dvrprof::Report report = dvrprof::report();
  watch.lap("report");
  return report;
}

dvrprof::Options labelled_options(const Command& command, const Field& field, const Olbvh& tree) {
  dvrprof::Options options = command.options;
  options.progress = support::ProgressBar();
  const MarchSettings& march = command.march;
  const auto text = [](double number) { return (std::ostringstream() << number).str(); };
  options.labels = {
      {"mesh", command.mesh.empty() ? "generated bracket"
                                    : std::filesystem::path(command.mesh).filename().string()},
      {"field", field.name},
      {"depth", std::to_string(tree.depth)},
      {"step", text(march.step)}};
  if (!command.march.depth) options.labels["alpha"] = std::to_string(command.march.alpha);
  if (march.tile_width != 0)
    options.labels["tile"] = text(march.tile_width) + 'x' + text(march.tile_height);
  if (command.morton_order) options.labels["order"] = "morton";
  if (march.pad_vertices) options.labels["vertices"] = "padded";
  if (march.inline_rays) options.labels["rays"] = "inline";
  if (march.adaptive != 0) options.labels["adaptive"] = text(march.adaptive);
  return options;
}

support::Picture over_background(const std::vector<float4>& image, const View& view) {
  support::Picture picture{view.width, view.height, {}};
  for (const float4 pixel : image) {
    const float3 colour =
        float3{pixel.x, pixel.y, pixel.z} + (1 - pixel.w) * float3{0.04F, 0.045F, 0.06F};
    picture.pixels.push_back(support::to_rgb(colour.x, colour.y, colour.z));
  }
  return picture;
}

void require_device() {
#ifdef __CUDACC__
  const cudaError_t status = cudaFree(nullptr);
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("no usable CUDA GPU (") + cudaGetErrorString(status) +
                           "); olbvh_raymarcher_cpu does the same without one");
#endif
}

/// Before the frame, so that a bad path costs no waiting.
std::filesystem::path make_output_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error && ::access(path.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error)
    throw std::runtime_error("cannot write to \"" + path + "\": " + error.message() +
                             "; choose another --out");
  return path;
}

void run(const Command& command) {
  Mesh mesh = command.mesh.empty() ? make_bracket(command.detail) : read_mesh(command.mesh);
  if (command.info) {
    std::puts(describe_as_json(mesh).c_str());
    return;
  }
  Field field = point_field(mesh, command.field);
  if (command.morton_order) sort_along_morton_curve(mesh, field);
  const Scene scene = make_scene(mesh, field, command.look);
  require_device();
  const std::filesystem::path out = make_output_folder(command.out);

  Stopwatch watch;
  const Renderer renderer(scene, command.march, frame_points(scene.vertices, command.view));
  std::printf("%zu tetrahedra; OLBVH of depth %d, %zu nodes, %zu entries in P\n",
              mesh.tetrahedra.size(), renderer.tree().depth, renderer.tree().node_boxes.size(),
              renderer.tree().primitive_indices.size());
  for (const Renderer::NamedBuffer& buffer : renderer.buffers()) {
    if (command.list_buffers)
      std::printf("buffer: %s=%p:%zu\n", buffer.name, buffer.pointer, buffer.bytes);
  }
  watch.lap("build");

  dvrprof::Report report;
  for (int i = 0; i < command.repeat; ++i) {
    if (command.profile) {
      report = {};  // first, so that two frames' maps are never held at once
      report =
          profile_frame(renderer, command.view, labelled_options(command, field, renderer.tree()));
    } else {
      renderer.render(false);
      watch.lap("bare frame");
    }
  }
  const support::Picture picture = over_background(renderer.image(), command.view);
  if (command.profile) {
    report.set_image(picture.pixels.data(), 3);
    std::printf("\n%s\n", report.summary().c_str());
    report.write_json(out / "report.json");
    std::printf("wrote %s\n", (out / "report.json").c_str());
  }
  support::write_png(picture, out / "image.png");
  std::printf("wrote %s\n", (out / "image.png").c_str());
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) try {
  examples::Command command;
  if (const auto status = examples::parse_command_line(argc, argv, command)) return *status;
  examples::run(command);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "olbvh_raymarcher: %s\n", support::printable(error.what()).c_str());
  return 2;
}
