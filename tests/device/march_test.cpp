// The rendered image, against closed forms and a marcher in double precision.
#include <numeric>

#include "harness/meshes.hpp"
#include "harness/profile.hpp"

using namespace examples;
using namespace testing;

namespace {

struct Frame {
  std::vector<float4> image;
  std::vector<Index> samples;
};

View view_from(double azimuth, double elevation, double field_of_view, int side) {
  View view;
  view.width = view.height = side;
  view.azimuth = azimuth;
  view.elevation = elevation;
  view.field_of_view = field_of_view;
  return view;
}

Frame render(const Scene& scene, const MarchSettings& settings, const View& view) {
  const Renderer renderer(scene, settings, frame_points(scene.vertices, view));
  renderer.render(false);
  return {renderer.image(), renderer.samples()};
}

/// One ray straight down the middle.
Frame look_down(const Scene& scene, double step, double termination = 0) {
  MarchSettings settings;
  settings.step = step;
  settings.termination = termination;
  return render(scene, settings, view_from(0, 90, 0, 1));
}

Scene grey_slab(int thickness) {
  Scene scene = cubes({1, 1, thickness});
  scene.transfer_function = {{1, 1, 1, 0.1F}, {1, 1, 1, 0.1F}};
  return scene;
}

bool same_bits(const std::vector<float4>& a, const std::vector<float4>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](float4 p, float4 q) {
    return p.x == q.x && p.y == q.y && p.z == q.z && p.w == q.w;
  });
}

/// The red channel and the opacity for a transfer function of (s, 0, 0, s / 2), with no tree and no
/// skipping. Empty if a sample lies too near a face to say on which side it is.
std::optional<std::array<double, 2>> march_by_brute_force(const Scene& scene, const Ray& ray,
                                                          double step) {
  const double origin[] = {ray.origin.x, ray.origin.y, ray.origin.z};
  const double direction[] = {ray.direction.x, ray.direction.y, ray.direction.z};
  const double pad = 1e-4 * 5 * std::sqrt(3.0);
  double enter = 0;
  double leave = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    const double a = (-pad - origin[axis]) / direction[axis];
    const double b = (5 + pad - origin[axis]) / direction[axis];
    enter = std::max(enter, std::min(a, b));
    leave = std::min(leave, std::max(a, b));
  }
  double red = 0;
  double transmittance = 1;
  for (int k = 0; enter + (k + 0.5) * step < leave; ++k) {
    const auto at = [&](int axis) {
      return static_cast<float>(origin[axis] + (enter + (k + 0.5) * step) * direction[axis]);
    };
    const Located located = locate_by_brute_force(scene, {at(0), at(1), at(2)});
    if (std::abs(located.least_weight) < 1e-4) return std::nullopt;
    if (located.least_weight < 0) continue;
    const double opacity = 1 - std::exp(std::log(1 - located.scalar / 2) * step);
    red += transmittance * opacity * located.scalar;
    transmittance *= 1 - opacity;
  }
  return {{red, 1 - transmittance}};
}

}  // namespace

TEST_SUITE("marcher") {
  TEST_CASE("a slab's opacity does not depend on the step") {
    for (const double step : {2.0, 1.0, 0.5}) {
      const Frame frame = look_down(grey_slab(8), step);
      CHECK(frame.image[0].w == doctest::Approx(0.569533).epsilon(1e-6));
      CHECK(frame.samples[0] == 8 / step);
    }
  }

  TEST_CASE("a ray ends early after 44 samples of opacity 0.1") {
    CHECK(look_down(grey_slab(60), 1, 0.01).samples[0] == 44);
    CHECK(look_down(grey_slab(60), 1, 0).samples[0] == 60);
  }

  TEST_CASE("the nearer of two slabs hides the other, across a gap") {
    Scene scene = cubes({1, 1, 16}, 0, [](Cell c) { return c[2] < 3 || c[2] >= 14; });
    for (std::size_t i = 0; i < scene.vertices.size(); ++i)
      scene.scalars[i] = scene.vertices[i].z > 8 ? 0 : 1;
    scene.transfer_function = {{1, 0, 0, 0.2F}, {0, 1, 0, 0.5F}};
    const Frame frame = look_down(scene, 1);
    CHECK(frame.image[0].x == doctest::Approx(0.36));
    CHECK(frame.image[0].y == doctest::Approx(0.64 * 0.875));
  }

  TEST_CASE("the image agrees with a marcher that tries every tetrahedron") {
    Scene scene = block_with_holes();
    scene.transfer_function = {{0, 0, 0, 0}, {1, 0, 0, 0.5F}};
    MarchSettings settings;
    settings.step = 0.7;
    settings.termination = 0;
    const View view = view_from(20, 55, 30, 12);
    const Frame frame = render(scene, settings, view);
    const Camera camera = frame_points(scene.vertices, view);
    int covered = 0;
    for (int i = 0; i < 144; ++i) {
      const auto expected = march_by_brute_force(scene, camera.ray(i % 12, i / 12), 0.7);
      if (!expected) continue;
      CHECK(frame.image[i].x == doctest::Approx((*expected)[0]).epsilon(1e-5));
      CHECK(frame.image[i].w == doctest::Approx((*expected)[1]).epsilon(1e-5));
      covered += (*expected)[1] > 0 ? 1 : 0;
    }
    CHECK(covered > 50);
  }

  TEST_CASE("skipping changes no bit, and alpha only the rounding") {
    const Scene scene = cubes(
        {9, 9, 9}, 0.1F, [](Cell c) { return c[0] % 8 == 0 || c[2] == 0 || c == Cell{4, 4, 5}; });
    // The last three have rays parallel to an axis, and some of them in the planes between cells.
    for (const View& view : {view_from(-25, 30, 40, 15), view_from(0, 0, 0, 15),
                             view_from(90, 0, 0, 15), view_from(0, 90, 0, 15)}) {
      MarchSettings settings;
      settings.step = 0.4;
      const Frame skipped = render(scene, settings, view);
      settings.skip_empty_space = false;
      const Frame plain = render(scene, settings, view);
      CHECK(same_bits(skipped.image, plain.image));
      CHECK(std::reduce(skipped.samples.begin(), skipped.samples.end()) <
            std::reduce(plain.samples.begin(), plain.samples.end()));

      settings.skip_empty_space = true;
      for (settings.alpha = 1; settings.alpha <= 2; ++settings.alpha) {
        const Frame compressed = render(scene, settings, view);
        for (std::size_t i = 0; i < plain.image.size(); ++i)
          CHECK(compressed.image[i].y == doctest::Approx(plain.image[i].y).epsilon(1e-5));
      }
    }
  }

  TEST_CASE("hooks change no bit of the image, and every load has a tag") {
    const Scene scene = block_with_holes();
    const View view = view_from(40, 25, 25, 14);
    const Renderer renderer(scene, {}, frame_points(scene.vertices, view));
    std::vector<Range> tags;
    for (const NamedBuffer& buffer : renderer.buffers())
      tags.push_back({buffer.name, buffer.pointer, buffer.bytes});
    const Counts counts = profile(14, 14, tags, [&] { renderer.render(true); });
    CHECK(same_bits(renderer.image(), render(scene, {}, view).image));
    CHECK(counts.warnings.empty());
    REQUIRE(counts.allocations.size() == tags.size());
    for (const auto& allocation : counts.allocations)
      CHECK(allocation.totals.sectors + allocation.stores.sectors > 0);
  }

  TEST_CASE("tiles, padding and inline rays change no bit of the image") {
    const Scene scene = block_with_holes();
    const View view = view_from(40, 25, 25, 19);
    MarchSettings settings;
    settings.tile_width = 16;
    settings.tile_height = 8;
    settings.pad_vertices = settings.inline_rays = true;
    CHECK(same_bits(render(scene, settings, view).image, render(scene, {}, view).image));
  }

  TEST_CASE("adaptive steps take fewer samples of an even slab, and absorb as much") {
    MarchSettings settings;
    settings.step = 0.125;
    settings.termination = 0;
    const Frame regular = render(grey_slab(8), settings, view_from(0, 90, 0, 1));
    settings.adaptive = 1;
    const Frame adaptive = render(grey_slab(8), settings, view_from(0, 90, 0, 1));
    CHECK(adaptive.samples[0] <= regular.samples[0] / 4 + 1);
    CHECK(adaptive.image[0].w == doctest::Approx(regular.image[0].w).epsilon(0.02));
  }

  TEST_CASE("the camera frames the part, whatever its units and place") {
    for (const double unit : {1e-9, 1.0, 1e12}) {
      datasets::Mesh mesh = datasets::make_bracket(0.2);
      for (datasets::Point& p : mesh.points) p = {(p[0] + 1e7) * unit, p[1] * unit, p[2] * unit};
      View view = view_from(-50, 35, 25, 24);
      view.width = 40;
      const Frame frame = render(make_scene(mesh, mesh.fields[0], {}), {}, view);
      int covered = 0;
      for (int i = 0; i < 40 * 24; ++i) {
        const bool border = i % 40 == 0 || i % 40 == 39 || i / 40 == 0 || i / 40 == 23;
        if (border) CHECK(frame.image[i].w == 0);
        covered += frame.image[i].w > 0 ? 1 : 0;
      }
      CHECK(covered > 40 * 24 / 8);
    }
  }

  TEST_CASE("z is up, y is to the right from +x, and pan and zoom move the view") {
    const std::vector<float3> points = {{-1, -1, -1}, {1, 1, 1}};
    View view = view_from(0, 0, 0, 2);
    const Ray top_left = frame_points(points, view).ray(0, 0);
    CHECK(top_left.direction.x == doctest::Approx(-1));
    CHECK(top_left.origin.y == doctest::Approx(-0.53));
    CHECK(top_left.origin.z == doctest::Approx(0.53));
    view.zoom = 2;
    view.pan = {1, 0};
    CHECK(frame_points(points, view).ray(0, 0).origin.y == doctest::Approx(1.06 - 0.265));
  }
}
