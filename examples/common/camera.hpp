#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/vec3.hpp"
#include "common/view.hpp"

namespace examples {

struct Camera {
  float3 centre;       ///< Of the picture, on the plane through the part.
  float3 right, down;  ///< One pixel on that plane.
  float3 back;  ///< From `centre` to the eye, or to the plane from which parallel rays start.
  bool orthographic;
  int width, height;

  /// The ray through the middle of a pixel, of unit length.
  __host__ __device__ Ray ray(int x, int y) const {
    const float3 offset = (static_cast<float>(2 * x + 1 - width) / 2) * right +
                          (static_cast<float>(2 * y + 1 - height) / 2) * down;
    const float3 start = orthographic ? offset + back : back;
    const float3 direction = orthographic ? -1.0F * back : offset - back;
    return {centre + start, (1 / length(direction)) * direction};
  }
};

/// A camera that has all the points in view, with a small margin.
inline Camera frame_points(const std::vector<float3>& points, const View& view) {
  constexpr double radians = 3.14159265358979323846 / 180;
  // Rounded, so that a view along an axis is exactly along it.
  const auto sine = [](double degrees) {
    return static_cast<float>(std::round(std::sin(degrees * radians) * 1e9) / 1e9);
  };
  const auto cosine = [&](double degrees) { return sine(degrees + 90); };
  const auto upright = [&](float3 v) {
    return view.up == 0 ? float3{v.z, v.x, v.y} : view.up == 1 ? float3{v.y, v.z, v.x} : v;
  };
  const float3 back = upright({cosine(view.elevation) * cosine(view.azimuth),
                               cosine(view.elevation) * sine(view.azimuth), sine(view.elevation)});
  const float3 right = upright({-sine(view.azimuth), cosine(view.azimuth), 0});
  const float3 up = cross(back, right);
  const auto to_view = [&](float3 p) { return float3{dot(p, right), dot(p, up), dot(p, back)}; };

  Box box{to_view(points.at(0)), to_view(points.at(0))};
  for (const float3 point : points)
    box = {lower(box.low, to_view(point)), upper(box.high, to_view(point))};
  const float3 middle = 0.5F * (box.low + box.high);

  // A point z in front of the middle sees the picture's half height smaller by z * slope.
  const auto slope = static_cast<float>(std::tan(view.field_of_view * radians / 2));
  const float aspect = static_cast<float>(view.width) / static_cast<float>(view.height);
  constexpr float margin = 1.06F;
  float half_height = 1e-6F * length(box.high - box.low);
  for (const float3 point : points) {
    const float3 p = to_view(point) - middle;
    half_height = std::max(half_height,
                           margin * std::max(std::abs(p.x) / aspect, std::abs(p.y)) + p.z * slope);
  }
  const float distance = slope > 0 ? half_height / slope : length(box.high - box.low);
  const float height = 2 * half_height / static_cast<float>(view.zoom);
  const float pixel = height / static_cast<float>(view.height);
  const float3 centre = (middle.x + height * static_cast<float>(view.pan[0])) * right +
                        (middle.y + height * static_cast<float>(view.pan[1])) * up +
                        middle.z * back;
  return {centre, pixel * right, -pixel * up, distance * back, slope == 0, view.width, view.height};
}

}  // namespace examples
