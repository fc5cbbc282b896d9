#include "datasets/input.hpp"

#include <algorithm>
#include <filesystem>

#include "datasets/formats/point_table.hpp"
#include "datasets/formats/recognise.hpp"
#include "io/input_file.hpp"

namespace datasets {
namespace {

using io::InputFile;

/// Reads the rest of a file, and subtracts its size from the byte budget `room`. Throws beyond
/// that.
std::string read_whole(InputFile& file, std::size_t& room) {
  std::string bytes;
  for (auto block = file.read(1 << 16); !block.empty(); block = file.read(1 << 16)) {
    if (block.size() > room) {
      throw std::runtime_error(file.path() + ": after " + std::to_string(bytes.size()) +
                               " bytes: the input passes its limit of size");
    }
    room -= block.size();
    bytes += block;
  }
  return bytes;
}

template <class Parse>
auto parse_file(const std::string& path, const InputOptions& options, const Parse& parse) try {
  namespace fs = std::filesystem;
  const std::string name = fs::path(path).filename();
  std::size_t room = options.limits.bytes;
  const bool raw = is_raw(name, options.raw);
  InputFile file(path, raw ? InputFile::as_stored : InputFile::unpacked);
  if (!raw) file.begin_text();
  recognise(name, file.peek(signature_bytes), options.raw);  // fail before reading it all
  const std::string bytes = read_whole(file, room);

  const auto read_beside = [&](std::string other) {
    std::replace(other.begin(), other.end(), '\\', '/');  // a header written on Windows
    const std::string beside = fs::path(path).parent_path() / other;
    std::error_code unknown;
    // Accept only regular files, since a pipe or a device might never end.
    if (other.find('\0') != std::string::npos || !fs::is_regular_file(beside, unknown))
      throw FormatError("it names " + excerpt(other) + ", and there is no such file beside it");
    InputFile named(beside, InputFile::as_stored);
    return read_whole(named, room);
  };
  Source source{name, bytes, read_beside, options.limits};
  return parse(source);
} catch (const FormatError& error) {
  throw std::runtime_error(path + ": " + error.what());
} catch (const std::bad_alloc&) {
  throw std::runtime_error(path + ": there is not enough memory to read it");
}

}  // namespace

Mesh read_mesh(const std::string& path, const InputOptions& options) {
  Mesh mesh =
      parse_file(path, options, [&](Source& source) { return parse_mesh(source, options.raw); });
  const auto join = [&](const std::string& table) {
    join_point_table(io::read_number_table(table, options.limits.numbers), mesh);
  };
  if (!options.fields.empty()) {
    if (options.fields != "none") join(options.fields);
  } else if (mesh.fields.empty() || mesh.fields[0].on_cells) {
    try {
      if (const std::string table = find_point_table(path); !table.empty()) join(table);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(std::string(error.what()) + " (--fields none leaves the table out)");
    }
  }
  return mesh;
}

VoxelGrid read_volume(const std::string& path, const std::string& field,
                      const InputOptions& options) {
  return parse_file(path, options,
                    [&](Source& source) { return parse_volume(source, field, options.raw); });
}

}  // namespace datasets
