// Numbers as files store them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datasets/formats/source.hpp"

namespace datasets {

/// Doubles hold every index and every value that a mesh has use for.
using Numbers = std::vector<double>;

struct NumberType {
  enum Kind : char { signed_integer = 'i', unsigned_integer = 'u', real = 'f' };
  Kind kind;
  unsigned bytes;
};

/// Takes the names of VTK and NRRD, such as "Float32" and "unsigned char", in any letter case.
NumberType number_type(std::string_view name);

Numbers decode_numbers(std::string_view bytes, NumberType type, bool big_endian);

/// These two throw unless the whole word is such a number. Counts are below 2^40.
double parse_number(std::string_view word);
std::size_t parse_count(std::string_view word, const std::string& what);

/// Exactly `count` numbers, with white space between them.
Numbers parse_numbers(std::string_view text, std::size_t count);

/// Whether `value` is a whole number from 0 to below `limit`.
bool is_index(double value, std::size_t limit);

/// A single component as it is, and of several their magnitude.
double scalar_of(const double* tuple, std::size_t components);

/// To six digits, for messages.
std::string spell_number(double value);

}  // namespace datasets
