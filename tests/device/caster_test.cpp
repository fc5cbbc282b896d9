// The ray caster, against closed forms, and scheduled against plain.
#include "raycast/caster.hpp"

#include "harness/profile.hpp"
#include "harness/volumes.hpp"

using namespace testing;

namespace {

float4 cast_middle(const datasets::VoxelGrid& grid, const examples::Look& look, double step) {
  const examples::VoxelScene scene(grid, look, step);
  const auto caster = make_caster(scene, along_z(1, 1, 1), {{}, 0.01, 0});
  caster->render();
  return caster->image().at(0);
}

datasets::VoxelGrid slab(std::size_t thickness) {
  return make_grid({2, 2, thickness}, [](double, double, double) { return 1; });
}

const examples::Look faint = two_stops({1, 1, 1, 0.1}, {1, 1, 1, 0.1});

}  // namespace

TEST_SUITE("caster") {
  TEST_CASE("a slab's opacity does not depend on the step") {
    for (const double step : {2.0, 1.0, 0.5})
      CHECK(cast_middle(slab(8), faint, step).w == doctest::Approx(0.569533).epsilon(1e-5));
  }

  TEST_CASE("a deep slab ends a ray after 44 samples") {
    CHECK(1 - cast_middle(slab(60), faint, 1).w ==
          doctest::Approx(std::pow(0.9, 44)).epsilon(1e-5));
  }

  TEST_CASE("the nearer slab hides the farther") {
    const auto grid = make_grid({2, 2, 6}, [](double, double, double z) { return z < 0 ? 0 : 1; });
    const float4 pixel = cast_middle(grid, two_stops({1, 0, 0, 0.2}, {0, 1, 0, 0.4}), 1);
    CHECK(pixel.x == doctest::Approx(1 - 0.512));
    CHECK(pixel.y == doctest::Approx(0.512 * (1 - 0.216)));
  }

  TEST_CASE("in any order, regrouped rays give the same bits, and the same samples to each pixel") {
    const examples::VoxelScene scene(blobs(), two_stops({0, 0, 1, 0}, {1, 1, 0, 1}), 0.5);
    const examples::Camera camera = oblique(scene.corners(), 21, 18, 30);
    const auto frame = [&](const examples::Regrouping& regrouping, examples::RunStats& stats) {
      const auto caster = make_caster(scene, camera, {regrouping});
      const Counts counts = profile(21, 18, {}, [&] { stats = caster->render(); });
      CHECK(counts.warnings.empty());
      return std::pair(caster->image(), counts.loops.at(0));
    };
    examples::RunStats stats;
    const auto [image, loop] = frame({}, stats);
    CHECK(image.at(9 * 21 + 10).w > 0.99);
    for (const examples::Regrouping& regrouping :
         {examples::Regrouping{"rcvg", {}, {}, 1}, {"a-rcvg", {}, {}, 0}, {"plain", 3, 0.5, 3}}) {
      CAPTURE(regrouping.label());
      const auto [other_image, other_loop] = frame(regrouping, stats);
      CHECK(largest_difference(other_image, image) == 0);
      CHECK(other_loop.pixels.iterations == loop.pixels.iterations);
      CHECK(other_loop.iterations < loop.iterations);
      CHECK(stats.regroupings > 0);
    }
    // The lanes of a split ray may sample beyond its end.
    for (const examples::Regrouping& splitting :
         {examples::Regrouping{"split"}, {"split", 3, 0.5}}) {
      CAPTURE(splitting.label());
      const auto [other_image, other_loop] = frame(splitting, stats);
      CHECK(largest_difference(other_image, image) == 0);
      CHECK(other_loop.active_lanes >= loop.active_lanes);
      CHECK(stats.launches == (splitting.has_own_rule() ? 2 : 1));
    }
  }
}
