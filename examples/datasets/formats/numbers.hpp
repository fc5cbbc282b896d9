// Decodes the text and binary numbers of mesh and volume files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datasets/formats/source.hpp"

namespace datasets {

/// All parsed numbers are doubles, which hold any index exactly.
using Numbers = std::vector<double>;

struct NumberType {
  enum Kind : char { signed_integer = 'i', unsigned_integer = 'u', real = 'f' };
  Kind kind;
  unsigned bytes;
};

/// Parses a VTK or NRRD type name, such as "Float32" or "unsigned char", in any letter case.
NumberType number_type(std::string_view name);

Numbers decode_numbers(std::string_view bytes, NumberType type, bool big_endian);

/// Both throw a FormatError unless the whole word is a number. A count must be below 2^40.
double parse_number(std::string_view word);
std::size_t parse_count(std::string_view word, const std::string& what);

/// Parses exactly `count` numbers separated by white space, or throws.
Numbers parse_numbers(std::string_view text, std::size_t count);

/// Whether `value` is an integer in [0, limit).
bool is_index(double value, std::size_t limit);

/// Reduces a tuple to a scalar: a single component as it is, and several to their Euclidean norm.
double scalar_of(const double* tuple, std::size_t components);

/// Formats a number with six significant digits, for messages.
std::string spell_number(double value);

}  // namespace datasets
