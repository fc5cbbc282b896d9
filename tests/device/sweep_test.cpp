// The sweep's light against closed forms and shadow rays, and the front against plain lines.
#include "harness/profile.hpp"
#include "harness/volumes.hpp"
#include "ipsvi/sweeper.hpp"
#include "raycast/caster.hpp"

using namespace testing;

namespace {

struct Swept {
  Swept(const examples::VoxelScene& scene, const examples::Camera& camera,
        examples::SweepSettings settings)
      : plan(plan_sweep(scene, camera, settings.light)) {
    settings.keep_arrivals = true;
    const auto sweeper = make_sweeper(scene, camera, settings);
    stats = sweeper->render();
    image = sweeper->image();
    arrivals = sweeper->arrivals();
  }

  double arrival(int i, int j, int k) const {
    return arrivals.at((std::size_t(j) * plan.rays + i) * plan.samples + k);
  }

  examples::SweepPlan plan;
  examples::RunStats stats;
  std::vector<float4> image;
  std::vector<float> arrivals;
};

double haze(double x, double y, double z) { return std::exp(-(x * x + y * y + z * z) / 8); }

/// The mean error of the arriving light near the haze, against a shadow ray through haze() itself.
double shadow_error(int pixels) {
  const double pitch = 16.0 / pixels;
  const examples::VoxelScene scene(make_grid({16, 16, 16}, haze),
                                   two_stops({1, 1, 1, 0}, {1, 1, 1, 0.3}), pitch);
  const Swept swept(scene, along_z(pixels, pixels, float(pitch)), {"plain", 0, {0.3, 0.8, 0.52}});
  const double size = std::hypot(0.3, 0.8, 0.52);
  double error = 0;
  const int stride = pixels / 8;
  for (int n = 0; n < 64; ++n) {
    const int i = (2 + n % 4) * stride, j = (3 + n / 4 % 4) * stride, k = (2 + n / 16) * stride;
    const auto at = [&](int index) { return (index + 0.5) * pitch - 8; };
    double depth = 0;
    for (int step = 0; step < 400; ++step) {
      const double back = (step + 0.5) * 0.05 / size;
      depth -= 0.05 * std::log(1 - 0.3 * haze(at(i) - 0.3 * back, at(j) - 0.8 * back,
                                              at(k) - 0.52 * back));
    }
    error += std::abs(swept.arrival(i, j, k) - std::exp(-depth)) / 64;
  }
  return error;
}

}  // namespace

TEST_SUITE("sweep") {
  TEST_CASE("in an even medium light decays from line to line, in all four directions") {
    // The medium fills the middle 8 x 8 of 12 x 12 pixels, and so begins on line 2.
    const examples::VoxelScene scene(
        make_grid({8, 8, 16}, [](double, double, double) { return 1; }),
        two_stops({1, 1, 1, 0.1}, {1, 1, 1, 0.1}), 1);
    for (const datasets::Point light :
         {datasets::Point{0.25, 1, 0.5}, {0.25, -1, 0.5}, {1, 0.25, 0.5}, {-1, 0.25, 0.5}}) {
      const Swept swept(scene, along_z(12, 12, 1), {"plain", 0, light});
      const double distance = std::hypot(0.25, 1, 0.5);
      for (int j = 0; j < 9; ++j) {
        CHECK(swept.arrival(9, j, 12) ==
              doctest::Approx(std::pow(0.9, distance * std::max(j - 2, 0))));
      }
      // So the side toward the light is the brighter.
      const auto x = [&](int side) {
        return std::abs(light[0]) == 1 ? 6 + side * int(light[0]) : 6;
      };
      const auto y = [&](int side) {
        return std::abs(light[1]) == 1 ? 6 + side * int(light[1]) : 6;
      };
      CHECK(swept.image.at(12 * y(-3) + x(-3)).x > swept.image.at(12 * y(3) + x(3)).x + 0.1);
    }
  }

  TEST_CASE("the light approaches that of shadow rays as pixels and steps shrink") {
    const double coarse = shadow_error(8), fine = shadow_error(32);
    CHECK(fine < coarse / 2);
    CHECK(fine < 0.03);
  }

  TEST_CASE("with only ambient light, the image is the ray caster's") {
    const examples::VoxelScene scene(blobs(), two_stops({0, 0, 1, 0}, {1, 1, 0, 0.7}), 1);
    const examples::Camera camera = along_z(14, 12, 1);
    const auto caster = make_caster(scene, camera, {{}, 0, 0});
    caster->render();
    CHECK(caster->image().at(6 * 14 + 7).w > 0.5);
    CHECK(largest_difference(Swept(scene, camera, {"plain", 0, {1, 2, 1}, 1}).image,
                             caster->image()) < 1e-5);
  }

  TEST_CASE("in any order, the front and split rays carry the same light as the lines") {
    const examples::VoxelScene scene(blobs(), two_stops({0, 0, 1, 0}, {1, 1, 0, 1}), 0.2);
    const examples::Camera camera = oblique(scene.corners(), 7, 6, 0);
    // Between lines the light shifts by part of a window, by more than one, and not at all.
    unsigned blocks = 0;
    for (const datasets::Point light :
         {datasets::Point{0.5, 1, 0.7}, {-1, 0.3, -2.5}, {1, -1, 0}}) {
      CAPTURE(light[2]);
      const Swept plain(scene, camera, {"plain", 0, light});
      const Swept front(scene, camera, {"front", blocks, light});
      blocks = 4 * blocks + 1;
      CHECK(plain.plan.samples > 64);
      CHECK(*std::min_element(plain.arrivals.begin(), plain.arrivals.end()) < 0.5);
      CHECK(front.arrivals == plain.arrivals);
      CHECK(largest_difference(front.image, plain.image) < 1e-5);
      CHECK(plain.stats.launches == plain.plan.lines);
      CHECK(front.stats.launches == 1);
      const Swept split(scene, camera, {"split", 0, light});
      CHECK(split.arrivals == plain.arrivals);
      CHECK(largest_difference(split.image, plain.image) == 0);
    }
  }

  TEST_CASE("light along the view, and perspective, are refused") {
    const examples::VoxelScene scene(blobs(), {}, 1);
    for (const datasets::Point light : {datasets::Point{0.05, -0.05, 1}, {0, 0, 0}})
      CHECK_FAILS_WITH("along the view", plan_sweep(scene, along_z(4, 4, 1), light));
    CHECK_FAILS_WITH("parallel rays",
                     plan_sweep(scene, oblique(scene.corners(), 4, 4, 30), {1, 1, 1}));
  }
}
