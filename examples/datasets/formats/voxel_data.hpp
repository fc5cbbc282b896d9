// What NRRD, MetaImage and raw volumes have in common: a header of keys, and an array of voxels.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "datasets/formats/vtk_grid.hpp"

namespace datasets {

/// Keys match in any letter case, and with or without their spaces.
class VolumeHeader {
 public:
  /// Splits the line at its first `separator`. Returns the key, as it is matched.
  std::string add(std::string_view line, char separator, std::size_t number);

  bool has(std::string_view key) const { return entries_.count(plain(key)) != 0; }

  /// Returns parse(the key's value). Errors name the line and the key.
  template <class Parse>
  auto read(std::string_view key, const Parse& parse) const {
    const auto found = entries_.find(plain(key));
    if (found == entries_.end())
      throw FormatError("the header lacks " + excerpt(key) + "; is the file cut short?");
    return at_location("line " + std::to_string(found->second.line) + ": " + std::string(key),
                       [&] { return parse(found->second.value); });
  }

 private:
  struct Entry {
    std::string_view value;
    std::size_t line;
  };

  static std::string plain(std::string_view key);

  std::map<std::string, Entry> entries_;
};

struct VoxelStorage {
  enum class Encoding : std::uint8_t { raw, text, hexadecimal, deflate, bzip2 };

  std::size_t components = 1;
  std::size_t stride = 1;  ///< From one component of a voxel to its next, in values.
  NumberType type{NumberType::unsigned_integer, 1};
  bool big_endian = false;
  Encoding encoding = Encoding::raw;
  std::size_t lines_skipped = 0;   ///< Before decompression.
  std::int64_t bytes_skipped = 0;  ///< After it. -1: the voxels are the end of the file.
  /// Each holds an equal share. If there is none, `attached` holds all.
  std::vector<std::string> files;
  std::string_view attached;
};

/// A number of bytes, or -1.
std::int64_t parse_skip(std::string_view text);

/// The files that a header names: one; "LIST", and a name on each line of `rest`; or a pattern
/// such as "slice%03d.raw 1 64 1", with the first and last number and the step.
std::vector<std::string> data_files(std::string_view value, std::string_view rest);

/// Fills in the values of a volume that has its dimensions.
void read_voxels(const VoxelStorage& storage, const Source& source, VoxelGrid& volume);

VoxelGrid parse_nrrd(const Source& source);
VoxelGrid parse_metaimage(const Source& source);
VoxelGrid parse_raw_volume(const Source& source, const RawLayout& layout);

/// The last size in the text, as in "head_64x64x32_uint16.raw".
std::optional<Dimensions> dimensions_in(std::string_view text);

}  // namespace datasets
