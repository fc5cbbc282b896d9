// Builds the OLBVH with Thrust: on the GPU, or with OpenMP for the CPU back end.
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include "olbvh_raymarcher/olbvh.hpp"

namespace examples {
namespace olbvh_build {  // nvcc allows no device lambda in an unnamed namespace's functions

template <class Body>
void for_each_index(std::size_t count, Body body) {
  thrust::for_each_n(thrust::device, thrust::counting_iterator<Index>(0), count, body);
}

/// The sums of value(0) ... value(i - 1), for i up to and including `count`.
template <class Value>
Buffer<std::uint64_t> prefix_sums(std::size_t count, Value value) {
  Buffer<std::uint64_t> result(count + 1);
  std::uint64_t* const sums = result.data();
  for_each_index(count + 1, [=] __device__(Index i) { sums[i] = i < count ? value(i) : 0; });
  thrust::exclusive_scan(thrust::device, sums, sums + count + 1, sums);
  return result;
}

void sort_by_key(const Buffer<Index>& keys, const Buffer<Index>& values) {
  thrust::stable_sort_by_key(thrust::device, keys.data(), keys.data() + keys.size(), values.data());
}

/// Bit b of x, y and z goes to bit 3b + 2, 3b + 1 and 3b.
__host__ __device__ inline Index morton_code(Index x, Index y, Index z) {
  Index code = 0;
  for (int bit = 0; bit < max_depth; ++bit) {
    code |= ((x >> bit & 1) << 2 | (y >> bit & 1) << 1 | (z >> bit & 1)) << (3 * bit);
  }
  return code;
}

/// Every third bit of `code`, from bit 0.
__host__ __device__ inline float morton_coordinate(Index code) {
  Index value = 0;
  for (int bit = 0; bit < max_depth; ++bit) value |= (code >> (3 * bit) & 1) << bit;
  return static_cast<float>(value);
}

/// The cells that a tetrahedron's box spans, both ends included.
struct Span {
  uint3 low, high;
};

struct SpanFinder {
  const float3* vertices;
  const uint4* tetrahedra;
  Grid grid;
  int shift;  ///< From grid units to cells.

  __host__ __device__ Span operator()(Index tetrahedron) const {
    const uint4 t = tetrahedra[tetrahedron];
    const float3 a = grid(vertices[t.x]);
    const float3 b = grid(vertices[t.y]);
    const float3 c = grid(vertices[t.z]);
    const float3 d = grid(vertices[t.w]);
    return {cell(lower(lower(a, b), lower(c, d))), cell(upper(upper(a, b), upper(c, d)))};
  }

  __host__ __device__ uint3 cell(float3 g) const {
    g = lower(g, {grid_size - 1, grid_size - 1, grid_size - 1});
    return {static_cast<Index>(g.x) >> shift, static_cast<Index>(g.y) >> shift,
            static_cast<Index>(g.z) >> shift};
  }
};

/// The vertices of face 4t + i, the one opposite corner i of tetrahedron t, in ascending order.
__host__ __device__ inline uint3 face_vertices(const uint4* tetrahedra, Index face) {
  const uint4 t = tetrahedra[face / 4];
  const Index a = face % 4 == 0 ? t.w : t.x;
  const Index b = face % 4 == 1 ? t.w : t.y;
  const Index c = face % 4 == 2 ? t.w : t.z;
  const Index low = min(a, min(b, c));
  const Index high = max(a, max(b, c));
  return {low, a ^ b ^ c ^ low ^ high, high};
}

/// Marks the tetrahedra that have a face to themselves.
Buffer<std::uint8_t> find_boundary(const Buffer<uint4>& mesh) {
  const std::size_t count = mesh.size() * 4;
  const Buffer<Index> key_buffer(count);
  const Buffer<Index> face_buffer(count);
  const uint4* const tetrahedra = mesh.data();
  Index* const keys = key_buffer.data();
  Index* const faces = face_buffer.data();
  // Three stable sorts, from the least significant vertex, bring equal faces together.
  for (int pass = 0; pass < 3; ++pass) {
    for_each_index(count, [=] __device__(Index i) {
      if (pass == 0) faces[i] = i;
      const uint3 face = face_vertices(tetrahedra, faces[i]);
      keys[i] = pass == 0 ? face.z : pass == 1 ? face.y : face.x;
    });
    sort_by_key(key_buffer, face_buffer);
  }
  Buffer<std::uint8_t> result(mesh.size());
  result.clear();
  std::uint8_t* const boundary = result.data();
  for_each_index(count, [=] __device__(Index i) {
    const uint3 face = face_vertices(tetrahedra, faces[i]);
    const auto is_twin = [&](Index other) {
      if (other >= count) return false;
      const uint3 twin = face_vertices(tetrahedra, faces[other]);
      return twin.x == face.x && twin.y == face.y && twin.z == face.z;
    };
    if (!is_twin(i - 1) && !is_twin(i + 1)) boundary[faces[i] / 4] = 1;
  });
  return result;
}

/// Items sorted by Morton code: the nodes of one level or, below the leaves, the entries of P.
struct Level {
  Buffer<Index> codes;
  Buffer<std::uint8_t> flags;
  Buffer<Index> starts;  ///< Each node's first item in the level below, then that level's size.
};

/// One entry for every cell that each tetrahedron spans. Fills `indices`, which is P.
Level list_cells(SpanFinder span_of, const Buffer<uint4>& mesh, std::uint64_t most_entries,
                 Buffer<Index>& indices) {
  const Buffer<std::uint64_t> offset_buffer =
      prefix_sums(mesh.size(), [=] __device__(Index i) -> std::uint64_t {
        const Span span = span_of(i);
        return std::uint64_t{span.high.x - span.low.x + 1} * (span.high.y - span.low.y + 1) *
               (span.high.z - span.low.z + 1);
      });
  const std::uint64_t total = offset_buffer.at(mesh.size());
  if (total >> 31 != 0 || total > most_entries) {
    throw std::runtime_error("the leaves would list " + std::to_string(total) +
                             " tetrahedra in all; raise --alpha or lower --depth");
  }
  Level entries{Buffer<Index>(total), Buffer<std::uint8_t>(total), {}};
  indices = Buffer<Index>(total);
  const std::uint64_t* const offsets = offset_buffer.data();
  Index* const codes = entries.codes.data();
  Index* const tetrahedra = indices.data();
  for_each_index(mesh.size(), [=] __device__(Index i) {
    const Span span = span_of(i);
    std::uint64_t out = offsets[i];
    for (Index x = span.low.x; x <= span.high.x; ++x) {
      for (Index y = span.low.y; y <= span.high.y; ++y) {
        for (Index z = span.low.z; z <= span.high.z; ++z, ++out) {
          codes[out] = morton_code(x, y, z);
          tetrahedra[out] = i;
        }
      }
    }
  });
  sort_by_key(entries.codes, indices);

  const Buffer<std::uint8_t> boundary_buffer = find_boundary(mesh);
  const std::uint8_t* const boundary = boundary_buffer.data();
  std::uint8_t* const flags = entries.flags.data();
  for_each_index(total, [=] __device__(Index i) { flags[i] = boundary[tetrahedra[i]]; });
  return entries;
}

/// A node for each run of items whose codes agree above the low `shift` bits.
Level group_runs(const Level& below, int shift) {
  const std::size_t count = below.codes.size();
  const Index* const item_codes = below.codes.data();
  const std::uint8_t* const item_flags = below.flags.data();
  const Buffer<std::uint64_t> run_buffer =
      prefix_sums(count, [=] __device__(Index i) -> std::uint64_t {
        return i == 0 || item_codes[i] >> shift != item_codes[i - 1] >> shift ? 1 : 0;
      });
  const std::size_t nodes = run_buffer.at(count);
  Level level{Buffer<Index>(nodes), Buffer<std::uint8_t>(nodes), Buffer<Index>(nodes + 1)};
  level.flags.clear();
  const std::uint64_t* const runs_before = run_buffer.data();
  Index* const codes = level.codes.data();
  std::uint8_t* const flags = level.flags.data();
  Index* const starts = level.starts.data();
  for_each_index(count, [=] __device__(Index i) {
    const std::uint64_t node = runs_before[i + 1] - 1;
    if (runs_before[i] == node) {
      codes[node] = item_codes[i] >> shift;
      starts[node] = i;
    }
    if (item_flags[i] != 0) flags[node] = 1;
    if (i + 1 == count) starts[node + 1] = i + 1;
  });
  return level;
}

/// Writes level `depth` into the tree's arrays, where it begins at node `first`.
void lay_out(const Level& level, int depth, Index first, const Olbvh& tree) {
  const auto count = static_cast<Index>(level.codes.size());
  const auto size = static_cast<float>(grid_size >> depth);
  const Index* const codes = level.codes.data();
  const std::uint8_t* const level_flags = level.flags.data();
  const Index* const starts = level.starts.data();
  Box* const boxes = tree.node_boxes.data() + first;
  std::uint8_t* const flags = tree.boundary_flags.data() + first;
  Index* const children = depth < tree.depth ? tree.children_offsets.data() + first : nullptr;
  for_each_index(count, [=] __device__(Index i) {
    const float3 low = size * float3{morton_coordinate(codes[i] >> 2),
                                     morton_coordinate(codes[i] >> 1), morton_coordinate(codes[i])};
    boxes[i] = {low, low + float3{size, size, size}};
    flags[i] = level_flags[i];
    if (children != nullptr) children[i] = first + count + starts[i];
  });
}

}  // namespace olbvh_build

Grid grid_around(const std::vector<float3>& points) {
  Box box{points.at(0), points.at(0)};
  for (const float3 point : points) box = {lower(box.low, point), upper(box.high, point)};
  const float3 pad = 1e-4F * length(box.high - box.low) * float3{1, 1, 1};
  box = {box.low - pad, box.high + pad};
  const float3 size = box.high - box.low;
  return {box, {grid_size / size.x, grid_size / size.y, grid_size / size.z}};
}

int natural_depth(const Buffer<float3>& vertices, const Buffer<uint4>& tetrahedra,
                  const Grid& grid) {
  using namespace olbvh_build;
  // In fixed point, so that the sum does not depend on the order of adding.
  constexpr std::uint64_t one = 1 << 20;
  const SpanFinder span_of{vertices.data(), tetrahedra.data(), grid, 0};
  const Buffer<std::uint64_t> sums =
      prefix_sums(tetrahedra.size(), [=] __device__(Index i) -> std::uint64_t {
        const Span span = span_of(i);
        const Index extent = max(max(span.high.x - span.low.x, span.high.y - span.low.y),
                                 max(span.high.z - span.low.z, 1U));
        return llrint(log2(static_cast<double>(extent)) * one);
      });
  return max_depth - static_cast<int>(sums.at(tetrahedra.size()) / tetrahedra.size() / one);
}

Olbvh build_olbvh(const Buffer<float3>& vertices, const Buffer<uint4>& tetrahedra, const Grid& grid,
                  int depth, std::uint64_t most_entries) {
  using namespace olbvh_build;
  Olbvh tree;
  tree.grid = grid;
  tree.depth = depth;
  const SpanFinder span_of{vertices.data(), tetrahedra.data(), grid, max_depth - depth};
  std::vector<Level> levels(depth + 1);
  levels[depth] =
      group_runs(list_cells(span_of, tetrahedra, most_entries, tree.primitive_indices), 0);
  for (int level = depth - 1; level >= 0; --level) levels[level] = group_runs(levels[level + 1], 3);

  std::vector<Index> firsts = {0};
  for (const Level& level : levels)
    firsts.push_back(firsts.back() + static_cast<Index>(level.codes.size()));
  const Index nodes = firsts.back();
  tree.level_nodes = Buffer<Index>(firsts);
  tree.node_boxes = Buffer<Box>(nodes);
  tree.boundary_flags = Buffer<std::uint8_t>(nodes);
  tree.children_offsets = Buffer<Index>(firsts[depth] + 1);
  check(cudaMemcpy(tree.children_offsets.data() + firsts[depth], &nodes, sizeof nodes,
                   cudaMemcpyHostToDevice));
  for (int level = 0; level <= depth; ++level) lay_out(levels[level], level, firsts[level], tree);
  tree.primitive_offsets = std::move(levels[depth].starts);
  return tree;
}

}  // namespace examples
