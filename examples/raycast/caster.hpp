#pragma once

#include <memory>

#include "common/camera.hpp"
#include "common/frame_renderer.hpp"
#include "common/voxel_scene.hpp"
#include "raycast/settings.hpp"

namespace examples {

/// The scene must outlive it.
std::unique_ptr<FrameRenderer> make_caster(const VoxelScene& scene, const Camera& camera,
                                           const CastSettings& settings);

}  // namespace examples
