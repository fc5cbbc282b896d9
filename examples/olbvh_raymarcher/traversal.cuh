// Searching the OLBVH. The functions are static because they are compiled with and without hooks.
//
// Each loop's body opens with a scope, which tells the CPU back end where lanes meet again. Loops
// end by their conditions and are not unrolled, so that a GPU groups the lanes in the same way.
#pragma once

#include <dvrprof/hooks.hpp>

#include "olbvh_raymarcher/kernels.hpp"

namespace examples {

constexpr Index no_node = 0xffffffff;

static __device__ inline bool contains(Box box, float3 g) {
  // No short circuit, so that the compiler has no branches to sink the loads into.
  const auto within = [](float low, float at, float high) {
    return int{at >= low} & int{at < high};
  };
  return (within(box.low.x, g.x, box.high.x) & within(box.low.y, g.y, box.high.y) &
          within(box.low.z, g.z, box.high.z)) != 0;
}

/// The leaf whose cell holds the point, or no_node. Siblings do not overlap, so it needs no stack.
/// Rays are clipped to the root, so that is not tested.
static __device__ inline Index find_leaf(const Volume& volume, float3 point, Index first_leaf) {
  const float3 g = volume.grid(point);
  Index node = 0;
#pragma unroll 1
  while (node < first_leaf) {
    DVRPROF_SCOPE("descend");
    Index child = DVRPROF_LOAD(volume.children_offsets[node]);
    const Index end = DVRPROF_LOAD(volume.children_offsets[node + 1]);
    node = no_node;
#pragma unroll 1
    for (; child < end && node == no_node; ++child) {
      DVRPROF_SCOPE("test child");
      if (contains(DVRPROF_LOAD(volume.node_boxes[child]), g)) node = child;
    }
  }
  return node;
}

struct Hit {
  bool found;
  uint4 corners;
  float4 weights;  ///< Barycentric.
};

template <bool padded>
static __device__ inline auto vertices_of(const Volume& volume) {
  if constexpr (padded) {
    return volume.padded_vertices;
  } else {
    return volume.vertices;
  }
}

template <class Vertex>
static __device__ inline float3 xyz(Vertex vertex) {
  return {vertex.x, vertex.y, vertex.z};
}

template <bool padded>
static __device__ inline Hit test_tetrahedron(const Volume& volume, Index index, float3 point) {
  const auto* const vertices = vertices_of<padded>(volume);
  const uint4 corners = DVRPROF_LOAD(volume.tetrahedra[index]);
  const float3 a = xyz(DVRPROF_LOAD(vertices[corners.x])) - point;
  const float3 b = xyz(DVRPROF_LOAD(vertices[corners.y])) - point;
  const float3 c = xyz(DVRPROF_LOAD(vertices[corners.z])) - point;
  const float3 d = xyz(DVRPROF_LOAD(vertices[corners.w])) - point;
  const float3 ab = cross(a, b);
  const float3 cd = cross(c, d);
  const float4 w = {dot(b, cd), -dot(a, cd), dot(d, ab), -dot(c, ab)};
  // Dividing by the sum removes orientation and scale. A flat cell gives infinities or NaN, and
  // each comparison is written so that NaN fails it.
  const float scale = 1 / (w.x + w.y + w.z + w.w);
  const float4 weights = {w.x * scale, w.y * scale, w.z * scale, w.w * scale};
  constexpr float least = -1e-5F;
  const bool inside =
      weights.x >= least && weights.y >= least && weights.z >= least && weights.w >= least;
  return {inside && fabsf(scale) < INFINITY, corners, weights};
}

/// The first tetrahedron of a leaf that holds the point. `leaf` counts from the first leaf.
template <bool padded = false>
static __device__ inline Hit find_tetrahedron(const Volume& volume, Index leaf, float3 point) {
  Hit hit{};
  Index i = DVRPROF_LOAD(volume.primitive_offsets[leaf]);
  const Index end = DVRPROF_LOAD(volume.primitive_offsets[leaf + 1]);
#pragma unroll 1
  for (; i < end && !hit.found; ++i) {
    DVRPROF_SCOPE("test tetrahedron");
    hit = test_tetrahedron<padded>(volume, DVRPROF_LOAD(volume.primitive_indices[i]), point);
  }
  return hit;
}

static __device__ inline float interpolate(const Volume& volume, const Hit& hit) {
  const float a = DVRPROF_LOAD(volume.scalars[hit.corners.x]);
  const float b = DVRPROF_LOAD(volume.scalars[hit.corners.y]);
  const float c = DVRPROF_LOAD(volume.scalars[hit.corners.z]);
  const float d = DVRPROF_LOAD(volume.scalars[hit.corners.w]);
  return hit.weights.x * a + hit.weights.y * b + hit.weights.z * c + hit.weights.w * d;
}

/// The least t in `span` at which the ray is in a flagged leaf, or infinity. From outside, the ray
/// can enter the mesh nowhere else.
static __device__ inline float next_boundary(const Volume& volume, const Ray& ray, float2 span,
                                             Index first_leaf) {
  // In grid units, but not normalised again, so that t keeps its meaning.
  const Ray scaled{volume.grid(ray.origin), ray.direction * volume.grid.scale};
  // Covers the rounding by which a sample can land in a cell that the ray only grazes.
  const float3 pad = (1e-6F * (length(ray.origin) + span.y)) * volume.grid.scale;
  float nearest = INFINITY;
  Index stack[7 * max_depth + 1];
  int size = 0;
  stack[size++] = 0;
#pragma unroll 1
  while (size != 0) {
    DVRPROF_SCOPE("skip");
    const Index node = stack[--size];
    if (DVRPROF_LOAD(volume.boundary_flags[node]) == 0) continue;
    const Box box = DVRPROF_LOAD(volume.node_boxes[node]);
    const float2 inside = clip(scaled, {box.low - pad, box.high + pad}, span);
    if (inside.x > inside.y || inside.x >= nearest) continue;
    if (node >= first_leaf) {
      nearest = inside.x;
    } else {
      const Index first = DVRPROF_LOAD(volume.children_offsets[node]);
      const Index end = DVRPROF_LOAD(volume.children_offsets[node + 1]);
      for (Index child = first; child < end; ++child) stack[size++] = child;
    }
  }
  return nearest;
}

}  // namespace examples
