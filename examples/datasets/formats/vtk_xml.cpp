// Reads VTK's XML formats .vtu, .vti, .vts and .vtr, and their parallel index files such as .pvtu.
#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "datasets/formats/vtk_grid.hpp"
#include "datasets/formats/vtk_payload.hpp"

namespace datasets {
namespace {

std::size_t count_attribute(pugi::xml_node node, const std::string& name,
                            const char* otherwise = "") {
  return parse_count(trimmed(node.attribute(name.c_str()).as_string(otherwise)),
                     "a count for " + name);
}

Numbers list_attribute(pugi::xml_node node, const char* name, std::size_t count,
                       const char* otherwise = "") {
  return at_location(
      name, [&] { return parse_numbers(node.attribute(name).as_string(otherwise), count); });
}

class XmlParser {
 public:
  XmlParser(std::string_view file, Source& source) : file_(file), source_(source) {
    // Raw appended data is not XML, so it is cut off before the parser sees it.
    xml_ = file.substr(0, file.find("<AppendedData"));
    if (xml_.size() != file.size()) {
      const std::size_t tag_end = file.find('>', xml_.size());
      const std::size_t mark = file.find('_', tag_end);
      if (mark == std::string_view::npos) {
        throw FormatError(line_at(xml_.size()) +
                          ": AppendedData lacks its \"_\"; the file is cut short");
      }
      appended_ = file.substr(mark + 1);
      xml_ = std::string(file.substr(0, tag_end + 1)) + "</AppendedData></VTKFile>";
    }
    // Count the DOM against the memory limit: a tag and its text take as much as 16 numbers.
    source_.claim(std::count(xml_.begin(), xml_.end(), '<'), 16);
    const pugi::xml_parse_result result = document_.load_buffer_inplace(xml_.data(), xml_.size());
    if (!result) {
      throw FormatError(line_at(result.offset) +
                        ": the XML is damaged or cut short: " + result.description());
    }
  }

  /// Appends the file's pieces. `name` is the file's name if a parallel index lists it, else empty.
  void parse(const std::string& name, std::vector<VtkGrid>& pieces) {
    const pugi::xml_node root = document_.child("VTKFile");
    if (!root) {
      throw FormatError("expected the XML element VTKFile, but found " +
                        excerpt(document_.document_element().name()));
    }
    const std::string type = root.attribute("type").value();
    const bool parallel = name.empty() && starts_with(type, "P") && type != "PolyData";
    read_kind(type.substr(parallel ? 1 : 0));
    const pugi::xml_node data_set = root.child(type.c_str());
    if (!data_set.child("Piece")) throw FormatError("the " + type + " has no Piece");
    if (parallel) {
      read_index(data_set, pieces);
      return;
    }
    at_node(root, [&] { read_encoding(root); });
    if (lattice_ && lattice_->kind == Lattice::Kind::image) {
      at_node(data_set, [&] { read_placement(data_set, *lattice_); });
    }
    const bool several = !data_set.child("Piece").next_sibling("Piece").empty();
    std::size_t number = 0;
    for (const pugi::xml_node piece : data_set.children("Piece")) {
      pieces.push_back(read_piece(piece));
      const std::string own = several ? "piece " + std::to_string(number++) : "";
      pieces.back().location = name;
      pieces.back().location.append(name.empty() || own.empty() ? "" : ": ").append(own);
    }
  }

 private:
  std::string line_at(std::size_t offset) const {
    const std::string_view before = file_.substr(0, offset);
    return "line " + std::to_string(std::count(before.begin(), before.end(), '\n') + 1);
  }

  /// at_location() with the node's line number, which is slow to find and so is found only on
  /// error.
  template <class Read>
  std::invoke_result_t<Read> at_node(pugi::xml_node node, const Read& read) const try {
    return read();
  } catch (const FormatError& error) {
    throw FormatError(line_at(node.offset_debug()) + ": " + error.what());
  }

  void read_kind(const std::string& type) {
    static const std::map<std::string, Lattice::Kind> lattices = {
        {"ImageData", Lattice::Kind::image},
        {"RectilinearGrid", Lattice::Kind::rectilinear},
        {"StructuredGrid", Lattice::Kind::curvilinear}};
    if (const auto known = lattices.find(type); known != lattices.end()) {
      lattice_.emplace().kind = known->second;
    } else if (type == "PolyData") {
      throw FormatError("PolyData is a surface, with no inside to render");
    } else if (type == "Collection" || type == "vtkMultiBlockDataSet") {
      throw FormatError("a " + type + " is not read; give one of the files that it lists");
    } else if (type != "UnstructuredGrid") {
      throw FormatError("expected a VTKFile that holds a grid or an image, but its type is " +
                        excerpt(type));
    }
  }

  void read_index(pugi::xml_node data_set, std::vector<VtkGrid>& pieces) {
    std::set<std::string> seen;
    for (const pugi::xml_node piece : data_set.children("Piece")) {
      const std::string name = piece.attribute("Source").value();
      const std::string bytes = at_node(piece, [&] {
        if (name.empty()) throw FormatError("the Piece has no Source");
        if (!seen.insert(name).second) throw FormatError(excerpt(name) + " is listed twice");
        return source_.read_beside(name);
      });
      at_location(name, [&] { XmlParser(bytes, source_).parse(name, pieces); });
    }
  }

  void read_encoding(pugi::xml_node root) {
    const std::string order = lower_case(root.attribute("byte_order").as_string("LittleEndian"));
    if (order != "littleendian" && order != "bigendian")
      throw FormatError("expected a byte_order, but found " + excerpt(order));
    format_.big_endian = order == "bigendian";
    format_.header_bytes = number_type(root.attribute("header_type").as_string("UInt32")).bytes;
    format_.compressor = root.attribute("compressor").value();
    appended_base64_ =
        lower_case(root.child("AppendedData").attribute("encoding").value()) != "raw";
  }

  static void read_placement(pugi::xml_node image, Lattice& lattice) {
    lattice.origin = checked_origin(list_attribute(image, "Origin", 3, "0 0 0"));
    lattice.spacing = checked_spacing(list_attribute(image, "Spacing", 3, "1 1 1"));
  }

  static void read_extent(pugi::xml_node piece, Lattice& lattice) {
    const Numbers extent = list_attribute(piece, "Extent", 6);
    Numbers sizes;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double first = extent[2 * axis];
      if (!is_index(std::abs(first), std::size_t{1} << 31))
        throw FormatError("an Extent cannot begin at " + spell_number(first));
      lattice.first[axis] = static_cast<std::int64_t>(first);
      sizes.push_back(extent[2 * axis + 1] - first + 1);
    }
    lattice.points = checked_dimensions(sizes);
  }

  VtkGrid read_piece(pugi::xml_node piece) {
    VtkGrid grid;
    grid.lattice = lattice_;
    std::size_t points = 0;
    std::size_t cells = 0;
    at_node(piece, [&] {
      if (grid.lattice) read_extent(piece, *grid.lattice);
      points =
          grid.lattice ? product(grid.lattice->points) : count_attribute(piece, "NumberOfPoints");
      cells =
          grid.lattice ? product(grid.lattice->cells()) : count_attribute(piece, "NumberOfCells");
    });
    if (!grid.lattice || grid.lattice->kind == Lattice::Kind::curvilinear) {
      grid.coordinates =
          read_array(piece, piece.child("Points").child("DataArray"), "Points", points, 3);
    } else if (grid.lattice->kind == Lattice::Kind::rectilinear) {
      pugi::xml_node array = piece.child("Coordinates").child("DataArray");
      for (int axis = 0; axis < 3; ++axis, array = array.next_sibling("DataArray")) {
        grid.lattice->ticks[axis] =
            read_array(piece, array, "Coordinates", grid.lattice->points[axis]);
      }
    }
    if (!grid.lattice) read_cells(piece, cells, grid);
    read_fields(piece, false, points, grid);
    read_fields(piece, true, cells, grid);
    return grid;
  }

  void read_cells(pugi::xml_node piece, std::size_t cells, VtkGrid& grid) {
    const auto cell_array = [&](const char* name, std::size_t count) {
      return read_array(piece,
                        piece.child("Cells").find_child_by_attribute("DataArray", "Name", name),
                        name, count);
    };
    grid.types = cell_array("types", cells);
    grid.ends = cell_array("offsets", cells);
    const double indices = grid.ends.empty() ? 0 : grid.ends.back();
    at_node(piece, [&] {
      if (!is_index(indices, std::size_t{1} << 40))
        throw FormatError("the last of the offsets is out of range");
    });
    grid.connectivity = cell_array("connectivity", static_cast<std::size_t>(indices));
  }

  void read_fields(pugi::xml_node piece, bool on_cells, std::size_t tuples, VtkGrid& grid) {
    for (const pugi::xml_node array :
         piece.child(on_cells ? "CellData" : "PointData").children("DataArray")) {
      const std::string stored_as = lower_case(array.attribute("type").value());
      if (stored_as == "string" || stored_as == "bit") continue;
      const std::string name = array.attribute("Name").value();
      const std::size_t components =
          at_node(array, [&] { return count_attribute(array, "NumberOfComponents", "1"); });
      grid.arrays.push_back(
          {name, on_cells, components, read_array(piece, array, name, tuples, components)});
    }
  }

  Numbers read_array(pugi::xml_node piece, pugi::xml_node array, const std::string& name,
                     std::size_t tuples, std::size_t components = 1) {
    if (tuples == 0) return {};
    return at_node(array.empty() ? piece : array, [&] {
      return at_location("the array " + excerpt(name), [&] {
        if (!array) throw FormatError("it is missing");
        source_.claim(tuples, components);
        return decode_array(array, tuples * components);
      });
    });
  }

  Numbers decode_array(pugi::xml_node array, std::size_t count) {
    const NumberType type = number_type(array.attribute("type").value());
    const std::string format = lower_case(array.attribute("format").as_string("ascii"));
    std::string text;  // child elements can split the array's text into parts
    for (const pugi::xml_node child : array) text.append(child.value()).append(" ");
    if (format == "ascii") return parse_numbers(text, count);
    if (format != "binary" && format != "appended") {
      throw FormatError("expected the format ascii, binary or appended, but found " +
                        excerpt(format));
    }

    const bool appended = format == "appended";
    const std::size_t offset = appended ? count_attribute(array, "offset") : 0;
    if (offset > appended_.size()) throw FormatError("its offset lies beyond the end of the file");
    std::string_view data = appended ? appended_.substr(offset) : text;
    const std::string bytes =
        decode_payload(data, !appended || appended_base64_, format_, count * type.bytes);
    // Reject overlapping arrays, with which a small file could take quadratic time to decode.
    appended_taken_ += appended ? appended_.size() - offset - data.size() : 0;
    if (appended_taken_ > appended_.size()) throw FormatError("its data overlaps another array's");
    if (bytes.size() != count * type.bytes) {
      throw FormatError("it has " + std::to_string(bytes.size() / type.bytes) +
                        " values instead of " + std::to_string(count));
    }
    return decode_numbers(bytes, type, format_.big_endian);
  }

  std::string_view file_;
  Source& source_;
  std::string xml_;  // parsed in place, so document_ points into it
  pugi::xml_document document_;
  std::string_view appended_;
  std::size_t appended_taken_ = 0;
  bool appended_base64_ = false;
  PayloadFormat format_;
  std::optional<Lattice> lattice_;  // the kind, origin and spacing of all pieces
};

}  // namespace

std::vector<VtkGrid> parse_vtk_xml(Source& source) {
  std::vector<VtkGrid> pieces;
  XmlParser(source.bytes, source).parse("", pieces);
  return pieces;
}

}  // namespace datasets
