// VTK's XML format for unstructured grids.
#include <algorithm>
#include <pugixml.hpp>

#include "common/vtk_grid.hpp"
#include "common/vtu_payload.hpp"

namespace examples {
namespace {

std::size_t count_attribute(pugi::xml_node node, const std::string& name,
                            const char* otherwise = "") {
  std::string_view text = node.attribute(name.c_str()).as_string(otherwise);
  return parse_count(take_word(text), "a count for " + name);
}

class VtuParser {
 public:
  explicit VtuParser(std::string_view file) {
    // Raw appended data is not XML, so it is cut off before the parser sees it.
    std::string xml(file.substr(0, file.find("<AppendedData")));
    if (xml.size() != file.size()) {
      const std::size_t tag_end = file.find('>', xml.size());
      const std::size_t mark = file.find('_', tag_end);
      if (mark == std::string_view::npos)
        throw FormatError("AppendedData lacks its \"_\"; the file is cut short");
      appended_ = file.substr(mark + 1);
      xml = std::string(file.substr(0, tag_end + 1)) + "</AppendedData></VTKFile>";
    }
    const pugi::xml_parse_result result = document_.load_buffer(xml.data(), xml.size());
    if (!result) {
      const auto end =
          xml.begin() + std::min<std::ptrdiff_t>(result.offset, xml.end() - xml.begin());
      throw FormatError("line " + std::to_string(std::count(xml.begin(), end, '\n') + 1) +
                        ": the XML is damaged: " + result.description());
    }
  }

  std::vector<VtkGrid> parse() {
    const pugi::xml_node root = document_.child("VTKFile");
    const std::string_view type = root.attribute("type").value();
    if (type != "UnstructuredGrid") {
      throw FormatError("expected a VTKFile of type UnstructuredGrid, but found " + excerpt(type));
    }
    format_.big_endian = lower_case(root.attribute("byte_order").value()) == "bigendian";
    format_.header_bytes = number_type(root.attribute("header_type").as_string("UInt32")).bytes;
    format_.compressor = root.attribute("compressor").value();
    appended_base64_ =
        lower_case(root.child("AppendedData").attribute("encoding").value()) != "raw";

    std::vector<VtkGrid> pieces;
    for (const pugi::xml_node piece : root.child("UnstructuredGrid").children("Piece")) {
      pieces.push_back(read_piece(piece));
    }
    return pieces;
  }

 private:
  VtkGrid read_piece(pugi::xml_node piece) const {
    const std::size_t points = count_attribute(piece, "NumberOfPoints");
    const std::size_t cells = count_attribute(piece, "NumberOfCells");
    const auto cell_array = [&](const char* name, std::size_t count) {
      return read_array(piece.child("Cells").find_child_by_attribute("DataArray", "Name", name),
                        name, count);
    };
    VtkGrid grid;
    grid.coordinates = read_array(piece.child("Points").child("DataArray"), "Points", points * 3);
    grid.types = cell_array("types", cells);
    grid.ends = cell_array("offsets", cells);
    const double indices = grid.ends.empty() ? 0 : grid.ends.back();
    if (!(indices >= 0 && indices < 1e12))
      throw FormatError("the last of the offsets is out of range");
    grid.connectivity = cell_array("connectivity", static_cast<std::size_t>(indices));

    for (const bool on_cells : {false, true}) {
      for (const pugi::xml_node array :
           piece.child(on_cells ? "CellData" : "PointData").children("DataArray")) {
        const std::string stored_as = lower_case(array.attribute("type").value());
        if (stored_as == "string" || stored_as == "bit") continue;
        const std::string name = array.attribute("Name").value();
        const std::size_t components = count_attribute(array, "NumberOfComponents", "1");
        grid.arrays.push_back({name, on_cells, components,
                               read_array(array, name, (on_cells ? cells : points) * components)});
      }
    }
    return grid;
  }

  Numbers read_array(pugi::xml_node array, const std::string& name, std::size_t count) const try {
    if (count == 0) return {};
    if (!array) throw FormatError("it is missing");
    const NumberType type = number_type(array.attribute("type").value());
    const std::string format = lower_case(array.attribute("format").as_string("ascii"));
    std::string text;  // child elements may interrupt it
    for (const pugi::xml_node child : array) text.append(child.value()).append(" ");

    Numbers values;
    if (format == "ascii") {
      std::string_view rest = text;
      for (auto word = take_word(rest); !word.empty(); word = take_word(rest))
        values.push_back(parse_number(word));
    } else if (format == "binary" || format == "appended") {
      const bool appended = format == "appended";
      const std::size_t offset = appended ? count_attribute(array, "offset") : 0;
      if (offset > appended_.size())
        throw FormatError("its offset lies beyond the end of the file");
      values =
          decode_numbers(decode_payload(appended ? appended_.substr(offset) : text,
                                        !appended || appended_base64_, format_, count * type.bytes),
                         type, format_.big_endian);
    } else {
      throw FormatError("expected the format ascii, binary or appended, but found " +
                        excerpt(format));
    }
    if (values.size() != count) {
      throw FormatError("it has " + std::to_string(values.size()) + " values instead of " +
                        std::to_string(count));
    }
    return values;
  } catch (const FormatError& error) {
    throw FormatError("the array " + excerpt(name) + ": " + error.what());
  }

  pugi::xml_document document_;
  std::string_view appended_;
  bool appended_base64_ = false;
  PayloadFormat format_;
};

}  // namespace

std::vector<VtkGrid> parse_vtu(std::string_view file) { return VtuParser(file).parse(); }

}  // namespace examples
