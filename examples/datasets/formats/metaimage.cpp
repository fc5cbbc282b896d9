// Reads MetaImage volumes, with the data attached (.mha) or detached (.mhd).
#include "datasets/formats/voxel_data.hpp"

namespace datasets {
namespace {

bool is_true(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  throw FormatError("expected True or False, but found " + excerpt(text));
}

NumberType element_type(std::string_view text) {
  std::string name = lower_case(text);
  if (!starts_with(name, "met_"))
    throw FormatError("expected a type such as MET_UCHAR, but found " + excerpt(text));
  if (io::ends_with(name, "_array")) name.resize(name.size() - 6);
  NumberType type =
      number_type(std::string_view(name).substr(std::min<std::size_t>(name.size(), 4)));
  if (name == "met_long" || name == "met_ulong") type.bytes = 4;
  return type;
}

/// Removes the header from `rest` and parses it. The key ElementDataFile is its last line.
VolumeHeader take_metaimage_header(std::string_view& rest) {
  VolumeHeader header;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = trimmed(take_line(rest));
    if (line.empty() || line[0] == '#' || starts_with(line, "//")) continue;
    if (header.add(line, '=', number) == "elementdatafile") break;
  }
  return header;
}

}  // namespace

VoxelGrid parse_metaimage(const Source& source) {
  VoxelStorage storage;
  storage.attached = source.bytes;
  const VolumeHeader header = take_metaimage_header(storage.attached);
  // Reads an optional key that has several spellings. If more than one is present, the last wins.
  const auto optional = [&](std::initializer_list<const char*> keys, auto& value, auto parse) {
    for (const char* key : keys) {
      if (header.has(key)) value = header.read(key, parse);
    }
  };
  header.read("NDims", [](std::string_view text) {
    if (text != "3") throw FormatError("expected 3, but found " + excerpt(text));
  });
  VoxelGrid volume;
  volume.dims = header.read(
      "DimSize", [](std::string_view text) { return checked_dimensions(parse_numbers(text, 3)); });
  optional({header.has("ElementSpacing") ? "ElementSpacing" : "ElementSize"}, volume.spacing,
           [](std::string_view text) { return checked_spacing(parse_numbers(text, 3)); });
  optional({"Origin", "Position", "Offset"}, volume.origin,
           [](std::string_view text) { return checked_origin(parse_numbers(text, 3)); });

  storage.type = header.read("ElementType", element_type);
  optional({"ElementNumberOfChannels"}, storage.components,
           [](std::string_view text) { return parse_count(text, "a count"); });
  optional({"ElementByteOrderMSB", "BinaryDataByteOrderMSB"}, storage.big_endian, is_true);
  optional({"HeaderSize"}, storage.bytes_skipped, parse_skip);
  bool binary = true;
  bool compressed = false;
  optional({"BinaryData"}, binary, is_true);
  optional({"CompressedData"}, compressed, is_true);
  if (!binary) storage.encoding = VoxelStorage::Encoding::text;
  if (compressed) storage.encoding = VoxelStorage::Encoding::deflate;
  header.read("ElementDataFile", [&](std::string_view text) {
    if (lower_case(text) != "local") storage.files = data_files(text, storage.attached);
  });
  read_voxels(storage, source, volume);
  return volume;
}

}  // namespace datasets
