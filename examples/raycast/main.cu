// raycast: renders one frame of a regular volume and profiles it.
#include <cstdio>
#include <dvrprof/launch.hpp>
#include <filesystem>

#include "common/buffer.hpp"
#include "common/run_frames.hpp"
#include "raycast/cast.cuh"
#include "raycast/settings.hpp"

namespace examples {
namespace {

/// Air and noise are clear, soft matter is faint, and what is dense ends a ray in a few voxels.
std::vector<TransferStop> default_stops() {
  return {{0, {0.10, 0.30, 0.60, 0}},       {0.08, {0.10, 0.30, 0.60, 0}},
          {0.16, {0.15, 0.60, 0.45, 0.06}}, {0.32, {0.25, 0.55, 0.90, 0.12}},
          {0.55, {1.00, 0.70, 0.25, 0.35}}, {1, {1.00, 0.95, 0.85, 0.70}}};
}

/// Maps the ends of the transfer function to 0 and 1.
void normalise(std::vector<float>& values, const Look& look) {
  ValueRange range;
  for (const float value : values) range.add(value);
  if (std::isnan(range.least)) throw std::runtime_error("the volume has no finite value");
  if (range.least == range.most) range.least -= std::abs(range.least) + 1;
  const auto [low, high] = look.range.value_or(std::array<double, 2>{range.least, range.most});
  if (low == high) throw std::runtime_error("the two ends of --range must differ");
  for (float& value : values) value = static_cast<float>((value - low) / (high - low));
}

/// All but the buffers. The reference length is the mean spacing.
CastJob plan_cast(const VoxelGrid& volume, const CastCommand& command) {
  const double reference = volume.spacing[0] / 3 + volume.spacing[1] / 3 + volume.spacing[2] / 3;
  const auto side = [&](int axis) {
    return static_cast<float>(std::max(volume.spacing[axis] / reference, 1e-6));
  };
  const auto count = [&](int axis) { return static_cast<float>(volume.dims[axis]); };
  const float3 half = 0.5F * float3{side(0) * count(0), side(1) * count(1), side(2) * count(2)};
  if (2 * length(half) / command.step > 1e6)
    throw std::runtime_error("a ray could take over a million steps; raise --step");
  std::vector<float3> corners;
  for (int i = 0; i < 8; ++i) {
    const auto sign = [&](int bit) { return (i & bit) != 0 ? 1.0F : -1.0F; };
    corners.push_back(half * float3{sign(1), sign(2), sign(4)});
  }
  CastJob job{};
  job.dims = {static_cast<int>(volume.dims[0]), static_cast<int>(volume.dims[1]),
              static_cast<int>(volume.dims[2])};
  job.voxels_per_length = {1 / side(0), 1 / side(1), 1 / side(2)};
  job.box = {-1.0F * half, half};
  job.step = static_cast<float>(command.step);
  job.termination = static_cast<float>(command.termination);
  job.camera = frame_points(corners, command.view);
  return job;
}

void run_caster(const CastCommand& command) {
  VoxelGrid volume = command.volume.empty()
                         ? make_shells()
                         : read_volume(command.volume, command.field, command.input);
  if (command.volume.empty()) find_field({volume.name}, command.field);
  if (command.info) {
    std::puts(describe_as_json(volume).c_str());
    return;
  }
  warn_of_gaps(volume.values, "voxel");
  normalise(volume.values, command.look);
  CastJob job = plan_cast(volume, command);
  prepare_to_render(command, "raycast");

  const Look& look = command.look;
  const View& view = command.view;
  const Buffer<float> voxels(volume.values);
  const Buffer<float4> transfer(
      sample_stops(look.stops.empty() ? default_stops() : look.stops, look.opacity));
  const Buffer<float4> image(static_cast<std::size_t>(view.width) * view.height);
  job.voxels = voxels.data();
  job.transfer_function = transfer.data();
  job.transfer_entries = static_cast<int>(transfer.size());
  job.image = image.data();

  const auto render = [&](bool /*hooked*/) {
    const dim3 block(8, 16);  // so that a warp draws 8 x 4 pixels
    dvrprof::launch(
        cast_rays,
        dim3((view.width + block.x - 1) / block.x, (view.height + block.y - 1) / block.y), block,
        job);
    check(cudaDeviceSynchronize());
  };
  const std::string name = std::filesystem::path(command.volume).filename();
  run_frames(command, {{{"volume", voxels.data(), voxels.bytes()},
                        {"transfer function", transfer.data(), transfer.bytes()},
                        {"image", image.data(), image.bytes()}},
                       {{"volume", name.empty() ? "generated shells" : name},
                        {"schedule", command.schedule},
                        {"step", label_of(command.step)}},
                       render,
                       [&] { return image.to_host(); }});
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) try {
  examples::CastCommand command;
  if (const auto status = examples::parse_command_line(argc, argv, command)) return *status;
  examples::run_caster(command);
  return 0;
} catch (const std::exception& error) {
  return examples::refuse("raycast", error);
}
