// The parts common to NRRD, MetaImage and raw volumes: a key-value header and an array of voxels.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "datasets/formats/vtk_grid.hpp"

namespace datasets {

/// A header of key-value lines. Keys are matched ignoring letter case and spaces.
class VolumeHeader {
 public:
  /// Adds header line `number`, split at its first `separator`. Returns the normalised key.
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
  std::size_t stride = 1;  ///< The distance between a voxel's components, in values.
  NumberType type{NumberType::unsigned_integer, 1};
  bool big_endian = false;
  Encoding encoding = Encoding::raw;
  std::size_t lines_skipped = 0;  ///< Lines to skip before decompressing.
  /// Bytes to skip after decompressing; -1 if the voxels are at the end of the data.
  std::int64_t bytes_skipped = 0;
  /// Detached data files, each with an equal part of the voxels. If empty, `attached` has them all.
  std::vector<std::string> files;
  std::string_view attached;
};

/// Parses a header's number of bytes to skip, which may be -1.
std::int64_t parse_skip(std::string_view text);

/// Expands a header's data file entry. `value` is one name; or "LIST", with a name on each line of
/// `rest`; or a pattern with its first number, last number and step: "slice%03d.raw 1 64 1".
std::vector<std::string> data_files(std::string_view value, std::string_view rest);

/// Reads the voxels that `storage` describes into `volume`, whose dims must be set.
void read_voxels(const VoxelStorage& storage, const Source& source, VoxelGrid& volume);

VoxelGrid parse_nrrd(const Source& source);
VoxelGrid parse_metaimage(const Source& source);
VoxelGrid parse_raw_volume(const Source& source, const RawLayout& layout);

/// The last WxHxD in a file name, as in "head_64x64x32_uint16.raw".
std::optional<Dimensions> dimensions_in(std::string_view text);

}  // namespace datasets
