// The legacy VTK format, versions 1.0 to 5.1, as text or big-endian binary.
#include <algorithm>
#include <charconv>
#include <map>

#include "common/vtk_grid.hpp"

namespace examples {
namespace {

/// Names are written with %20 for a space, and so on.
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
  explicit LegacyParser(std::string_view file) : file_(file), rest_(file) {}

  VtkGrid parse() try {
    rest_.remove_prefix(rest_.find('#'));
    take_line();  // the version: the cells show their layout themselves
    take_line();  // the title, which can be anything
    const std::string encoding = keyword();
    if (encoding != "ascii" && encoding != "binary") {
      throw FormatError("expected ASCII or BINARY, but found " + excerpt(encoding));
    }
    binary_ = encoding == "binary";
    expect("dataset");
    expect("unstructured_grid");
    for (std::string section = keyword(); !section.empty(); section = keyword())
      read_section(section);
    return std::move(grid_);
  } catch (const FormatError& error) {
    const std::string_view read = file_.substr(0, file_.size() - rest_.size());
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

  bool next_is(std::string_view wanted) const {
    std::string_view ahead = rest_;
    const std::string_view word = take_word(ahead);
    return word.size() == wanted.size() && lower_case(word) == wanted;
  }

  void expect(const std::string& wanted) {
    const std::string_view word = take_word(rest_);
    if (lower_case(word) != wanted)
      throw FormatError("expected " + wanted + ", but found " + excerpt(word));
  }

  std::string_view take_line() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    return line;
  }

  /// The data that follows a heading's last word.
  Numbers numbers(std::size_t tuples, std::size_t components, NumberType type) {
    if (binary_) take_line();
    const std::size_t room = rest_.size() / (binary_ ? type.bytes : 2);
    if (components != 0 && tuples > room / components) {
      throw FormatError("the file ends before the " + std::to_string(tuples) +
                        " entries announced here");
    }
    Numbers values;
    if (binary_) {
      values = decode_numbers(rest_.substr(0, tuples * components * type.bytes), type, true);
      rest_.remove_prefix(values.size() * type.bytes);
    } else {
      values.resize(tuples * components);
      for (double& value : values) value = parse_number(take_word(rest_));
    }
    skip_metadata();
    return values;
  }

  void skip_metadata() {
    if (!next_is("metadata")) return;
    keyword();
    take_line();
    for (std::string_view line = take_line(); !take_word(line).empty();) line = take_line();
  }

  void read_section(const std::string& section) {
    static const std::map<std::string, std::size_t> fixed_components = {
        {"vectors", 3},  {"normals", 3},    {"tensors", 9},
        {"tensors6", 6}, {"global_ids", 1}, {"pedigree_ids", 1}};
    const NumberType colour = number_type("unsigned_char");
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
      read_array(name, tuples_, fixed->second, type());
    } else if (section == "texture_coordinates" || section == "color_scalars") {
      const std::string_view name = take_word(rest_);
      const std::size_t components = count();
      read_array(name, tuples_, components, section == "color_scalars" ? colour : type());
    } else if (section == "lookup_table") {
      take_word(rest_);
      numbers(count(), 4, colour);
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
    if (next_is("offsets")) {  // 5.1, where `cells` counts a leading 0 too
      keyword();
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
  }

  void read_scalars() {
    const std::string_view name = take_word(rest_);
    const NumberType scalar = type();
    std::string_view line = rest_.substr(0, rest_.find('\n'));
    const std::size_t components = take_word(line).empty() ? 1 : count();
    if (next_is("lookup_table")) {
      keyword();
      take_word(rest_);
    }
    read_array(name, tuples_, components, scalar);
  }

  void read_field() {
    take_word(rest_);
    for (std::size_t arrays = count(); arrays != 0; --arrays) {
      const std::string_view name = take_word(rest_);
      if (name == "NULL_ARRAY") continue;
      const std::size_t components = count();
      const std::size_t tuples = count();
      read_array(name, tuples, components, type());
    }
  }

  void read_array(std::string_view name, std::size_t tuples, std::size_t components,
                  NumberType type) {
    Numbers values = numbers(tuples, components, type);
    if (owner_ == Owner::dataset) return;
    grid_.arrays.push_back({unescape(name), owner_ == Owner::cells, components, std::move(values)});
  }

  std::string_view file_, rest_;
  bool binary_ = false;
  Owner owner_ = Owner::dataset;
  std::size_t tuples_ = 0;
  VtkGrid grid_;
};

}  // namespace

VtkGrid parse_legacy_vtk(std::string_view file) { return LegacyParser(file).parse(); }

}  // namespace examples
