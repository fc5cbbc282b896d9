// Where particles fall: in a tetrahedron, and in the image.
#pragma once

#include <dvrprof/detail/config.hpp>

#include "common/camera.hpp"

namespace examples {

/// Random numbers that depend on nothing but their key, and so not on the schedule.
struct RandomKey {
  unsigned long long bits;

  __host__ __device__ RandomKey then(unsigned long long index) const {
    return {dvrprof::detail::mix(bits + 0x9e3779b97f4a7c15ULL * (index + 1))};
  }
  /// The key's three numbers, which lie strictly between 0 and 1.
  __host__ __device__ float uniform(int which) const {
    return (static_cast<float>(bits >> 21 * which & 0x1fffff) + 0.5F) / 0x200000;
  }
};

/// Barycentric coordinates that are uniform in a tetrahedron: the gaps between sorted numbers.
__host__ __device__ inline float4 uniform_weights(RandomKey key) {
  const float a = key.uniform(0), b = key.uniform(1), c = key.uniform(2);
  const float low = fminf(fminf(a, b), c), high = fmaxf(fmaxf(a, b), c);
  const float middle = fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
  return {low, middle - low, high - middle, 1 - high};
}

/// A camera, for points in its own space: right, down and away from the eye, in sub-pixels of the
/// plane through the part.
struct Projection {
  float3 eye;
  float3 axes[3];
  float focus;  ///< The depth of that plane.
  bool orthographic;
  int width, height;  ///< In sub-pixels.

  static Projection of(const Camera& camera, int subpixels) {
    const float scale = static_cast<float>(subpixels) / length(camera.right);
    const auto axis = [&](float3 along) { return (scale / length(along)) * along; };
    return {camera.centre + camera.back,
            {axis(camera.right), axis(camera.down), axis(-1.0F * camera.back)},
            scale * length(camera.back),
            camera.orthographic,
            camera.width * subpixels,
            camera.height * subpixels};
  }

  __host__ __device__ float3 to_view(float3 point) const {
    return {dot(point - eye, axes[0]), dot(point - eye, axes[1]), dot(point - eye, axes[2])};
  }

  /// Nothing is drawn that is nearer.
  __host__ __device__ float nearest() const { return orthographic ? 0 : focus / 64; }

  /// How large a sub-pixel is at a depth.
  __host__ __device__ float side_at(float depth) const {
    return orthographic ? 1 : fmaxf(depth, nearest()) / focus;
  }

  /// Of the angle between the view's axis and the ray to a point.
  __host__ __device__ float cosine_at(float3 point) const {
    return orthographic ? 1 : fmaxf(point.z / length(point), 0.05F);
  }

  /// The area, across its ray, that a particle hides.
  __host__ __device__ float footprint(float3 point) const {
    return side_at(point.z) * side_at(point.z) * cosine_at(point);
  }

  __host__ __device__ float2 to_image(float3 point) const {
    return {point.x / side_at(point.z) + static_cast<float>(width) / 2,
            point.y / side_at(point.z) + static_cast<float>(height) / 2};
  }
};

}  // namespace examples
