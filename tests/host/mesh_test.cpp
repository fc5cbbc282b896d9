// The mesh readers, on files written here, and the generated part.
#include "datasets/mesh.hpp"

#include <algorithm>

#include "datasets/input.hpp"
#include "harness/checks.hpp"
#include "harness/files.hpp"
#include "host/sample_files.hpp"

using namespace datasets;
using namespace testing;

namespace {

Mesh read_text(const std::string& bytes) {
  const ScratchFolder folder;
  return read_mesh(folder.write("mesh é.dat", bytes));
}

void check_sample(const Mesh& mesh) {
  CHECK(mesh.points.size() == 5);
  CHECK(mesh.tetrahedra == std::vector<Tetrahedron>{{0, 1, 2, 3}, {1, 2, 3, 4}});
  CHECK(volume_of(mesh) == doctest::Approx(0.5));
  CHECK(point_field(mesh, "heat flux").values == two_cells::heat);
}

}  // namespace

TEST_SUITE("meshes") {
  TEST_CASE("legacy files, as text and binary, in both cell layouts") {
    for (int variant = 0; variant < 4; ++variant) {
      CAPTURE(variant);
      const Mesh mesh = read_text(legacy_file(variant % 2 == 1, variant >= 2));
      check_sample(mesh);
      CHECK(point_field(mesh, "").name == "heat flux");
      CHECK(point_field(mesh, "force").values == std::vector<double>{5, 3, 3, 3, 1});
    }
  }

  TEST_CASE("text saved on Windows") {
    for (const std::string& clean : {legacy_file(false, false), vtu_file({"ascii"})}) {
      std::string text = "\xef\xbb\xbf";
      for (const char c : clean) text += c == '\n' ? "\r\n" : std::string(1, c);
      check_sample(read_text(text));
    }
  }

  TEST_CASE("VTU in each encoding") {
    for (const char* encoding : {"ascii", "binary", "raw", "base64"}) {
      for (int flags = 0; flags < 8; ++flags) {
        CAPTURE(flags);
        check_sample(
            read_text(vtu_file({encoding, (flags & 1) != 0, (flags & 2) != 0, (flags & 4) != 0})));
      }
    }
  }

  TEST_CASE("indices start again in each piece") {
    const Mesh mesh = read_text(vtu_file({"raw", true}, 2));
    CHECK(mesh.tetrahedra.at(3) == Tetrahedron{6, 7, 8, 9});
    CHECK(mesh.fields.at(0).values.size() == 10);
  }

  TEST_CASE("a mistake is named with its file and place") {
    const std::string text = legacy_file(false, false);
    CHECK_FAILS_WITH("/no/such.vtu: No such file", read_mesh("/no/such.vtu"));
    CHECK_FAILS_WITH("mesh é.dat: the file is empty", read_text(""));
    CHECK_FAILS_WITH("neither", read_text("solid part\n"));
    CHECK_FAILS_WITH("line 9: expected a number, but found \"0,5\"",
                     read_text(replaced(text, "0 0 0 1", "0,5 0 0 1")));
    CHECK_FAILS_WITH("point 0 is not finite", read_text(replaced(text, "0 0 0 1", "nan 0 0 1")));
    CHECK_FAILS_WITH("999999999999 entries",
                     read_text(replaced(text, "POINTS 5", "POINTS 999999999999")));
    CHECK_FAILS_WITH("cell 2 names a point", read_text(replaced(text, "1 2 3 4 \n", "1 2 3 5 \n")));
    CHECK_FAILS_WITH("cell 1 is a polyhedron", read_text(replaced(text, "10 5 10", "10 42 10")));
    CHECK_FAILS_WITH("cell 1 is of type 99", read_text(replaced(text, "10 5 10", "10 99 10")));
    CHECK_FAILS_WITH("take fewer than", read_text(replaced(text, "CELLS 3", "CELLS 2")));
    CHECK_FAILS_WITH("cell 1 lists 3 points", read_text(replaced(text, "10 5 10", "10 10 10")));
    CHECK_FAILS_WITH("no tetrahedra", read_text(replaced(text, "10 5 10", "9 5 9")));
    CHECK_FAILS_WITH("\"heat flux\", \"force\"", point_field(read_text(text), "cold"));
    CHECK_FAILS_WITH("\"Points\": it has 15 values instead of 18",
                     read_text(replaced(vtu_file({"ascii"}), "Points='5'", "Points='6'")));
    CHECK_FAILS_WITH("ImageData has no Piece", read_text("<VTKFile type='ImageData'/>"));
    CHECK_FAILS_WITH("piece 0: cell 2 names a point, 7,",
                     read_text(replaced(vtu_file({"ascii"}, 2), "1 2 3 4 \n", "1 2 3 7 \n")));
  }

  TEST_CASE("a format that is not read is named, with a converter") {
    const ScratchFolder folder;
    const auto open = [&](const char* name, const char* text) {
      read_mesh(folder.write(name, text));
    };
    CHECK_FAILS_WITH("a.txt: this is a Gmsh mesh, which is not read; convert it with: gmsh",
                     open("a.txt", "$MeshFormat\n4.1 0 8\n"));
    CHECK_FAILS_WITH("TetGen mesh, which is not read; convert it with: meshio",
                     open("a.NODE", "4 3 0 0\n"));
    CHECK_FAILS_WITH("a surface", open("a.obj", "v 0 0 0\n"));
    CHECK_FAILS_WITH("a surface", open("a.vtp", "<VTKFile type='PolyData'/>"));
    CHECK_FAILS_WITH("CR alone", open("a.vtk", "# vtk DataFile\r\rASCII\r"));
    CHECK_FAILS_WITH("UTF-16", open("a.vtk", "\xff\xfe#"));
  }

  TEST_CASE("sizes that lie and data that inflates are refused before they cost memory") {
    const std::string xml = vtu_file({"raw", true});
    CHECK_FAILS_WITH("line 4: the array \"Points\": 999999999999 more entries would pass the limit",
                     read_text(replaced(xml, "Points='5'", "Points='999999999999'")));
    CHECK_FAILS_WITH("it has 15 values instead of 300000000",
                     read_text(replaced(xml, "Points='5'", "Points='100000000'")));
    const std::string bomb = deflated(std::string(1 << 22, 0));
    const std::vector<std::uint32_t> header = {1, 8, 0, static_cast<std::uint32_t>(bomb.size())};
    CHECK_FAILS_WITH("block 0 inflates to more than the 8 bytes",
                     read_text(image_file("0 1 0 1 0 1", "type='UInt8' format='binary'",
                                          base64(as_bytes(header, false)) + base64(bomb))));
    std::string nested;
    for (int i = 0; i < 200000; ++i) nested += "<VTKFile>";
    CHECK_FAILS_WITH("line 1: the XML is damaged", read_text(nested));

    const ScratchFolder folder;
    const std::string path = folder.write("part.vtu", xml);
    const auto limited = [&](std::size_t InputLimits::* limit, std::size_t most) {
      InputOptions options;
      options.limits.*limit = most;
      return read_mesh(path, options);
    };
    check_sample(limited(&InputLimits::tetrahedra, 2));
    CHECK_FAILS_WITH("the limit of 1 tetrahedra", limited(&InputLimits::tetrahedra, 1));
    CHECK_FAILS_WITH("the limit of 30 numbers", limited(&InputLimits::numbers, 30));
    CHECK_FAILS_WITH("its limit of size", limited(&InputLimits::bytes, xml.size() - 1));
  }

  TEST_CASE("an index joins the files that it names") {
    const ScratchFolder folder;
    std::filesystem::create_directory(folder / "pièces 1");
    folder.write("pièces 1/a.vtu", vtu_file({"base64", true}));
    folder.write("b.vtu", replaced(vtu_file({"ascii"}), "heat flux", "other"));
    const auto index = [&](const std::string& second) {
      return read_mesh(folder.write(
          "all.pvtu",
          "<VTKFile type='PUnstructuredGrid'><PUnstructuredGrid>\n<Piece Source='pièces "
          "1\\a.vtu'/>\n<Piece Source='" +
              second + "'/></PUnstructuredGrid></VTKFile>"));
    };
    const Mesh mesh = index("b.vtu");
    CHECK(mesh.tetrahedra.at(3) == Tetrahedron{6, 7, 8, 9});
    CHECK(std::isnan(point_field(mesh, "OTHER").values.at(4)));
    CHECK(point_field(mesh, "other").values.at(5) == -1.5);
    CHECK_FAILS_WITH("all.pvtu: line 3: it names \"c.vtu\", and there is no", index("c.vtu"));
    CHECK_FAILS_WITH("all.pvtu: all.pvtu: expected a VTKFile that holds a grid", index("all.pvtu"));
    CHECK_FAILS_WITH("listed twice", index("pièces 1\\a.vtu"));
  }

  TEST_CASE("a file may be compressed as a whole") {
    check_sample(read_text(gzipped(legacy_file(true, true))));
  }

  TEST_CASE("ghost cells, strings and bits are left out") {
    for (const bool binary : {false, true}) {
      CAPTURE(binary);
      const std::string strings =
          binary ? "\xc3one\xc0\x80\x41" + std::string(65, '\n') : "one\n\nb%20c";
      const std::string bits = binary ? "\xa0" : "1 0 1";
      const std::string ghosts = binary ? std::string("\1\0\0", 3) : "1 0 0";
      std::string text = legacy_file(binary, false);
      text.append("CELL_DATA 3\nFIELD more 3\nnames 1 3 string\n").append(strings);
      text.append("\nflags 1 3 bit\n").append(bits);
      text.append("\nMETADATA\nCOMPONENT_NAMES\n\nINFORMATION 0\n\n");
      text.append("vtkGhostType 1 3 unsigned_char\n").append(ghosts);
      const Mesh mesh = read_text(text + '\n');
      CHECK(mesh.tetrahedra == std::vector<Tetrahedron>{{1, 2, 3, 4}});
      CHECK(mesh.fields.size() == 2);
    }
  }

  TEST_CASE("structured grids become tetrahedra") {
    const std::string start = "# vtk DataFile Version 3.0\n\nASCII\nDATASET ";
    const Mesh ticked =
        read_text(start +
                  "RECTILINEAR_GRID\nDIMENSIONS 3 2 2\nX_COORDINATES 3 float\n0 1 4\n"
                  "Y_COORDINATES 2 float\n0 2\nZ_COORDINATES 2 float\n1 6\n"
                  "CELL_DATA 2\nSCALARS c int\n10 20\n");
    CHECK(volume_of(ticked) == doctest::Approx(40));
    CHECK(point_field(ticked, "c").values.at(0) == 10);
    CHECK(point_field(ticked, "c").values.at(11) == 20);
    const std::string sheared = "0 0 0 1 0 0 0 1 0 1 1 0 5 0 2 6 0 2 5 1 2 6 1 2\n";
    const Mesh bare =
        read_text(start + "STRUCTURED_GRID\nDIMENSIONS 2 2 2\nPOINTS 8 float\n" + sheared);
    CHECK(volume_of(bare) == doctest::Approx(2));
    CHECK(point_field(bare, "").values == std::vector<double>{0, 0, 0, 0, 2, 2, 2, 2});
    CHECK(read_text("<VTKFile type='StructuredGrid'><StructuredGrid><Piece Extent='3 4 0 1 0 1'>"
                    "<Points><DataArray type='Float32'>" +
                    sheared + "</DataArray></Points></Piece></StructuredGrid></VTKFile>")
              .tetrahedra == bare.tetrahedra);
    const std::string axis = "<DataArray type='Float32'>1 4</DataArray>";
    CHECK(volume_of(read_text(
              "<VTKFile type='RectilinearGrid'><RectilinearGrid><Piece Extent='0 1 0 "
              "1 0 1'><Coordinates>" +
              axis + axis + axis + "</Coordinates></Piece></RectilinearGrid></VTKFile>")) ==
          doctest::Approx(27));
    CHECK_FAILS_WITH("makes 5982017994 tetrahedra, and the limit is 16777216; raycast",
                     read_text(start + "STRUCTURED_POINTS\nDIMENSIONS 1000 1000 1000\n"));
  }

  TEST_CASE("a shared edge counts once in the mean") {
    // Three edges of length 1, and six of length sqrt(2).
    CHECK(mean_edge_length(read_text(vtu_file({"ascii"}))) ==
          doctest::Approx((3 + 6 * std::sqrt(2.0)) / 9));
  }

  TEST_CASE("the generated part has holes, uneven cells and peaks of stress") {
    const Mesh mesh = make_bracket();
    std::vector<double> volumes;
    for (const Tetrahedron& corners : mesh.tetrahedra)
      volumes.push_back(signed_volume(mesh.points, corners));
    std::sort(volumes.begin(), volumes.end());
    CHECK(volumes.front() > 0);
    CHECK(volumes[volumes.size() * 19 / 20] > 5 * volumes[volumes.size() / 20]);
    CHECK(volume_of(make_bracket(0.5)) == doctest::Approx(volume_of(mesh)).epsilon(0.05));
    CHECK(std::none_of(mesh.points.begin(), mesh.points.end(), [](const Point& p) {
      return std::hypot(std::abs(p[0]) - 31, std::abs(p[1]) - 68) < 5 ||
             std::hypot(p[0], p[2] - 54) < 8;
    }));
    const std::vector<double> stress = point_field(mesh, "stress").values;
    const auto [least, most] = std::minmax_element(stress.begin(), stress.end());
    CHECK(*most > 20 * *least);
  }
}
