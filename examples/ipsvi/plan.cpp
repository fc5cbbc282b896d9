#include <stdexcept>

#include "ipsvi/sweeper.hpp"

namespace examples {

SweepPlan plan_sweep(const VoxelScene& scene, const Camera& camera, const datasets::Point& light) {
  if (!camera.orthographic)
    throw std::runtime_error("the sweep needs parallel rays; leave --fov at 0");
  const bool by_columns = std::abs(light[0]) > std::abs(light[1]);
  const double along = light[by_columns ? 1 : 0], across = light[by_columns ? 0 : 1];
  const double size = std::hypot(light[0], light[1], light[2]);
  if (std::abs(across) <= 0.1 * size) {
    throw std::runtime_error(
        "light along the view crosses no scan lines; make the first or the second number of "
        "--light more than a tenth of its length");
  }

  const Ray ray = camera.ray(0, 0);
  float first = INFINITY, last = -INFINITY;
  for (const float3 corner : scene.corners()) {
    first = std::min(first, dot(corner - ray.origin, ray.direction));
    last = std::max(last, dot(corner - ray.origin, ray.direction));
  }
  const double step = scene.volume().step;
  const double pitch = length(camera.right);
  const SweepPlan plan{by_columns ? camera.height : camera.width,
                       by_columns ? camera.width : camera.height,
                       std::max(1, static_cast<int>(std::ceil((last - first) / step))),
                       by_columns,
                       across < 0,
                       first,
                       static_cast<float>(pitch * size / std::abs(across)),
                       static_cast<float>(along / std::abs(across)),
                       static_cast<float>(pitch * light[2] / std::abs(across) / step)};
  if (1.0 * plan.rays * plan.samples > 1 << 28 ||
      1.0 * plan.rays * plan.lines * plan.samples > 1e11)
    throw std::runtime_error("the frame has too many samples; raise --step, or lower --size");
  return plan;
}

}  // namespace examples
