// The mesh readers, on files written here, and the generated part.
#include "common/mesh.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "harness/checks.hpp"
#include "harness/files.hpp"

using namespace examples;
using namespace testing;

namespace {

// Two tetrahedra of volume 1/6 and 1/3, with a triangle between them in the list.
const std::vector<float> coordinates = {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1};
const std::vector<std::int32_t> connectivity = {0, 1, 2, 3, 0, 1, 2, 1, 2, 3, 4};
const std::vector<std::int32_t> ends = {4, 7, 11};
const std::vector<std::int32_t> types = {10, 5, 10};
const std::vector<double> heat = {-1.5, 2, 3, 4, 5};

Mesh read_text(const std::string& bytes) {
  const ScratchFolder folder;
  return read_mesh(folder.write("mesh é.dat", bytes));
}

void check_sample(const Mesh& mesh) {
  CHECK(mesh.points.size() == 5);
  CHECK(mesh.tetrahedra == std::vector<Tetrahedron>{{0, 1, 2, 3}, {1, 2, 3, 4}});
  CHECK(volume_of(mesh) == doctest::Approx(0.5));
  CHECK(point_field(mesh, "heat flux").values == heat);
}

template <class T>
std::string as_text(const std::vector<T>& values) {
  std::ostringstream text;
  for (const T value : values) text << value << ' ';
  return text.str();
}

/// The tests run on little-endian machines.
template <class T>
std::string as_bytes(const std::vector<T>& values, bool big_endian) {
  std::string bytes(values.size() * sizeof(T), 0);
  std::memcpy(bytes.data(), values.data(), bytes.size());
  for (auto at = bytes.begin(); big_endian && at != bytes.end(); at += sizeof(T))
    std::reverse(at, at + sizeof(T));
  return bytes;
}

std::string legacy_file(bool binary, bool version_5) {
  const auto data = [&](const auto& values) {
    return (binary ? as_bytes(values, true) : as_text(values)) + '\n';
  };
  const std::string cells =
      version_5
          ? "CELLS 4 11\nOFFSETS vtktypeint64\n" + data(std::vector<std::int64_t>{0, 4, 7, 11}) +
                "CONNECTIVITY vtktypeint32\n" + data(connectivity)
          : "CELLS 3 14\n" +
                data(std::vector<std::int32_t>{4, 0, 1, 2, 3, 3, 0, 1, 2, 4, 1, 2, 3, 4});
  return std::string("# vtk DataFile Version ") + (version_5 ? "5.1" : "2.0") + "\n\n" +
         (binary ? "BINARY" : "ASCII") +
         "\nDATASET UNSTRUCTURED_GRID\nFIELD FieldData 1\nTIME 1 1 float\n" +
         data(std::vector<float>{7}) + "POINTS 5 float\n" + data(coordinates) +
         "METADATA\nINFORMATION 0\n\n" + cells + "CELL_TYPES 3\n" + data(types) +
         "CELL_DATA 3\nVECTORS force int\n" +
         data(std::vector<std::int32_t>{3, -4, 0, 9, 9, 9, 0, 0, -1}) +
         "POINT_DATA 5\nSCALARS heat%20flux double\nLOOKUP_TABLE default\n" + data(heat);
}

std::string base64(const std::string& bytes) {
  const char* const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    unsigned group = 0;
    for (std::size_t j = i; j < i + 3; ++j)
      group = group << 8 | (j < bytes.size() ? static_cast<unsigned char>(bytes[j]) : 0);
    for (std::size_t j = 0; j < 4; ++j)
      text += i + j <= bytes.size() ? digits[group >> (18 - 6 * j) & 63] : '=';
  }
  return text;
}

struct VtuStyle {
  std::string encoding;  ///< ascii, binary, or for appended data raw or base64.
  bool zlib = false, big_endian = false, wide_header = false;

  std::string payload(const std::string& bytes) const {
    constexpr std::size_t block = 20;
    std::vector<std::uint64_t> sizes = {bytes.size()};
    std::string body = zlib ? "" : bytes;
    if (zlib) sizes = {(bytes.size() + block - 1) / block, block, bytes.size() % block};
    for (std::size_t at = 0; zlib && at < bytes.size(); at += block) {
      std::array<Bytef, 100> packed{};
      uLongf length = packed.size();
      compress(packed.data(), &length, reinterpret_cast<const Bytef*>(&bytes[at]),
               std::min(block, bytes.size() - at));
      body.append(packed.begin(), packed.begin() + length);
      sizes.push_back(length);
    }
    const std::string header =
        wide_header ? as_bytes(sizes, big_endian)
                    : as_bytes(std::vector<std::uint32_t>(sizes.begin(), sizes.end()), big_endian);
    if (encoding == "raw") return header + body;
    return zlib ? base64(header) + base64(body) : base64(header + body);
  }
};

std::string vtu_file(const VtuStyle& style, int pieces = 1) {
  const bool appends = style.encoding == "raw" || style.encoding == "base64";
  std::string appended;
  const auto array = [&](const std::string& attributes, const auto& values) {
    const std::string data = style.encoding == "ascii"
                                 ? as_text(values)
                                 : style.payload(as_bytes(values, style.big_endian));
    if (!appends)
      return "<DataArray " + attributes + " format='" + style.encoding + "'>\n" + data +
             "\n<InformationKey/></DataArray>\n";
    appended += data;
    return "<DataArray " + attributes + " format='appended' offset='" +
           std::to_string(appended.size() - data.size()) + "'/>\n";
  };
  std::string xml =
      std::string("<?xml version='1.0'?>\n<VTKFile type='UnstructuredGrid' byte_order='") +
      (style.big_endian ? "BigEndian'" : "LittleEndian'") +
      (style.wide_header ? " header_type='UInt64'" : "") +
      (style.zlib ? " compressor='vtkZLibDataCompressor'" : "") + "><UnstructuredGrid>\n";
  for (int piece = 0; piece < pieces; ++piece) {
    xml += "<Piece NumberOfPoints='5' NumberOfCells='3'><PointData>" +
           array("type='Float64' Name='heat flux'", heat);
    xml += "</PointData><Points>" + array("type='Float32' NumberOfComponents='3'", coordinates);
    xml += "</Points><Cells>" + array("type='Int32' Name='connectivity'", connectivity);
    xml += array("type='Int32' Name='offsets'", ends);
    xml += array("type='Int32' Name='types'", types) + "</Cells></Piece>\n";
  }
  xml += "</UnstructuredGrid>\n";
  if (appends)
    xml +=
        "<AppendedData encoding='" + style.encoding + "'>\n _" + appended + "\n</AppendedData>\n";
  return xml + "</VTKFile>\n";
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
    CHECK_FAILS_WITH("neither", read_text("$MeshFormat\n"));
    CHECK_FAILS_WITH("line 9: expected a number, but found \"0,5\"",
                     read_text(replaced(text, "0 0 0 1", "0,5 0 0 1")));
    CHECK_FAILS_WITH("point 0 is not finite", read_text(replaced(text, "0 0 0 1", "nan 0 0 1")));
    CHECK_FAILS_WITH("999999999999 entries",
                     read_text(replaced(text, "POINTS 5", "POINTS 999999999999")));
    CHECK_FAILS_WITH("cell 2 names a point", read_text(replaced(text, "1 2 3 4 \n", "1 2 3 5 \n")));
    CHECK_FAILS_WITH("cell 1 is a hexahedron", read_text(replaced(text, "10 5 10", "10 12 10")));
    CHECK_FAILS_WITH("cell 1 lists 3 points", read_text(replaced(text, "10 5 10", "10 10 10")));
    CHECK_FAILS_WITH("no tetrahedra", read_text(replaced(text, "10 5 10", "9 5 9")));
    CHECK_FAILS_WITH("\"heat flux\", \"force\"", point_field(read_text(text), "cold"));
    CHECK_FAILS_WITH("\"Points\": it has 15 values instead of 18",
                     read_text(replaced(vtu_file({"ascii"}), "Points='5'", "Points='6'")));
    CHECK_FAILS_WITH("ImageData", read_text("<VTKFile type='ImageData'/>"));
  }

  TEST_CASE("a damaged file gives an error or a sound mesh") {
    std::mt19937 random(3);
    const ScratchFolder folder;
    int refused = 0;
    for (const std::string& whole : {legacy_file(false, true), legacy_file(true, false),
                                     vtu_file({"raw", true}), vtu_file({"binary"})}) {
      for (int trial = 0; trial < 500; ++trial) {
        std::string bytes = whole;
        const std::size_t at = random() % bytes.size();
        if (trial % 3 == 0) {
          bytes.resize(at);
        } else {
          bytes[at] = static_cast<char>(trial % 3 == 1 ? random() : '0' + random() % 10);
        }
        try {
          const Mesh mesh = read_mesh(folder.write("mesh", bytes));
          for (const Tetrahedron& t : mesh.tetrahedra)
            CHECK(*std::max_element(t.begin(), t.end()) < mesh.points.size());
          CHECK(point_field(mesh, "").values.size() == mesh.points.size());
        } catch (const std::runtime_error& error) {
          CHECK(contains(error.what(), folder / "mesh: "));
          ++refused;
        }
      }
    }
    CHECK(refused > 1000);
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
