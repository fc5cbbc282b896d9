// NRRD, with the data attached (.nrrd) or detached (.nhdr).
#include <algorithm>
#include <cmath>

#include "datasets/formats/voxel_data.hpp"

namespace datasets {
namespace {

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

/// Removes the first "(x, y, z)" from `text`, and what is before it, such as "none".
Numbers take_vector(std::string_view& text) {
  const std::size_t open = text.find('(');
  const std::size_t close = text.find(')', open);
  if (close == std::string_view::npos)
    throw FormatError("expected a vector such as (1,0,0), but found " + excerpt(trimmed(text)));
  std::string inside(text.substr(open + 1, close - open - 1));
  std::replace(inside.begin(), inside.end(), ',', ' ');
  text.remove_prefix(close + 1);
  return parse_numbers(inside, 3);
}

/// Leaves what follows the header in `rest`.
VolumeHeader take_nrrd_header(std::string_view& rest) {
  const std::string magic = lower_case(trimmed(take_line(rest)));
  if (magic.size() != 8 || !starts_with(magic, "nrrd000") || magic[7] < '1' || magic[7] > '5')
    throw FormatError("line 1: expected NRRD0001 to NRRD0005, but found " + excerpt(magic));
  VolumeHeader header;
  for (std::size_t number = 2;; ++number) {
    const std::string_view line = trimmed(take_line(rest));
    if (line.empty()) return header;
    const std::size_t pair = line.find(":=");  // the user's own keys
    if (line[0] == '#' || (pair != std::string_view::npos && pair < line.find(": "))) continue;
    if (header.add(line, ':', number) == "datafile" &&
        starts_with(trimmed(line.substr(line.find(':') + 1)), "LIST")) {
      return header;
    }
  }
}

/// Which axis holds a voxel's components, if any does. The other three are in space.
std::optional<std::size_t> component_axis(const VolumeHeader& header, std::size_t axes) {
  enum Use : std::uint8_t { unknown, space, time, components };
  std::vector<Use> uses(axes, unknown);
  if (header.has("space directions")) {
    header.read("space directions", [&](std::string_view text) {
      for (Use& use : uses) {
        text = trimmed(text);
        use = starts_with(text, "none") ? components : text.empty() ? unknown : space;
        text.remove_prefix(use == components ? 4 : std::min(text.find(')'), text.size() - 1) + 1);
      }
      // Some writers give only the three vectors.
      if (uses.back() == unknown) uses.assign(axes, unknown);
    });
  }
  if (header.has("kinds")) {
    header.read("kinds", [&](std::string_view text) {
      for (Use& use : uses) {
        const std::string kind = lower_case(take_word(text));
        if (kind.empty()) throw FormatError("expected a kind for each axis");
        if (kind == "none" || kind == "???") continue;
        use = kind == "domain" || kind == "space" ? space : kind == "time" ? time : components;
      }
    });
  }
  const auto count = [&](Use use) { return std::count(uses.begin(), uses.end(), use); };
  if (axes - count(components) < 3) {
    throw FormatError("this is a " + std::to_string(axes - count(components)) +
                      "D image with several components in a pixel, and no volume");
  }
  if (axes == 3) return std::nullopt;
  if (count(time) != 0 || count(space) == 4)
    throw FormatError("this is a series of volumes; cut one out, as `unu slice` does");
  return std::find(uses.begin(), uses.end(), count(components) != 0 ? components : unknown) -
         uses.begin();
}

/// One for each of the three axes in space.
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
        const Numbers direction = take_vector(text);
        length = std::hypot(direction[0], direction[1], direction[2]);
      }
      return checked_spacing(lengths);
    });
  } else if (header.has("spacings")) {
    volume.spacing = header.read("spacings", [&](std::string_view text) {
      Numbers spacing = in_space(parse_numbers(text, components ? 4 : 3), components);
      for (double& step : spacing) step = std::isnan(step) ? 1 : step;  // unknown; ITK takes 1
      return checked_spacing(spacing);
    });
  }
  if (header.has("space origin")) {
    volume.origin = header.read(
        "space origin", [](std::string_view text) { return checked_origin(take_vector(text)); });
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
  const std::optional<std::size_t> components = component_axis(header, axes);
  VoxelGrid volume;
  header.read("sizes", [&](std::string_view text) {
    const Numbers sizes = parse_numbers(text, axes);
    volume.dims = checked_dimensions(in_space(sizes, components));
    if (!components) return;
    constexpr std::size_t most_components = 9;  // a tensor's
    if (!is_index(sizes[*components] - 1, most_components))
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
