// Arithmetic on float3, for host and device.
#pragma once

#include <cuda_runtime.h>

#include <cmath>

namespace examples {

__host__ __device__ inline float3 operator+(float3 a, float3 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
__host__ __device__ inline float3 operator-(float3 a, float3 b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
__host__ __device__ inline float3 operator*(float3 a, float3 b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z};
}
__host__ __device__ inline float3 operator*(float s, float3 a) {
  return {s * a.x, s * a.y, s * a.z};
}
__host__ __device__ inline float dot(float3 a, float3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
__host__ __device__ inline float3 cross(float3 a, float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
__host__ __device__ inline float length(float3 a) { return sqrtf(dot(a, a)); }
__host__ __device__ inline float3 lower(float3 a, float3 b) {
  return {fminf(a.x, b.x), fminf(a.y, b.y), fminf(a.z, b.z)};
}
__host__ __device__ inline float3 upper(float3 a, float3 b) {
  return {fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z)};
}

struct Box {
  float3 low, high;
};

struct Ray {
  float3 origin, direction;
};

/// Narrows [span.x, span.y] to where origin + t * direction lies in [low, high].
__host__ __device__ inline void clip_to_slab(float origin, float direction, float low, float high,
                                             float2& span) {
  if (direction == 0) {  // apart, since 0 times infinity is NaN
    if (origin < low || origin > high) span.y = -INFINITY;
    return;
  }
  const float a = (low - origin) / direction;
  const float b = (high - origin) / direction;
  span = {fmaxf(span.x, fminf(a, b)), fminf(span.y, fmaxf(a, b))};
}

/// The part of `span` for which the ray is in the box. It is empty if x > y.
__host__ __device__ inline float2 clip(const Ray& ray, const Box& box, float2 span) {
  clip_to_slab(ray.origin.x, ray.direction.x, box.low.x, box.high.x, span);
  clip_to_slab(ray.origin.y, ray.direction.y, box.low.y, box.high.y, span);
  clip_to_slab(ray.origin.z, ray.direction.z, box.low.z, box.high.z, span);
  return span;
}

}  // namespace examples
