// Files from many writers, against what independent readers found in them.
#include "datasets/input.hpp"
#include "harness/shell.hpp"

using namespace testing;

namespace {

using nlohmann::json;

void check_near(const json& actual, const json& wanted, double tolerance = 1e-6) {
  CHECK(actual.get<double>() ==
        doctest::Approx(wanted.get<double>()).epsilon(tolerance).scale(1e-9));
}

void check_field(const json& actual, const json& wanted) {
  const int components = wanted.value("components", 1);
  if (components == 1 || components == 3) {
    const std::string prefix = components == 1 ? "" : "magnitude_";
    for (const char* end : {"min", "max"}) check_near(actual[end], wanted[prefix + end]);
    return;
  }
  // Only the components' range is known, which bounds the largest magnitude.
  const double largest = std::max(-wanted["min"].get<double>(), wanted["max"].get<double>());
  CHECK(actual["max"].get<double>() >= largest);
  CHECK(actual["max"].get<double>() <= largest * std::sqrt(components));
}

void check_real_mesh(const std::string& path, const json& expected) {
  const json info = json::parse(datasets::describe_as_json(datasets::read_mesh(path)));
  CHECK(info["points"] == expected["points"]);
  const auto cells = [&](const char* type) { return expected["cells"].value(type, 0); };
  CHECK(info["tetrahedra"] == cells("tetra") + cells("tetra10") + 2 * cells("pyramid") +
                                  3 * cells("wedge") + 6 * (cells("hexahedron") + cells("voxel")));
  // With warped faces the volume depends on the split, by about as much as these two differ.
  const bool split = info["tetrahedra"] != expected["cells_3d"];
  const double gap =
      std::abs(1 - expected["volume"].get<double>() / expected["volume_corners"].get<double>());
  check_near(info["volume"], expected["volume_corners"], 1e-5 + (split ? 2 * gap : 0));
  for (int i = 0; i < 6; ++i) check_near(info["bounds"][i], expected["bounds"][i]);

  json fields = expected.contains("csv") ? expected["csv"]["columns"] : expected["point_fields"];
  for (const auto& field : expected["cell_fields"].items())
    fields[field.key() + (fields.contains(field.key()) ? " (cells)" : "")] = field.value();
  CHECK(info["fields"].size() == fields.size());
  for (const auto& field : fields.items()) {
    CAPTURE(field.key());
    check_field(info["fields"].at(field.key()), field.value());
  }
}

void check_real_volume(const std::string& path, const json& expected) {
  const json info = json::parse(datasets::describe_as_json(datasets::read_volume(path)));
  CHECK(info["dims"] == expected["dims"]);
  CHECK(info["values_on"] == expected.value("values_on", "points"));
  for (const char* key : {"min", "max", "mean"}) check_near(info[key], expected[key]);
  for (const char* key : {"spacing", "origin"}) {
    for (std::size_t i = 0; i < expected[key].size(); ++i)
      check_near(info[key][i], expected[key][i]);
  }
}

/// What the message must say of a file that is not read, or null.
const char* reason_to_refuse(const std::string& path, const json& expected) {
  if (contains(path, "gmsh/")) return "a Gmsh mesh";
  if (contains(path, "tetgen/")) return "a TetGen mesh";
  if (expected.value("cells", json::object()).contains("polyhedron")) return "a polyhedron";
  return expected.value("cells_3d", 1) == 0 ? "no other solid cells" : nullptr;
}

}  // namespace

TEST_SUITE("real data") {
  TEST_CASE("each file has the values of its expected.json, or gets a message that says why not") {
    if (!has_outside_data("data")) return;
    int read = 0;
    int refused = 0;
    for (const char* part : {"/meshes/", "/volumes/", "/formats/"}) {
      const std::string folder = outside_data("data") + part;
      const json files = json::parse(read_file(folder + "expected.json"));
      for (const auto& item : files.items()) {
        const std::string path = folder + item.key();
        CAPTURE(path);
        if (const char* reason = reason_to_refuse(item.key(), item.value())) {
          CHECK_FAILS_WITH(reason, datasets::read_mesh(path));
          ++refused;
        } else {
          (item.value()["kind"] == "volume" ? check_real_volume : check_real_mesh)(path,
                                                                                   item.value());
          ++read;
        }
      }
    }
    std::printf("%d files matched, and %d were refused\n", read, refused);
    CHECK(read >= 50);
  }
}
