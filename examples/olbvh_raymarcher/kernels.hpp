// What the host needs to know of the kernels.
#pragma once

#include "common/camera.hpp"
#include "olbvh_raymarcher/olbvh.hpp"

namespace examples {

/// The mesh and its Olbvh, as a kernel sees them.
struct Volume {
  const float3* vertices;
  const float4* padded_vertices;  ///< Takes the place of `vertices` in the kernels that pad.
  const uint4* tetrahedra;
  const float* scalars;  ///< 0 and 1 are the ends of the transfer function.
  const Index* level_nodes;
  const Index* children_offsets;
  const Index* primitive_offsets;
  const Index* primitive_indices;
  const Box* node_boxes;
  const std::uint8_t* boundary_flags;
  Grid grid;
  int depth;
};

struct MarchJob {
  Volume volume;
  const float4* transfer_function;
  int transfer_entries;  ///< At least 2.
  float step_factor;     ///< S.
  float step;            ///< S times the mean edge length.
  float termination;     ///< A ray ends when its transmittance falls below this.
  bool skip_empty_space;
  float adaptive;               ///< See MarchSettings.
  int tile_width, tile_height;  ///< Likewise.
  Camera camera;
  Ray* rays;          ///< Null if the march makes its own, and then `intervals` is too.
  float2* intervals;  ///< Where each ray is within the root box.
  float4* image;      ///< Premultiplied colour, and opacity.
  Index* samples;     ///< How many points each ray looked up.
};

/// It takes a grid and blocks of one dimension.
using MarchKernel = void (*)(MarchJob);

/// Takes a thread for each pixel.
MarchKernel ray_kernel();
MarchKernel hooked_march_kernel(bool padded_vertices = false);
/// The same source, compiled with DVRPROF_DISABLE.
MarchKernel bare_march_kernel(bool padded_vertices = false);

}  // namespace examples
