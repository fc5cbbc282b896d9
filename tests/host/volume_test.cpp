// The volume readers, and the ray caster that uses them.
#include <bzlib.h>

#include "datasets/input.hpp"
#include "harness/shell.hpp"
#include "host/sample_files.hpp"

using namespace datasets;
using namespace testing;

namespace {

VoxelGrid volume_from(const std::string& bytes, const std::string& name = "scan é 1",
                      const InputOptions& options = {}) {
  const ScratchFolder folder;
  return read_volume(folder.write(name, bytes), "", options);
}

void check_twelve(const VoxelGrid& volume) {
  CHECK(volume.dims == Dimensions{3, 2, 2});
  CHECK(volume.spacing == Point{0.5, 1, 2});
  CHECK(volume.values == std::vector<float>(twelve_voxels.begin(), twelve_voxels.end()));
}

/// The options of a view along -x, in which the middle pixel's ray runs through a volume's middle.
const std::string along_x = " --size 9x9 --azimuth 0 --elevation 0 --fov 0 --gpu t4";

}  // namespace

TEST_SUITE("volumes") {
  TEST_CASE("each format and encoding gives the same voxels, and the same mesh") {
    const ScratchFolder folder;
    for (const std::string& file : volume_files()) {
      CAPTURE(file);
      check_twelve(volume_from(file));
      CHECK(volume_from(file).origin == Point{1, 2, 3});
      const Mesh mesh = read_mesh(folder.write("volume", file));
      CHECK(mesh.tetrahedra.size() == 12);
      CHECK(volume_of(mesh) == doctest::Approx(2));
      CHECK(mesh.points.at(11) == Point{2, 3, 5});
      CHECK(point_field(mesh, "value").values.at(11) == 1000);
    }
    std::string bytes = as_bytes(twelve_voxels, true);
    std::string packed(200, 0);
    unsigned length = packed.size();
    BZ2_bzBuffToBuffCompress(packed.data(), &length, bytes.data(), bytes.size(), 1, 0, 0);
    check_twelve(volume_from(nrrd_start + "encoding: bzip2\n\n" + packed.substr(0, length)));
  }

  TEST_CASE("detached headers, as saved on Windows, name one file, a list or a pattern") {
    const ScratchFolder folder;
    const std::string bytes = as_bytes(twelve_voxels, true);
    folder.write("all é.raw", "head" + bytes);
    folder.write("s008.raw", bytes.substr(0, 12));
    folder.write("s010.raw", bytes.substr(12));
    const std::string nrrd = replaced(nrrd_start, "dimension", "Dimension") + "encoding: raw\n";
    for (const std::string& header :
         {nrrd + "byte skip: 4\ndata file: ./all é.raw", nrrd + "data file: s%03d.raw 8 10 2\n",
          nrrd + "data file: LIST\ns008.raw\ns010.raw\n",
          metaimage_start + "\nHEADERSIZE = -1\nElementDataFile = all é.raw\n",
          metaimage_start + "ElementDataFile = LIST 2D\ns008.raw\ns010.raw\n"}) {
      CAPTURE(header);
      std::string text = "\xef\xbb\xbf";
      for (const char c : header) text += c == '\n' ? "\r\n" : std::string(1, c);
      check_twelve(read_volume(folder.write("header", text)));
    }
    CHECK_FAILS_WITH("header: it names \"gone.raw\"",
                     read_volume(folder.write("header", nrrd + "data file: gone.raw")));
    CHECK_FAILS_WITH("header: s008.raw: it has 12 bytes",
                     read_volume(folder.write("header", nrrd + "data file: s008.raw")));
  }

  TEST_CASE("a raw volume takes its layout from its name or from options") {
    InputOptions options;
    options.raw.spacing = {0.5, 1, 2};
    const std::string little = as_bytes(twelve_voxels, false);
    check_twelve(volume_from(little, "box2_3x2x2_int16.raw", options));
    check_twelve(volume_from(gzipped(little), "3X2X2_INT16.RAW.gz", options));
    options.raw = {Dimensions{3, 2, 2}, "short", true, {0.5, 1, 2}};
    check_twelve(volume_from(as_bytes(twelve_voxels, true), "9x9x9_uint8", options));
    // These begin as gzip and XML do.
    CHECK(volume_from("\x1f\x8b", "2x1x1.raw").values == std::vector<float>{31, 139});
    CHECK(volume_from("<?", "1x1x2.bin").values == std::vector<float>{60, 63});
    CHECK_FAILS_WITH("has 24 bytes, but 3x2x2 voxels of uint8 take 12",
                     volume_from(little, "3x2x2.raw"));
    CHECK_FAILS_WITH("does not say its size", volume_from(little, "head.raw"));
  }

  TEST_CASE("components give their magnitude, and cells and pieces keep their places") {
    CHECK(volume_from("NRRD0005\ntype: int8_t\ndimension: 4\nsizes: 2 1 1 2\nspacings: nan 1 1 1\n"
                      "encoding: text\n\n3 -4 5 12")
              .values == std::vector<float>{5, 13});
    const auto pieces = [](const std::string& second) {
      const auto piece = [](const std::string& extent, const char* values) {
        return "<Piece Extent='" + extent + "'><CellData><DataArray type='Float64' Name='c'>" +
               values + "</DataArray></CellData></Piece>";
      };
      return volume_from("<VTKFile type='ImageData'><ImageData>" + piece("0 1 0 2 5 6", "2 4") +
                         piece(second, "1 3") + "</ImageData></VTKFile>");
    };
    const VoxelGrid volume = pieces("-1 0 0 2 5 6");
    CHECK(volume.values == std::vector<float>{1, 2, 3, 4});
    CHECK(nlohmann::json::parse(describe_as_json(volume)) == nlohmann::json::parse(R"({
      "dims": [3, 3, 2], "spacing": [1, 1, 1], "origin": [-1, 0, 5], "field": "c",
      "values_on": "cells", "min": 1, "max": 4, "mean": 2.5})"));
    CHECK_FAILS_WITH("do not fill their box", pieces("900000 900001 0 2 5 6"));
    CHECK_FAILS_WITH("this is a mesh", volume_from(vtu_file({"ascii"})));
  }

  TEST_CASE("a mistake is named with its file and place") {
    const std::string nrrd = volume_files()[0];
    const auto with = [&](const char* from, const char* to) {
      volume_from(replaced(nrrd, from, to));
    };
    CHECK_FAILS_WITH("scan é 1: line 5: sizes: a size must be", with("3 2 2", "3 -2 2"));
    CHECK_FAILS_WITH("line 5: sizes: a grid of", with("3 2 2", "4294967296 4294967296 1"));
    CHECK_FAILS_WITH("passes the limit of 1073741824", with("3 2 2", "2000 2000 2000"));
    CHECK_FAILS_WITH("it has 24 bytes, but", with("3 2 2", "1000 1000 1000"));
    CHECK_FAILS_WITH("it has 24 bytes, but", with("3 2 2", "2 2 2"));
    CHECK_FAILS_WITH("line 6: space directions: a spacing must be finite", with("0.3", "nan"));
    CHECK_FAILS_WITH("line 3: type: expected a number type", with("signed short int", "block"));
    CHECK_FAILS_WITH("lacks \"endian\"", with("endian: big\n", ""));
    CHECK_FAILS_WITH("line 3: \"type\" has another value on line 2",
                     with("# a comment", "type: int"));
    CHECK_FAILS_WITH("line 4: ElementSpacing: expected a number, but found \"0,5\"; the format has",
                     volume_from(replaced(volume_files()[6], "0.5", "0,5")));
    const std::string gzip = nrrd_start + "encoding: gzip\n\n";
    CHECK_FAILS_WITH("inflates to more than", volume_from(gzip + gzipped(std::string(1 << 22, 0))));
    CHECK_FAILS_WITH("is truncated", volume_from(gzip + gzipped(std::string(24, 0)).substr(0, 19)));
  }

  TEST_CASE("raycast takes nine loads a sample, and composites as the closed form says") {
    Shell shell;
    shell.folder.write("8x4x4.raw", std::string(128, 7));
    shell.folder.write("red.csv", "0,1,0,0,0.25\n255,1,0,0,0.25\n");
    const std::string command =
        "raycast_cpu 8x4x4.raw --schedule plain --transfer red.csv" + along_x;
    const auto check_middle = [&](const std::string& options, int samples, double transmittance) {
      shell.expect_success(command + " --out . " + options);
      CHECK(shell.report().pixels.requests[40] == 9 * samples);
      const double red = 1 - transmittance + 0.04 * transmittance;  // over the background
      CHECK(shell.image(".").at(40)[0] == std::lround(255 * red));
    };
    check_middle("", 8, std::pow(0.75, 8));
    check_middle("--step 0.25", 32, std::pow(0.75, 8));
    check_middle("--termination 0.5", 3, std::pow(0.75, 3));
    CHECK(shell.report().allocation("image").stores.active_lanes == 81);
  }

  TEST_CASE("raycast interpolates, with y to the right and z up") {
    Shell shell;
    shell.folder.write("1x2x2.raw", std::string("\0\x50\xa0\xf0", 4));
    shell.folder.write("grey.csv", "0,0,0,0,1\n255,1,1,1,1\n");
    shell.expect_success("raycast_cpu 1x2x2.raw --transfer grey.csv --shading 0 --out ." + along_x);
    const std::vector<io::Rgb> image = shell.image(".");
    CHECK(image.at(4 * 9 + 4)[1] == 120);
    CHECK(image.at(7 * 9 + 1)[1] == 0);
    CHECK(image.at(7 * 9 + 7)[1] == 80);
    CHECK(image.at(1 * 9 + 1)[1] == 160);
  }

  TEST_CASE("the programs describe, warn and refuse") {
    Shell shell;
    shell.folder.write("v", as_bytes(twelve_voxels, true));
    const std::string layout = " v --dims 3x2x2 --type int16 --big-endian --spacing 1 2 3 --info";
    shell.expect_success("raycast_cpu" + layout);
    const auto info = nlohmann::json::parse(shell.output);
    CHECK(info["spacing"][2] == 3);
    CHECK(info["mean"].get<double>() == doctest::Approx(755.0 / 12));
    shell.expect_success("olbvh_raymarcher_cpu" + layout);
    CHECK(nlohmann::json::parse(shell.output)["volume"].get<double>() == doctest::Approx(12));

    shell.folder.write("cut.nrrd", volume_files()[0].substr(0, 180));
    shell.expect_refusal("raycast_cpu cut.nrrd", "raycast: cut.nrrd: the data from byte");
    shell.expect_refusal("raycast_cpu v --dims 3x4", "like 256x256x113");
    shell.expect_refusal("raycast_cpu --field pressure", "it has \"density\"");
    CHECK_FALSE(std::filesystem::exists(shell.folder / "out"));

    shell.folder.write("gap.vti", image_file("0 1 0 0 0 0", "type='Float32'", "1 nan"));
    shell.expect_success("raycast_cpu gap.vti" + along_x);
    CHECK(contains(shell.output, "not finite at 1 of its voxels, first at voxel 1"));
  }
}
