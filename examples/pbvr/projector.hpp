#pragma once

#include <memory>

#include "common/camera.hpp"
#include "common/frame_renderer.hpp"
#include "common/mesh_scene.hpp"
#include "pbvr/settings.hpp"

namespace examples {

/// Throws if the frame would take absurdly many particles.
std::unique_ptr<FrameRenderer> make_projector(const Scene& scene, const Camera& camera,
                                              const ParticleSettings& settings);

}  // namespace examples
