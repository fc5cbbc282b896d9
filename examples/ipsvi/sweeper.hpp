// Image plane sweep volume illumination: light crosses the scan lines in order, so each line needs
// only the light that left the one before.
#pragma once

#include <memory>

#include "common/camera.hpp"
#include "common/frame_renderer.hpp"
#include "common/voxel_scene.hpp"
#include "ipsvi/settings.hpp"

namespace examples {

/// Index i runs along a line, j counts the lines, and k runs along a ray.
struct SweepPlan {
  int rays, lines, samples;
  bool by_columns;  ///< The lines are the image's columns.
  bool backward;    ///< They go up, or to the left.
  float start;      ///< Of all rays, from the camera.
  // From one line to the next, the light goes `distance` and shifts by so many rays and samples.
  float distance, ray_shift, sample_shift;

  __host__ __device__ int2 pixel(int i, int j) const {
    const int line = backward ? lines - 1 - j : j;
    return by_columns ? int2{line, i} : int2{i, line};
  }
};

/// Throws for a camera with perspective, and for light that is nearly along the view.
SweepPlan plan_sweep(const VoxelScene& scene, const Camera& camera, const datasets::Point& light);

class Sweeper : public FrameRenderer {
 public:
  /// The light that arrived at each sample, by j, i and k, if the settings keep it.
  virtual std::vector<float> arrivals() const = 0;
};

/// The scene must outlive it.
std::unique_ptr<Sweeper> make_sweeper(const VoxelScene& scene, const Camera& camera,
                                      const SweepSettings& settings);

}  // namespace examples
