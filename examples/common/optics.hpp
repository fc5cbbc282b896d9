// The emission-absorption model: a transfer function, and compositing from front to back.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/vec3.hpp"
#include "common/view.hpp"

namespace examples {

/// Evenly spaced entries of colour (not premultiplied) and opacity over one reference length.
using TransferFunction = std::vector<float4>;

/// Joins two or more stops by straight lines. `opacity` scales the extinction.
inline TransferFunction sample_stops(const std::vector<TransferStop>& stops, double opacity) {
  TransferFunction table(256);
  std::size_t next = 1;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const double at = static_cast<double>(i) / static_cast<double>(table.size() - 1);
    while (next + 1 < stops.size() && stops[next].at <= at) ++next;
    const TransferStop& a = stops[next - 1];
    const TransferStop& b = stops[next];
    const double t = b.at > a.at ? (at - a.at) / (b.at - a.at) : 1;
    const auto mix = [&](int c) { return static_cast<float>((1 - t) * a.rgba[c] + t * b.rgba[c]); };
    table[i] = {mix(0), mix(1), mix(2), 1 - std::pow(1 - mix(3), static_cast<float>(opacity))};
  }
  return table;
}

/// From a faint blue through green and yellow to a dense red.
inline std::vector<TransferStop> default_stops() {
  return {{0, {0.16F, 0.32F, 0.85F, 0.09F}},
          {0.25, {0.10F, 0.72F, 0.85F, 0.12F}},
          {0.5, {0.45F, 0.88F, 0.35F, 0.20F}},
          {0.75, {1.00F, 0.82F, 0.15F, 0.35F}},
          {1, {0.95F, 0.18F, 0.10F, 0.60F}}};
}

/// For a scalar whose 0 and 1 are the table's ends. NaN counts as 0.
__host__ __device__ inline int nearest_entry(float scalar, int entries) {
  return static_cast<int>(rintf(fminf(fmaxf(scalar, 0), 1) * static_cast<float>(entries - 1)));
}

/// Transmittance: the fraction of light that passes through this many reference lengths.
__host__ __device__ inline float transmittance_of(float opacity, float lengths) {
  return powf(1 - fminf(opacity, 1 - 1e-6F), lengths);
}

__host__ __device__ inline float4 dimmed(float4 sample, float light) {
  return {light * sample.x, light * sample.y, light * sample.z, sample.w};
}

/// A sample as it is composited.
struct Layer {
  float3 colour;
  float passes;  ///< Its transmittance.
};

__host__ __device__ inline Layer layer_of(float4 sample, float step) {
  return {{sample.x, sample.y, sample.z}, transmittance_of(sample.w, step)};
}

struct Compositor {
  float3 colour{0, 0, 0};  ///< Premultiplied.
  float transmittance = 1;

  /// Adds a sample behind the earlier ones. It stands for `step` reference lengths.
  __host__ __device__ void add(float4 sample, float step) { add(layer_of(sample, step)); }

  __host__ __device__ void add(Layer layer) {
    colour = colour + (transmittance * (1 - layer.passes)) * layer.colour;
    transmittance *= layer.passes;
  }

  __host__ __device__ Compositor over(const Compositor& behind) const {
    return {colour + transmittance * behind.colour, transmittance * behind.transmittance};
  }

  __host__ __device__ float4 result() const {
    return {colour.x, colour.y, colour.z, 1 - transmittance};
  }
};

}  // namespace examples
