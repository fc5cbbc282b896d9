// An octree linear bounding volume hierarchy (OLBVH) over a tetrahedral mesh, after Ströter,
// Mueller-Roemer, Stork and Fellner (2020). docs/examples.md says what is reconstructed.
#pragma once

#include <cstdint>

#include "common/buffer.hpp"
#include "common/vec3.hpp"

namespace examples {

using Index = std::uint32_t;

constexpr int max_depth = 10;
constexpr int grid_size = 1 << max_depth;

/// Maps space to the grid on which the octree lies. Building and searching must use this very
/// expression, or a point could round into a cell that does not list its tetrahedron.
struct Grid {
  Box box;
  float3 scale;

  __host__ __device__ float3 operator()(float3 point) const { return (point - box.low) * scale; }
};

/// The grid over the points' box, padded by 1e-4 of its diagonal.
Grid grid_around(const std::vector<float3>& points);

/// Nodes are stored level by level from the root, and along the Morton curve within a level.
struct Olbvh {
  Grid grid{};
  int depth = 0;                    ///< The level of the leaves.
  Buffer<Index> level_nodes;        ///< NO: level l has the nodes NO[l] to NO[l + 1] - 1.
  Buffer<Index> children_offsets;   ///< CO: node n has the children CO[n] to CO[n + 1] - 1.
  Buffer<Index> primitive_offsets;  ///< PO: leaf m lists P[PO[m]] to P[PO[m + 1] - 1].
  Buffer<Index> primitive_indices;  ///< P: each tetrahedron, once for each cell that its box spans.
  Buffer<Box> node_boxes;           ///< Each node's cell, in grid units.
  Buffer<std::uint8_t> boundary_flags;  ///< Whether a node holds a tetrahedron with an outer face.
};

/// The depth at which a leaf is about as large as a typical tetrahedron.
int natural_depth(const Buffer<float3>& vertices, const Buffer<uint4>& tetrahedra,
                  const Grid& grid);

/// Builds in parallel. Throws if P would have more than `most_entries`, or 2^31 or more.
Olbvh build_olbvh(const Buffer<float3>& vertices, const Buffer<uint4>& tetrahedra, const Grid& grid,
                  int depth, std::uint64_t most_entries = 1U << 31);

}  // namespace examples
