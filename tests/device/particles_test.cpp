// Particle-based rendering, against statistics and a ray marcher in double precision.
#include "harness/profile.hpp"
#include "harness/volumes.hpp"
#include "pbvr/geometry.hpp"
#include "pbvr/projector.hpp"

using namespace testing;

namespace {

/// A box around the origin in `cubes` layers along z, of six tetrahedra each. The reference length
/// is 1, and the field is 0.5 + slope * z.
examples::Scene layered_box(float3 half, unsigned cubes, const examples::Look& look,
                            float slope = 0) {
  examples::Scene scene{{}, {}, {}, examples::sample_stops(look.stops, 1), 1};
  for (unsigned i = 0; i < 4 * (cubes + 1); ++i) {
    const unsigned layer = i / 4;
    const float z = half.z * (2 * float(layer) / float(cubes) - 1);
    scene.vertices.push_back({(i & 1) != 0 ? half.x : -half.x, (i & 2) != 0 ? half.y : -half.y, z});
    scene.scalars.push_back(0.5F + slope * z);
  }
  for (unsigned first = 0; first < 4 * cubes; first += 4) {
    for (const unsigned a : {1, 2, 4}) {
      for (const unsigned b : {1, 2, 4}) {
        if (a != b) scene.tetrahedra.push_back({first, first + a, first + a + b, first + 7});
      }
    }
  }
  return scene;
}

examples::Look even_opacity(double extinction) {
  const double opacity = 1 - std::exp(-extinction);
  return two_stops({1, 1, 1, opacity}, {1, 1, 1, opacity});
}

std::vector<float4> project(const examples::Scene& scene, const examples::Camera& camera,
                            const examples::ParticleSettings& settings) {
  const auto projector = make_projector(scene, camera, settings);
  projector->render();
  return projector->image();
}

/// The emission-absorption integral through layered_box, averaged over a pixel.
double march_red(const examples::Camera& camera, int pixel, double half,
                 const examples::TransferFunction& table, double slope) {
  constexpr int rays = 4;
  const auto part = [](float3 v, int axis) {
    return double(axis == 0 ? v.x : axis == 1 ? v.y : v.z);
  };
  double red = 0;
  for (int n = 0; n < rays * rays; ++n) {
    const int row = pixel / camera.width, ray_row = n / rays;
    const double u = pixel % camera.width + (n % rays + 0.5) / rays - camera.width / 2.0;
    const double v = row + (ray_row + 0.5) / rays - camera.height / 2.0;
    std::array<double, 3> eye{}, way{};
    double enter = 0, leave = 2;
    for (int axis = 0; axis < 3; ++axis) {
      eye[axis] = part(camera.centre, axis) + part(camera.back, axis);
      way[axis] =
          u * part(camera.right, axis) + v * part(camera.down, axis) - part(camera.back, axis);
      const double a = (-half - eye[axis]) / way[axis], b = (half - eye[axis]) / way[axis];
      enter = std::max(enter, std::min(a, b));
      leave = std::min(leave, std::max(a, b));
    }
    double clear = 1;
    for (int k = 0; enter < leave && k < 100; ++k) {
      const double z = eye[2] + way[2] * (enter + (leave - enter) * (k + 0.5) / 100);
      const float4 entry = table.at(std::lround(255 * (0.5 + slope * z)));
      const double passes =
          std::pow(1.0 - entry.w, (leave - enter) / 100 * std::hypot(way[0], way[1], way[2]));
      red += clear * (1 - passes) * entry.x / (rays * rays);
      clear *= passes;
    }
  }
  return red;
}

}  // namespace

TEST_SUITE("particles") {
  TEST_CASE("points are uniform in a tetrahedron") {
    constexpr int count = 100000;
    for (const auto member : {&float4::x, &float4::y, &float4::z, &float4::w}) {
      double mean = 0, variance = 0, above_half = 0;
      for (int i = 0; i < count; ++i) {
        const double weight = uniform_weights(examples::RandomKey{}.then(i)).*member;
        mean += weight / count;
        variance += (weight - 0.25) * (weight - 0.25) / count;
        above_half += weight > 0.5 ? 1.0 / count : 0;
      }
      CHECK(std::abs(mean - 0.25) < 0.003);
      CHECK(std::abs(variance - 3.0 / 80) < 0.001);
      CHECK(std::abs(above_half - 0.125) < 0.005);
    }
  }

  TEST_CASE("a slab has the expected particles, and the mean and variance of its opacity") {
    const auto projector = make_projector(layered_box({8, 8, 1}, 8, even_opacity(0.4)),
                                          along_z(16, 16, 1), {{}, 2, 3});
    const Counts counts = profile(16, 16, {}, [&] { projector->render(); });
    const double particles = 0.4 * 512 * 4 * 3;
    CHECK(std::abs(double(counts.loops.at(0).active_lanes) - particles) < 5 * std::sqrt(particles));
    const double opacity = 1 - std::exp(-0.8), expected = opacity * (1 - opacity) / (4 * 3);
    double mean = 0, variance = 0;
    for (const float4 pixel : projector->image()) {
      mean += pixel.w / 256;
      variance += (pixel.w - opacity) * (pixel.w - opacity) / 256;
    }
    CHECK(std::abs(mean - opacity) < 5 * std::sqrt(expected / 256));
    CHECK(std::abs(variance - expected) < 5 * expected * std::sqrt(2.0 / 256));
  }

  TEST_CASE("classic mode is biased where cells are as small as sub-pixels") {
    // Behind each of 48 x 48 sub-pixels are four cells with a quarter of a particle each.
    const double volume = 0.8 * 0.8 * 3 / 6;
    examples::Scene scene{
        {}, {}, {}, examples::sample_stops(even_opacity(0.25 / volume).stops, 1), 1};
    for (unsigned i = 0; i < 4 * 48 * 48; ++i) {
      const unsigned row = i / 48 % 48, layer = i / (48 * 48);
      const float x = float(i % 48) - 23.9F, y = float(row) - 23.9F, z = 4 * float(layer);
      scene.vertices.insert(scene.vertices.end(),
                            {{x, y, z}, {x + 0.8F, y, z}, {x, y + 0.8F, z}, {x, y, z + 3}});
      scene.tetrahedra.push_back({4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3});
    }
    scene.scalars.assign(scene.vertices.size(), 0);
    for (const bool classic : {true, false}) {
      double mean = 0;
      for (const float4 pixel : project(scene, along_z(3, 3, 16), {{}, 16, 2, 0, classic}))
        mean += pixel.w / 9;
      CHECK(std::abs(mean - (classic ? 0.684 : 0.632)) < 0.02);
    }
  }

  TEST_CASE("the mean converges to a ray-marched image, in perspective, past a peak of opacity") {
    examples::Look look = two_stops({1, 0, 0, 0.02}, {0.2, 0, 1, 0.05});
    look.stops.insert(look.stops.begin() + 1, {0.37, {0.6, 1, 0, 0.6}});
    const examples::Scene scene = layered_box({2, 2, 2}, 5, look, 0.24F);
    const examples::Camera camera = oblique(scene.vertices, 12, 12, 70);
    std::vector<double> marched(144);
    for (int i = 0; i < 144; ++i)
      marched[i] = march_red(camera, i, 2, scene.transfer_function, 0.24);
    const auto error = [&](int repetitions) {
      const std::vector<float4> image = project(scene, camera, {{}, 4, repetitions});
      double squares = 0;
      for (int i = 0; i < 144; ++i) squares += std::pow(image[i].x - marched[i], 2) / 144;
      return std::sqrt(squares);
    };
    const double few = error(2), many = error(32);
    CHECK(few / many > 2.8);  // 4 without bias
    CHECK(many < 0.01);
  }

  TEST_CASE("in any order, regrouped cells give the same bits, and work shows where they project") {
    examples::Scene scene =
        layered_box({2, 2, 2}, 50, two_stops({1, 0, 0, 0}, {0, 0, 1, 0.9}), 0.24F);
    for (float3& vertex : scene.vertices) vertex.x += 4;
    const auto frame = [&](const examples::Regrouping& regrouping) {
      const auto projector = make_projector(scene, along_z(16, 8, 1), {regrouping, 4, 1});
      const Counts counts = profile(16, 8, {}, [&] { projector->render(); });
      CHECK(counts.warnings.empty());
      for (int i = 0; i < 16 * 8; ++i) {
        const bool near = i % 16 >= 10 && i % 16 <= 14 && i / 16 >= 2 && i / 16 <= 6;
        CHECK((counts.loops.at(0).pixels.iterations[i] != 0) == near);
      }
      return std::pair(projector->image(), counts.loops.at(0));
    };
    const auto [image, loop] = frame({});
    CHECK(image.at(4 * 16 + 12).w > 0.5);
    for (const examples::Regrouping& regrouping : {examples::Regrouping{"plain", 3, 0.7, 1},
                                                   {"a-rcvg", {}, {}, 0},
                                                   {"split"},
                                                   {"split", 3, 0.7}}) {
      const auto [other_image, other_loop] = frame(regrouping);
      CHECK(largest_difference(other_image, image) == 0);
      CHECK(other_loop.active_lanes == loop.active_lanes);
      // A split cell has a warp to itself, so splitting saves time and not iterations.
      if (!regrouping.splits()) CHECK(other_loop.iterations < loop.iterations);
    }
  }

  TEST_CASE("a frame of absurdly many particles is refused") {
    CHECK_FAILS_WITH("too many particles",
                     project(layered_box({2, 2, 2}, 1, even_opacity(5)), along_z(4, 4, 1e-5F), {}));
  }
}
