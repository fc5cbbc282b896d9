// Small meshes and volumes in each format, written with none of the readers' code.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

namespace testing {

// Two tetrahedra of volume 1/6 and 1/3, with a triangle between them in the list.
namespace two_cells {
inline const std::vector<float> coordinates = {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1};
inline const std::vector<std::int32_t> connectivity = {0, 1, 2, 3, 0, 1, 2, 1, 2, 3, 4};
inline const std::vector<std::int32_t> ends = {4, 7, 11};
inline const std::vector<std::int32_t> types = {10, 5, 10};
inline const std::vector<double> heat = {-1.5, 2, 3, 4, 5};
}  // namespace two_cells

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

inline std::string legacy_file(bool binary, bool version_5) {
  using namespace two_cells;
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

inline std::string base64(const std::string& bytes) {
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

/// In zlib's wrapper.
inline std::string deflated(const std::string& bytes) {
  uLongf length = compressBound(bytes.size());
  std::string packed(length, 0);
  compress(reinterpret_cast<Bytef*>(packed.data()), &length,
           reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return packed.substr(0, length);
}

inline std::string gzipped(const std::string& bytes) {
  // The same data in another wrapper: zlib's has 2 bytes before it and 4 after.
  const std::string packed = deflated(bytes);
  const std::vector<std::uint32_t> end = {
      static_cast<std::uint32_t>(
          ::crc32(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size())),
      static_cast<std::uint32_t>(bytes.size())};
  return "\x1f\x8b\x08" + std::string(7, 0) + packed.substr(2, packed.size() - 6) +
         as_bytes(end, false);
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
      const std::string packed = deflated(bytes.substr(at, block));
      body += packed;
      sizes.push_back(packed.size());
    }
    const std::string header =
        wide_header ? as_bytes(sizes, big_endian)
                    : as_bytes(std::vector<std::uint32_t>(sizes.begin(), sizes.end()), big_endian);
    if (encoding == "raw") return header + body;
    return zlib ? base64(header) + base64(body) : base64(header + body);
  }
};

inline std::string vtu_file(const VtuStyle& style, int pieces = 1) {
  using namespace two_cells;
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

/// A .vti with one array on its points. Binary data is taken to be compressed.
inline std::string image_file(const std::string& extent, const std::string& attributes,
                              const std::string& data) {
  return "<VTKFile type='ImageData' compressor='vtkZLibDataCompressor'>\n"
         "<ImageData Origin='1 2 3' Spacing='0.5 1 2'>\n<Piece Extent='" +
         extent + "'><PointData>\n<DataArray Name='value' " + attributes + '>' + data +
         "</DataArray>\n</PointData></Piece>\n</ImageData></VTKFile>\n";
}

/// 3 x 2 x 2 of them, from the origin (1, 2, 3) with the spacing (0.5, 1, 2).
inline const std::vector<std::int16_t> twelve_voxels = {-300, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1000};

/// Their headers, up to where the data is described.
inline const std::string nrrd_start =
    "NRRD0004\n# a comment\ntype: signed short int\ndimension: 3\nsizes: 3 2 2\n"
    "space directions: (0.3,0.4,0) (0, -1, 0) (0,0,2)\nspace origin: (1,2,3)\nsizes:=mine\n"
    "endian: big\n";
inline const std::string metaimage_start =
    "ObjectType = Image\nNDims = 3\nDimSize = 3 2 2\nElementSpacing = 0.5 1 2\nOffset = 1 2 3\n"
    "ElementType = MET_SHORT\nBinaryDataByteOrderMSB = True\n";

/// Files that hold all of the twelve voxels themselves.
inline std::vector<std::string> volume_files() {
  const std::string bytes = as_bytes(twelve_voxels, true);
  const std::string text = as_text(twelve_voxels);
  return {
      nrrd_start + "encoding: raw\n\n" + bytes,
      nrrd_start + "encoding: raw\nbyte skip: -1\n\njunk" + bytes,
      nrrd_start + "encoding: ASCII\n\n" + text,
      nrrd_start + "encoding: hex\n\nFED4 0001000200030004\n000500060007 00080009000a03e8\n",
      nrrd_start + "encoding: gz\nlineskip: 1\nbyteskip: 2\n\nline\n" + gzipped("ab" + bytes),
      nrrd_start + "encoding: gzip\n\n" + gzipped(bytes.substr(0, 5)) + gzipped(bytes.substr(5)),
      metaimage_start + "ElementDataFile = LOCAL\n" + bytes,
      metaimage_start + "CompressedData = True\nElementDataFile = LOCAL\n" + deflated(bytes),
      metaimage_start + "BinaryData = False\nElementDataFile = Local\n" + text,
      image_file("0 2 0 1 0 1", "type='Int16'", text),
      "# vtk DataFile Version 2.0\n\nBINARY\nDATASET STRUCTURED_POINTS\nDIMENSIONS 3 2 2\n"
      "SPACING 0.5 1 2\nORIGIN 1 2 3\nPOINT_DATA 12\nSCALARS value short\nLOOKUP_TABLE default\n" +
          bytes + '\n'};
}

/// For the points of two_cells, in SimJEB's layout.
inline const std::string results_table =
    "id,surf,x,y,z,ver_stress\n1,1,0,0,0,-1.5\n2,1,1,0,0,2\n3,0,0,1.0001,0,3\n4,2,0,0,1,4e0\n5,1,1,"
    "1,1,5\n";

}  // namespace testing
