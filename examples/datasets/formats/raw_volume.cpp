// Reads raw volumes. They have no header, so the file name or the options give their layout.
#include "datasets/formats/voxel_data.hpp"

namespace datasets {
namespace {

/// The number type that a file name mentions, such as "uint16"; empty if there is none.
std::string type_in(const std::string& name) {
  // A name comes before any that is a substring of it, as uint8 comes before int8.
  for (const char* type : {"uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64",
                           "float32", "float64", "uchar", "ushort", "short", "float", "double"}) {
    if (name.find(type) != std::string::npos) return type;
  }
  return "";
}

}  // namespace

std::optional<Dimensions> dimensions_in(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::optional<Dimensions> found;
  Numbers sizes;  // the current run of numbers separated by 'x'
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end =
        std::find_if_not(text.begin() + at, text.end(), is_digit) - text.begin();
    if (end != at)
      sizes.push_back(parse_number(text.substr(at, std::min<std::size_t>(end - at, 30))));
    if (end == at || end == text.size() || (text[end] | 32) != 'x') {
      if (sizes.size() == 3) found = checked_dimensions(sizes);
      sizes.clear();
    }
    at = end + 1;
  }
  return found;
}

VoxelGrid parse_raw_volume(const Source& source, const RawLayout& layout) {
  const std::string name = lower_case(source.name);
  const std::optional<Dimensions> dims = layout.dims ? layout.dims : dimensions_in(name);
  if (!dims) {
    throw FormatError(
        "a raw volume does not say its size; give its header (.mhd or .nhdr) if it has one, or "
        "--dims and --type, or name it like head_256x256x113_uint16.raw");
  }
  VoxelGrid volume;
  volume.dims = checked_dimensions({dims->begin(), dims->end()});
  volume.spacing = checked_spacing({layout.spacing.begin(), layout.spacing.end()});

  VoxelStorage storage;
  const std::string type = layout.type.empty() ? type_in(name) : layout.type;
  storage.type = number_type(type.empty() ? "uint8" : type);
  storage.big_endian = layout.big_endian;
  storage.attached = source.bytes;
  const std::size_t needed = product(volume.dims) * storage.type.bytes;
  if (io::ends_with(name, ".gz")) {
    storage.encoding = VoxelStorage::Encoding::deflate;
  } else if (source.bytes.size() != needed) {
    throw FormatError("the file has " + std::to_string(source.bytes.size()) + " bytes, but " +
                      spell_dimensions(volume.dims) + " voxels of " +
                      (type.empty() ? "uint8" : type) + " take " + std::to_string(needed) +
                      "; check --dims and --type");
  }
  read_voxels(storage, source, volume);
  return volume;
}

}  // namespace datasets
