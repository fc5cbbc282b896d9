// Owns a mesh on the device, its OLBVH and a frame's buffers.
#pragma once

#include <vector>

#include "common/mesh_scene.hpp"
#include "olbvh_raymarcher/kernels.hpp"
#include "olbvh_raymarcher/settings.hpp"

namespace examples {

class Renderer {
 public:
  Renderer(const Scene& scene, const MarchSettings& settings, const Camera& camera);

  /// Marches all rays, and waits for them.
  void render(bool hooked) const;

  /// Every buffer that the march touches, by the names of the paper.
  std::vector<NamedBuffer> buffers() const;

  const Olbvh& tree() const { return tree_; }
  const Volume& volume() const { return job_.volume; }
  std::vector<float4> image() const { return image_.to_host(); }
  std::vector<Index> samples() const { return samples_.to_host(); }

 private:
  Buffer<float3> vertices_;
  Buffer<float4> padded_vertices_;
  Buffer<uint4> tetrahedra_;
  Buffer<float> scalars_;
  Buffer<float4> transfer_function_;
  Olbvh tree_;
  Buffer<float4> image_;
  Buffer<Index> samples_;
  Buffer<Ray> rays_;
  Buffer<float2> intervals_;
  MarchJob job_;
};

}  // namespace examples
