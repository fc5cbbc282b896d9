// Reads NRRD volumes, with the data attached (.nrrd) or detached (.nhdr).
#include <algorithm>
#include <cmath>

#include "datasets/formats/voxel_data.hpp"

namespace datasets {
namespace {

constexpr std::size_t max_components = 9;  // per voxel: a 3x3 tensor

VoxelStorage::Encoding nrrd_encoding(std::string_view text) {
  using E = VoxelStorage::Encoding;
  static const std::map<std::string, E> encodings = {
      {"raw", E::raw},      {"txt", E::text},        {"text", E::text},
      {"ascii", E::text},   {"hex", E::hexadecimal}, {"gz", E::deflate},
      {"gzip", E::deflate}, {"bz2", E::bzip2},       {"bzip2", E::bzip2}};
  const auto found = encodings.find(lower_case(text));
  if (found != encodings.end()) return found->second;
  throw FormatError("expected raw, text, hex, gzip or bzip2, but found " + excerpt(text));
}

bool is_big_endian(std::string_view text) {
  const std::string order = lower_case(text);
  if (order == "big" || order == "little") return order == "big";
  throw FormatError("expected big or little, but found " + excerpt(text));
}

/// Removes "(x, y, z)" or "none" from the start of `text`, and returns the numbers separated by
/// spaces. Returns "" for "none" and for a vector of NaNs, which means the same.
std::string take_vector(std::string_view& text) {
  text = trimmed(text);
  if (starts_with(text, "none")) {
    text.remove_prefix(4);
    return "";
  }
  const std::size_t open = text.find('(');
  const std::size_t close = text.find(')', open);
  if (close == std::string_view::npos)
    throw FormatError("expected a vector such as (1,0,0), but found " + excerpt(text));
  std::string inside = lower_case(text.substr(open + 1, close - open - 1));
  std::replace(inside.begin(), inside.end(), ',', ' ');
  text.remove_prefix(close + 1);
  return inside.find_first_not_of("na ") == std::string::npos ? "" : inside;
}

/// Removes the header from `rest` and parses it.
VolumeHeader take_nrrd_header(std::string_view& rest) {
  const std::string magic = lower_case(trimmed(take_line(rest)));
  if (magic.size() != 8 || !starts_with(magic, "nrrd000") || magic[7] < '1' || magic[7] > '5')
    throw FormatError("line 1: expected NRRD0001 to NRRD0005, but found " + excerpt(magic));
  VolumeHeader header;
  for (std::size_t number = 2;; ++number) {
    const std::string_view line = trimmed(take_line(rest));
    if (line.empty()) return header;
    const std::size_t pair = line.find(":=");  // "key:=value" lines are user data
    if (line[0] == '#' || (pair != std::string_view::npos && pair < line.find(": "))) continue;
    if (header.add(line, ':', number) == "datafile" &&
        starts_with(trimmed(line.substr(line.find(':') + 1)), "LIST")) {
      return header;
    }
  }
}

/// The role of one axis of an NRRD array.
enum class Use : std::uint8_t { unknown, space, time, components };
using Uses = std::vector<Use>;

Use use_of_kind(std::string_view text) {
  const std::string kind = lower_case(text);
  if (kind == "none" || kind == "???") return Use::unknown;
  if (kind == "domain" || kind == "space") return Use::space;
  if (kind == "time") return Use::time;
  // Match suffixes, to cover kinds such as RGB-color and 3D-symmetric-matrix.
  for (const char* end : {"list", "point", "vector", "normal", "stub", "scalar", "complex", "color",
                          "gradient", "quaternion", "matrix"}) {
    if (io::ends_with(kind, end)) return Use::components;
  }
  throw FormatError("expected a kind for each axis, such as domain, but found " + excerpt(text));
}

/// Tells spatial axes from the others by the field "space directions". All are unknown if a writer
/// gave fewer vectors than axes.
Uses uses_of_directions(std::string_view text, std::size_t axes) {
  Uses uses;
  while (uses.size() != axes && !trimmed(text).empty())
    uses.push_back(take_vector(text).empty() ? Use::components : Use::space);
  return uses.size() == axes ? uses : Uses(axes, Use::unknown);
}

/// The role of each axis. "kinds" takes precedence over "space directions".
Uses uses_of_axes(const VolumeHeader& header, std::size_t axes) {
  Uses uses(axes, Use::unknown);
  if (header.has("space directions")) {
    uses = header.read("space directions",
                       [&](std::string_view text) { return uses_of_directions(text, axes); });
  }
  if (header.has("kinds")) {
    header.read("kinds", [&](std::string_view text) {
      for (Use& use : uses) {
        const Use named = use_of_kind(take_word(text));
        if (named != Use::unknown) use = named;
      }
    });
  }
  return uses;
}

/// The axis that holds a voxel's components, if there is one. The other three are spatial.
std::optional<std::size_t> component_axis(const VolumeHeader& header, const Numbers& sizes) {
  const std::size_t axes = sizes.size();
  const Uses uses = uses_of_axes(header, axes);
  const auto count = [&](Use use) { return std::count(uses.begin(), uses.end(), use); };
  const auto first = [&](Use use) {
    return std::find(uses.begin(), uses.end(), use) - uses.begin();
  };
  if (axes - count(Use::components) < 3) {
    throw FormatError("this is a " + std::to_string(axes - count(Use::components)) +
                      "D image with several components in a pixel, and no volume");
  }
  if (axes == 3) return std::nullopt;
  if (count(Use::time) != 0 || count(Use::space) == 4)
    throw FormatError("this is a series of volumes; cut one out, as `unu slice` does");
  if (count(Use::components) != 0) return first(Use::components);
  // Older files mark the component axis only by giving it a spacing of NaN.
  if (header.has("spacings")) {
    const Numbers spacings =
        header.read("spacings", [&](std::string_view text) { return parse_numbers(text, axes); });
    for (std::size_t axis = 0; axis < axes; ++axis) {
      if (uses[axis] == Use::unknown && std::isnan(spacings[axis]) && sizes[axis] <= max_components)
        return axis;
    }
  }
  return first(Use::unknown);
}

/// Removes the component axis from per-axis values, leaving the three spatial ones.
Numbers in_space(Numbers all, std::optional<std::size_t> components) {
  if (components) all.erase(all.begin() + static_cast<std::ptrdiff_t>(*components));
  return all;
}

void read_nrrd_placement(const VolumeHeader& header, std::optional<std::size_t> components,
                         VoxelGrid& volume) {
  if (header.has("space directions")) {
    volume.spacing = header.read("space directions", [](std::string_view text) {
      Numbers lengths(3);
      for (double& length : lengths) {
        std::string words;
        while (words.empty()) words = take_vector(text);
        const Numbers direction = parse_numbers(words, 3);
        length = std::hypot(direction[0], direction[1], direction[2]);
      }
      return checked_spacing(lengths);
    });
  } else if (header.has("spacings")) {
    volume.spacing = header.read("spacings", [&](std::string_view text) {
      Numbers spacing = in_space(parse_numbers(text, components ? 4 : 3), components);
      for (double& step : spacing) step = std::isnan(step) ? 1 : step;  // as in ITK
      return checked_spacing(spacing);
    });
  }
  if (header.has("space origin")) {
    header.read("space origin", [&](std::string_view text) {
      const std::string origin = take_vector(text);
      if (!origin.empty()) volume.origin = checked_origin(parse_numbers(origin, 3));
    });
  }
}

}  // namespace

VoxelGrid parse_nrrd(const Source& source) {
  VoxelStorage storage;
  storage.attached = source.bytes;
  const VolumeHeader header = take_nrrd_header(storage.attached);
  const std::size_t axes = header.read("dimension", [](std::string_view text) {
    if (text == "3" || text == "4") return parse_count(text, "a count");
    throw FormatError("expected 3, or 4 with an axis of components, but found " + excerpt(text));
  });
  const Numbers sizes =
      header.read("sizes", [&](std::string_view text) { return parse_numbers(text, axes); });
  const std::optional<std::size_t> components = component_axis(header, sizes);
  VoxelGrid volume;
  header.read("sizes", [&](std::string_view /*text*/) {
    volume.dims = checked_dimensions(in_space(sizes, components));
    if (!components) return;
    if (!is_index(sizes[*components] - 1, max_components))
      throw FormatError("a voxel must have 1 to 9 components; a series is not read");
    storage.components = static_cast<std::size_t>(sizes[*components]);
    for (std::size_t axis = 0; axis < *components; ++axis) storage.stride *= volume.dims[axis];
  });
  read_nrrd_placement(header, components, volume);

  storage.type = header.read("type", number_type);
  storage.encoding = header.read("encoding", nrrd_encoding);
  if (storage.type.bytes > 1 && storage.encoding != VoxelStorage::Encoding::text)
    storage.big_endian = header.read("endian", is_big_endian);
  if (header.has("line skip")) {
    storage.lines_skipped = header.read(
        "line skip", [](std::string_view text) { return parse_count(text, "a count"); });
  }
  if (header.has("byte skip")) storage.bytes_skipped = header.read("byte skip", parse_skip);
  if (header.has("data file")) {
    storage.files = header.read(
        "data file", [&](std::string_view text) { return data_files(text, storage.attached); });
  }
  read_voxels(storage, source, volume);
  return volume;
}

}  // namespace datasets
