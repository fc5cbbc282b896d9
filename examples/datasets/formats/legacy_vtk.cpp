// The legacy VTK format, versions 1.0 to 5.1, as text or big-endian binary.
#include <algorithm>
#include <charconv>
#include <map>

#include "datasets/formats/vtk_grid.hpp"

namespace datasets {
namespace {

/// Decodes the %XX escapes in an array's name, such as %20 for a space.
std::string unescape(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i) {
    unsigned code = 0;
    const char* const digits = name.data() + i + 1;
    const bool escape = name[i] == '%' && i + 2 < name.size() &&
                        std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    text += escape ? static_cast<char>(code) : name[i];
    i += escape ? 2 : 0;
  }
  return text;
}

class LegacyParser {
 public:
  explicit LegacyParser(Source& source) : source_(source), rest_(source.bytes) {}

  VtkGrid parse() try {
    rest_.remove_prefix(std::min(rest_.find('#'), rest_.size()));
    take_line(rest_);  // the version is ignored; read_cells() detects the layout
    take_line(rest_);  // the title, which is free text
    const std::string encoding = keyword();
    if (encoding != "ascii" && encoding != "binary") {
      throw FormatError("expected ASCII or BINARY, but found " + excerpt(encoding));
    }
    binary_ = encoding == "binary";
    expect("dataset");
    read_kind();
    for (std::string section = keyword(); !section.empty(); section = keyword())
      read_section(section);
    if (grid_.lattice && product(grid_.lattice->points) == 0)
      throw FormatError("the file ends without DIMENSIONS");
    return std::move(grid_);
  } catch (const FormatError& error) {
    const std::string_view read = source_.bytes.substr(0, source_.bytes.size() - rest_.size());
    throw FormatError(
        (binary_ ? "byte " + std::to_string(read.size())
                 : "line " + std::to_string(std::count(read.begin(), read.end(), '\n') + 1)) +
        ": " + error.what());
  }

 private:
  enum class Owner : char { dataset, points, cells };

  std::string keyword() { return lower_case(take_word(rest_)); }
  std::size_t count() { return parse_count(take_word(rest_), "a count"); }
  NumberType type() { return number_type(take_word(rest_)); }

  /// Takes the next word if it is that keyword, and returns whether it was.
  bool accept(std::string_view wanted) {
    std::string_view ahead = rest_;
    const std::string_view word = take_word(ahead);
    if (word.size() != wanted.size() || lower_case(word) != wanted) return false;
    rest_ = ahead;
    return true;
  }

  void expect(const std::string& wanted) {
    const std::string_view word = take_word(rest_);
    if (lower_case(word) != wanted)
      throw FormatError("expected " + wanted + ", but found " + excerpt(word));
  }

  void read_kind() {
    const std::string_view word = take_word(rest_);
    const std::string kind = lower_case(word);
    if (kind == "unstructured_grid") return;
    if (kind == "polydata") throw FormatError("POLYDATA is a surface, with no inside to render");
    Lattice& lattice = grid_.lattice.emplace();
    if (kind == "structured_grid") {
      lattice.kind = Lattice::Kind::curvilinear;
    } else if (kind == "rectilinear_grid") {
      lattice.kind = Lattice::Kind::rectilinear;
    } else if (kind != "structured_points") {
      throw FormatError("expected a kind of data set, but found " + excerpt(word));
    }
  }

  /// Reads three numbers, which are text even in a binary file.
  Numbers triple() {
    Numbers values(3);
    for (double& value : values) value = parse_number(take_word(rest_));
    return values;
  }

  void require(std::size_t tuples, std::size_t bytes_each) const {
    if (bytes_each == 0 || tuples <= rest_.size() / bytes_each) return;
    throw FormatError("the file ends before the " + std::to_string(tuples) +
                      " entries announced here");
  }

  /// Reads the tuples x components numbers that follow a section's heading.
  Numbers numbers(std::size_t tuples, std::size_t components, NumberType type) {
    if (binary_) take_line(rest_);
    require(tuples, components * (binary_ ? type.bytes : 2));
    source_.claim(tuples, components);
    Numbers values;
    if (binary_) {
      values = decode_numbers(rest_.substr(0, tuples * components * type.bytes), type, true);
      rest_.remove_prefix(values.size() * type.bytes);
    } else {
      values.resize(tuples * components);
      for (double& value : values) value = parse_number(take_word(rest_));
    }
    skip_metadata(components);
    return values;
  }

  /// Skips a METADATA block, which ends at a blank line. An unnamed component is a blank line too.
  void skip_metadata(std::size_t components) {
    if (!accept("metadata")) return;
    take_line(rest_);
    for (std::string_view line = take_line(rest_); !trimmed(line).empty();
         line = take_line(rest_)) {
      if (lower_case(trimmed(line)) != "component_names") continue;
      for (std::size_t i = 0; i < components && !rest_.empty(); ++i) take_line(rest_);
    }
  }

  /// Skips an array of strings. A text file has one per line. A binary file prefixes each with its
  /// length, whose top two bits say whether the prefix takes 8, 4, 2 or 1 bytes.
  void skip_strings(std::size_t strings) {
    take_line(rest_);
    for (; strings != 0; --strings) {
      require(strings, 1);
      if (!binary_) {
        take_line(rest_);
        continue;
      }
      const std::size_t width = 8 >> (static_cast<unsigned char>(rest_[0]) >> 6);
      require(1, width);
      std::size_t length = rest_[0] & 63;
      for (const char byte : rest_.substr(1, width - 1))
        length = length << 8 | static_cast<unsigned char>(byte);
      require(1, width + length);
      rest_.remove_prefix(width + length);
    }
  }

  void skip_bits(std::size_t bits) {
    if (binary_) take_line(rest_);
    require(binary_ ? (bits + 7) / 8 : bits, binary_ ? 1 : 2);
    if (binary_) rest_.remove_prefix((bits + 7) / 8);
    for (std::size_t i = 0; !binary_ && i < bits; ++i) parse_number(take_word(rest_));
  }

  /// Reads a section that only structured grids have. Returns false if `section` is not one.
  bool read_lattice_section(const std::string& section, Lattice& lattice) {
    if (section == "dimensions") {
      lattice.points = checked_dimensions(triple());
    } else if (section == "spacing" || section == "aspect_ratio") {
      lattice.spacing = checked_spacing(triple());
    } else if (section == "origin") {
      lattice.origin = checked_origin(triple());
    } else if (section == "direction") {
      for (int row = 0; row < 3; ++row) triple();
    } else if (section[0] >= 'x' && section[0] <= 'z' && section.substr(1) == "_coordinates") {
      const std::size_t ticks = count();
      lattice.ticks[section[0] - 'x'] = numbers(ticks, 1, type());
    } else {
      return false;
    }
    return true;
  }

  void read_section(const std::string& section) {
    static const std::map<std::string, std::size_t> fixed_components = {
        {"vectors", 3},    {"normals", 3},      {"tensors", 9},   {"tensors6", 6},
        {"global_ids", 1}, {"pedigree_ids", 1}, {"edge_flags", 1}};
    constexpr std::string_view colour = "unsigned_char";
    if (grid_.lattice && read_lattice_section(section, *grid_.lattice)) return;
    if (section == "points") {
      const std::size_t points = count();
      grid_.coordinates = numbers(points, 3, type());
    } else if (section == "cells") {
      read_cells();
    } else if (section == "cell_types") {
      grid_.types = numbers(count(), 1, number_type("int"));
    } else if (section == "point_data" || section == "cell_data") {
      owner_ = section == "point_data" ? Owner::points : Owner::cells;
      tuples_ = count();
    } else if (section == "field") {
      read_field();
    } else if (section == "scalars") {
      read_scalars();
    } else if (const auto fixed = fixed_components.find(section); fixed != fixed_components.end()) {
      const std::string_view name = take_word(rest_);
      read_array(name, tuples_, fixed->second, take_word(rest_));
    } else if (section == "texture_coordinates" || section == "color_scalars") {
      const std::string_view name = take_word(rest_);
      const std::size_t components = count();
      read_array(name, tuples_, components, section == "color_scalars" ? colour : take_word(rest_));
    } else if (section == "lookup_table") {
      take_word(rest_);
      numbers(count(), 4, number_type(colour));
    } else {
      throw FormatError("expected a section such as POINTS or CELLS, but found " +
                        excerpt(section));
    }
  }

  void read_cells() {
    const std::size_t cells = count();
    const std::size_t size = count();
    grid_.ends.clear();
    grid_.connectivity.clear();
    if (accept("offsets")) {  // version 5.1, where `cells` also counts a leading 0
      grid_.ends = numbers(cells, 1, type());
      if (!grid_.ends.empty()) grid_.ends.erase(grid_.ends.begin());
      expect("connectivity");
      grid_.connectivity = numbers(size, 1, type());
      return;
    }
    const Numbers list = numbers(size, 1, number_type("int"));
    for (auto at = list.begin(); grid_.ends.size() < cells;) {
      if (at == list.end() || !(*at >= 0 && *at < static_cast<double>(list.end() - at))) {
        throw FormatError("cell " + std::to_string(grid_.ends.size()) +
                          " runs past the end of CELLS");
      }
      const auto end = at + 1 + static_cast<std::ptrdiff_t>(*at);
      grid_.connectivity.insert(grid_.connectivity.end(), at + 1, end);
      grid_.ends.push_back(static_cast<double>(grid_.connectivity.size()));
      at = end;
    }
    if (grid_.connectivity.size() + cells != size) {
      throw FormatError("the " + std::to_string(cells) + " cells take fewer than the " +
                        std::to_string(size) + " numbers of CELLS");
    }
  }

  void read_scalars() {
    const std::string_view name = take_word(rest_);
    const std::string_view scalar = take_word(rest_);
    const std::size_t next = rest_.find_first_not_of(" \t\r");
    const std::size_t components = next >= rest_.size() || rest_[next] == '\n' ? 1 : count();
    if (accept("lookup_table")) take_word(rest_);
    read_array(name, tuples_, components, scalar);
  }

  void read_field() {
    take_word(rest_);
    for (std::size_t arrays = count(); arrays != 0; --arrays) {
      const std::string_view name = take_word(rest_);
      if (name == "NULL_ARRAY") continue;
      const std::size_t components = count();
      const std::size_t tuples = count();
      read_array(name, tuples, components, take_word(rest_));
    }
  }

  void read_array(std::string_view name, std::size_t tuples, std::size_t components,
                  std::string_view type_name) {
    const std::string stored_as = lower_case(type_name);
    if (stored_as == "string" || stored_as == "utf8_string" || stored_as == "bit") {
      require(tuples / 8, components);  // also keeps the product below from overflowing
      stored_as == "bit" ? skip_bits(tuples * components) : skip_strings(tuples * components);
      skip_metadata(components);
      return;
    }
    Numbers values = numbers(tuples, components, number_type(type_name));
    if (owner_ == Owner::dataset) return;
    grid_.arrays.push_back({unescape(name), owner_ == Owner::cells, components, std::move(values)});
  }

  Source& source_;
  std::string_view rest_;
  bool binary_ = false;
  Owner owner_ = Owner::dataset;
  std::size_t tuples_ = 0;
  VtkGrid grid_;
};

}  // namespace

std::vector<VtkGrid> parse_legacy_vtk(Source& source) {
  std::vector<VtkGrid> pieces;
  pieces.push_back(LegacyParser(source).parse());
  return pieces;
}

}  // namespace datasets
