// What the two VTK formats have in common: typed arrays, and an unstructured grid made of them.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "common/mesh.hpp"

namespace examples {

/// Says what is wrong and where; read_mesh adds the file's name.
struct FormatError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Doubles hold every index and every value that a mesh has use for.
using Numbers = std::vector<double>;

struct NumberType {
  enum Kind : char { signed_integer = 'i', unsigned_integer = 'u', real = 'f' };
  Kind kind;
  unsigned bytes;
};

/// Takes the names of both formats, such as "Float32" and "unsigned_char", in any letter case.
NumberType number_type(std::string_view name);

Numbers decode_numbers(std::string_view bytes, NumberType type, bool big_endian);

/// Removes the next run of characters other than white space from `text`, and returns it.
std::string_view take_word(std::string_view& text);

/// These two throw unless the whole word is such a number.
double parse_number(std::string_view word);
std::size_t parse_count(std::string_view word, const std::string& what);

std::string lower_case(std::string_view text);

/// The start of a word from a file, in quotes.
std::string excerpt(std::string_view word);

struct GridArray {
  std::string name;
  bool on_cells;
  std::size_t components;
  Numbers values;
};

/// Nothing in it has been checked.
struct VtkGrid {
  Numbers coordinates;
  Numbers connectivity;
  Numbers ends;  ///< Of each cell, in `connectivity`.
  Numbers types;
  std::vector<GridArray> arrays;
};

/// A file's pieces. The parsers take the file's bytes.
std::vector<VtkGrid> parse_vtu(std::string_view file);
VtkGrid parse_legacy_vtk(std::string_view file);

/// Checks the pieces and joins their tetrahedra. Points, lines and faces are skipped; arrays of
/// several components give their magnitude.
Mesh to_mesh(const std::vector<VtkGrid>& pieces);

}  // namespace examples
