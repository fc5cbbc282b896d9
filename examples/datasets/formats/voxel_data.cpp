#include "datasets/formats/voxel_data.hpp"

#include <algorithm>
#include <charconv>

#include "io/unpack.hpp"

namespace datasets {
namespace {

using Encoding = VoxelStorage::Encoding;

constexpr std::size_t max_data_files = 1 << 16;

std::vector<std::string> numbered_files(std::string_view pattern, std::string_view range) {
  const std::size_t percent = pattern.find('%');
  const std::size_t end = pattern.find_first_not_of("0123456789", percent + 1);
  if (end == std::string_view::npos || pattern[end] != 'd' || end - percent > 3)
    throw FormatError("expected a pattern such as slice%03d.raw, but found " + excerpt(pattern));
  const std::string_view digits = pattern.substr(percent + 1, end - percent - 1);
  const std::size_t width = digits.empty() ? 0 : parse_count(digits, "a width");
  const auto first = static_cast<double>(parse_count(take_word(range), "the first number"));
  const auto last = static_cast<double>(parse_count(take_word(range), "the last number"));
  const double step = trimmed(range).empty() ? 1 : parse_number(take_word(range));
  if (!is_index(std::abs(step) - 1, max_data_files) ||
      !is_index(std::floor((last - first) / step), max_data_files)) {
    throw FormatError("the numbers must name from 1 to " + std::to_string(max_data_files) +
                      " files");
  }
  std::vector<std::string> names(static_cast<std::size_t>((last - first) / step) + 1);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string number = std::to_string(std::llround(first + step * static_cast<double>(i)));
    names[i] = pattern.substr(0, percent);
    names[i].append(width - std::min(width, number.size()), starts_with(digits, "0") ? '0' : ' ');
    names[i].append(number).append(pattern.substr(end + 1));
  }
  return names;
}

std::string from_hexadecimal(std::string_view text) {
  std::string digits;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) digits += word;
  std::string bytes(digits.size() / 2, 0);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char* const pair = &digits[2 * i];
    unsigned byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2)
      throw FormatError("byte " + std::to_string(i) + " is not hexadecimal: " + excerpt({pair, 2}));
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

/// Decodes `voxels` values from each data file that it is given, and appends them to the volume.
class VoxelReader {
 public:
  VoxelReader(const VoxelStorage& storage, VoxelGrid& volume, std::size_t voxels)
      : storage_(storage),
        volume_(volume),
        voxels_(voxels),
        voxel_bytes_(storage.components * storage.type.bytes) {}

  void read(std::string_view data) {
    for (std::size_t i = 0; i < storage_.lines_skipped && !data.empty(); ++i) take_line(data);
    if (storage_.encoding == Encoding::raw) {
      read_bytes(data);
    } else if (storage_.encoding == Encoding::hexadecimal) {
      read_bytes(from_hexadecimal(data));
    } else if (storage_.encoding == Encoding::text) {
      read_text(data.substr(std::min(skipped(), data.size())));
    } else {
      read_bytes(inflated(data));
    }
  }

 private:
  std::size_t skipped() const { return std::max<std::int64_t>(storage_.bytes_skipped, 0); }

  /// The trailing bytes to tolerate, since some writers add a newline or padding. That is less than
  /// the volume's smallest slice, so a dimension that is off by one is still detected.
  std::size_t slack() const {
    const Dimensions& dims = volume_.dims;
    const std::size_t face = product(dims) / *std::max_element(dims.begin(), dims.end());
    return std::max<std::size_t>(face * voxel_bytes_ - 1, 2);
  }

  std::string inflated(std::string_view packed) const {
    constexpr std::size_t max_skipped = 1 << 24;
    if (skipped() > max_skipped) throw FormatError("over 16 MiB of it would be skipped");
    const std::size_t most =
        (storage_.bytes_skipped < 0 ? max_skipped : skipped()) + voxels_ * voxel_bytes_ + slack();
    std::string bytes;
    const io::Unpacked state =
        io::unpack(storage_.encoding == Encoding::bzip2 ? io::Packing::bzip2 : io::Packing::deflate,
                   packed, most, bytes);
    if (state == io::Unpacked::whole) return bytes;
    throw FormatError("after " + std::to_string(bytes.size()) + " bytes: the compressed data " +
                      io::describe(state, most));
  }

  void append(const Numbers& numbers) {
    for (std::size_t i = 0; i < numbers.size(); i += storage_.components)
      volume_.values.push_back(static_cast<float>(scalar_of(&numbers[i], storage_.components)));
  }

  void read_bytes(std::string_view bytes) {
    const std::size_t needed = voxels_ * voxel_bytes_;
    bytes.remove_prefix(storage_.bytes_skipped < 0 ? bytes.size() - std::min(needed, bytes.size())
                                                   : std::min(skipped(), bytes.size()));
    if (bytes.size() < needed || bytes.size() - needed > slack()) {
      throw FormatError("it has " + std::to_string(bytes.size()) + " bytes, but the size and " +
                        "type of " + spell_dimensions(volume_.dims) + " voxels call for " +
                        std::to_string(needed));
    }
    if (volume_.values.empty()) volume_.values.reserve(voxels_);
    const std::size_t batch = voxel_bytes_ * 4096;  // bounds the temporary doubles
    for (bytes = bytes.substr(0, needed); !bytes.empty();) {
      append(decode_numbers(bytes.substr(0, batch), storage_.type, storage_.big_endian));
      bytes.remove_prefix(std::min(batch, bytes.size()));
    }
  }

  void read_text(std::string_view text) {
    Numbers tuple;
    for (std::size_t voxel = 0; voxel < voxels_; ++voxel) {
      tuple.clear();
      try {
        while (tuple.size() < storage_.components) tuple.push_back(parse_number(take_word(text)));
      } catch (const FormatError& error) {
        throw FormatError("voxel " + std::to_string(voxel) + ": " + error.what());
      }
      append(tuple);
    }
    if (!trimmed(text).empty())
      throw FormatError("it has more than the " + std::to_string(voxels_) + " voxels expected");
  }

  const VoxelStorage& storage_;
  VoxelGrid& volume_;
  std::size_t voxels_, voxel_bytes_;
};

/// Reads `voxels` values from the attached data, or in equal parts from the detached files.
void read_files(const VoxelStorage& storage, const Source& source, std::size_t voxels,
                VoxelGrid& volume) {
  const std::size_t files = std::max<std::size_t>(storage.files.size(), 1);
  if (voxels % files != 0) {
    throw FormatError(spell_dimensions(volume.dims) + " voxels cannot be divided evenly among " +
                      std::to_string(files) + " files");
  }
  VoxelReader reader(storage, volume, voxels / files);
  if (storage.files.empty()) {
    at_location(
        "the data from byte " + std::to_string(source.bytes.size() - storage.attached.size()),
        [&] { reader.read(storage.attached); });
  }
  for (const std::string& name : storage.files) {
    const std::string bytes = source.read_beside(name);
    at_location(name, [&] { reader.read(bytes); });
  }
}

/// Reduces each voxel's components, which lie `stride` values apart, to their Euclidean norm.
std::vector<float> join_components(const std::vector<float>& values, const VoxelStorage& storage) {
  std::vector<float> joined(values.size() / storage.components);
  Numbers tuple(storage.components);
  for (std::size_t i = 0; i < joined.size(); ++i) {
    const std::size_t within = i % storage.stride;
    for (std::size_t c = 0; c < tuple.size(); ++c)
      tuple[c] = values[(i - within) * tuple.size() + c * storage.stride + within];
    joined[i] = static_cast<float>(scalar_of(tuple.data(), tuple.size()));
  }
  return joined;
}

}  // namespace

std::string VolumeHeader::plain(std::string_view key) {
  std::string lower = lower_case(key);
  lower.erase(std::remove_if(lower.begin(), lower.end(), io::is_space), lower.end());
  return lower;
}

std::string VolumeHeader::add(std::string_view line, char separator, std::size_t number) {
  constexpr std::size_t max_entries = 1 << 16;
  const std::string location = "line " + std::to_string(number) + ": ";
  const std::size_t at = line.find(separator);
  if (at == std::string_view::npos) {
    throw FormatError(location + "expected a key, \"" + separator + "\" and a value, but found " +
                      excerpt(line));
  }
  if (entries_.size() == max_entries) throw FormatError(location + "the header has too many keys");
  const Entry entry{trimmed(line.substr(at + 1)), number};
  const auto known = entries_.emplace(plain(line.substr(0, at)), entry).first;
  if (known->second.value != entry.value && known->first != "comment") {
    throw FormatError(location + excerpt(trimmed(line.substr(0, at))) +
                      " has another value on line " + std::to_string(known->second.line));
  }
  return known->first;
}

std::int64_t parse_skip(std::string_view text) {
  return text == "-1" ? -1 : static_cast<std::int64_t>(parse_count(text, "a count or -1"));
}

std::vector<std::string> data_files(std::string_view value, std::string_view rest) {
  std::string_view after = value;
  const std::string_view first = take_word(after);
  std::string_view ahead = after;
  if (first.find('%') != std::string_view::npos && io::to_number(take_word(ahead)))
    return numbered_files(first, after);
  if (first != "LIST") return {std::string(value)};
  std::vector<std::string> names;
  while (!rest.empty() && names.size() <= max_data_files) {
    const std::string_view name = trimmed(take_line(rest));
    if (!name.empty()) names.emplace_back(name);
  }
  if (names.empty() || names.size() > max_data_files)
    throw FormatError("the list must name from 1 to " + std::to_string(max_data_files) + " files");
  return names;
}

void read_voxels(const VoxelStorage& storage, const Source& source, VoxelGrid& volume) {
  const std::size_t voxels = product(volume.dims);
  if (storage.components == 0) throw FormatError("the voxels have no component");
  if (voxels > source.limits.voxels / storage.components) {
    throw FormatError("a volume of " + spell_dimensions(volume.dims) + " passes the limit of " +
                      std::to_string(source.limits.voxels) + " values");
  }
  for (double& step : volume.spacing) step = std::abs(step);
  if (storage.stride == 1) return read_files(storage, source, voxels, volume);
  VoxelStorage single = storage;
  single.components = 1;
  read_files(single, source, voxels * storage.components, volume);
  volume.values = join_components(volume.values, storage);
}

}  // namespace datasets
