#include "datasets/formats/recognise.hpp"

#include "datasets/formats/voxel_data.hpp"

namespace datasets {
namespace {

using io::ends_with;

/// Throws an error for an unsupported format, with a converter if one is known. `name` is lower
/// case.
[[noreturn]] void refuse_format(const std::string& name, std::string_view start) {
  const auto named = [&](std::initializer_list<std::string_view> endings) {
    return std::any_of(endings.begin(), endings.end(),
                       [&](std::string_view ending) { return ends_with(name, ending); });
  };
  const auto convert = [](const std::string& format, const std::string& command) {
    return FormatError("this is " + format + ", which is not read; convert it with: " + command);
  };
  if (starts_with(start, "$MeshFormat") || starts_with(start, "$NOD")) {
    throw convert("a Gmsh mesh",
                  "gmsh IN.msh -save -o OUT.vtk (the cells only), or meshio convert IN.msh OUT.vtu "
                  "(with its fields)");
  }
  if (named({".node", ".ele"})) throw convert("a TetGen mesh", "meshio convert IN.node OUT.vtu");
  if (named({".inp"})) throw convert("an Abaqus deck", "meshio convert IN.inp OUT.vtu");
  if (named({".fem", ".bdf", ".nas"}))
    throw convert("a Nastran deck", "meshio convert -i nastran IN OUT.vtu");
  if (named({".obj", ".stl", ".ply", ".stp", ".step"}))
    throw FormatError("this is a surface, with no cells inside to render; give the volume mesh");
  if (named({".csv"}))
    throw FormatError("this is a table; give the mesh, and the table with --fields");
  if (starts_with(start, "PK\3\4")) throw FormatError("this is a ZIP archive; unpack it first");
  const char* const other = starts_with(start, "\x89HDF")                          ? "HDF5"
                            : named({".nii", ".nii.gz"})                           ? "NIfTI"
                            : start.size() > 132 && start.substr(128, 4) == "DICM" ? "DICOM"
                                                                                   : nullptr;
  throw FormatError(
      other != nullptr
          ? std::string(other) + " is not read; save the data as VTK, NRRD or MetaImage"
          : "this is neither VTK, NRRD nor MetaImage, and a raw volume needs --dims; it begins "
            "with " +
                excerpt(take_line(start).substr(0, 16)));
}

bool holds_voxels(FileFormat format) {
  return format != FileFormat::legacy_vtk && format != FileFormat::vtk_xml;
}

FileFormat format_of(const Source& source, const RawLayout& layout) {
  return recognise(source.name, source.bytes.substr(0, signature_bytes), layout);
}

VoxelGrid parse_voxels(FileFormat format, const Source& source, const RawLayout& layout) {
  if (format == FileFormat::raw) return parse_raw_volume(source, layout);
  return format == FileFormat::nrrd ? parse_nrrd(source) : parse_metaimage(source);
}

std::vector<VtkGrid> parse_pieces(FileFormat format, Source& source) {
  return format == FileFormat::vtk_xml ? parse_vtk_xml(source) : parse_legacy_vtk(source);
}

}  // namespace

bool is_raw(const std::string& name, const RawLayout& layout) {
  const std::string lower = lower_case(name);
  return layout.dims || ends_with(lower, ".raw") || ends_with(lower, ".raw.gz") ||
         (ends_with(lower, ".bin") && dimensions_in(name));
}

FileFormat recognise(const std::string& name, std::string_view start, const RawLayout& layout) {
  if (start.empty()) throw FormatError("the file is empty");
  if (is_raw(name, layout)) return FileFormat::raw;
  const std::string_view text = trimmed(start);
  const std::string lower = lower_case(text);
  if (starts_with(lower, "<")) return FileFormat::vtk_xml;
  const auto of_lines = [&](FileFormat format) {
    if (trimmed(text.substr(0, text.find('\n'))).find('\r') == std::string_view::npos)
      return format;
    throw FormatError("line 1 ends with CR alone; save the file with LF or CRLF");
  };
  if (starts_with(lower, "# vtk")) return of_lines(FileFormat::legacy_vtk);
  if (starts_with(lower, "nrrd")) return of_lines(FileFormat::nrrd);
  if (lower.find("ndims") != std::string::npos || starts_with(lower, "objecttype"))
    return of_lines(FileFormat::metaimage);
  refuse_format(lower_case(name), start);
}

Mesh parse_mesh(Source& source, const RawLayout& layout) {
  const FileFormat format = format_of(source, layout);
  if (!holds_voxels(format)) return to_mesh(parse_pieces(format, source), source);
  const VoxelGrid volume = parse_voxels(format, source, layout);
  std::vector<VtkGrid> pieces(1);
  Lattice& lattice = pieces[0].lattice.emplace();
  lattice.points = volume.dims;
  lattice.origin = volume.origin;
  lattice.spacing = volume.spacing;
  check_splits(lattice, source.limits);
  pieces[0].arrays.push_back({volume.name, false, 1, {volume.values.begin(), volume.values.end()}});
  return to_mesh(pieces, source);
}

VoxelGrid parse_volume(Source& source, const std::string& field, const RawLayout& layout) {
  const FileFormat format = format_of(source, layout);
  if (!holds_voxels(format)) return to_volume(parse_pieces(format, source), field);
  VoxelGrid volume = parse_voxels(format, source, layout);
  find_field({volume.name}, field);
  return volume;
}

}  // namespace datasets
