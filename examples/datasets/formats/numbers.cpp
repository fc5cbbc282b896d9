#include "datasets/formats/numbers.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>

namespace datasets {

NumberType number_type(std::string_view name) {
  static const std::map<std::string, unsigned> integer_bytes = {
      {"int8", 1}, {"char", 1},   {"int16", 2}, {"short", 2}, {"shortint", 2}, {"int32", 4},
      {"int", 4},  {"idtype", 4}, {"int64", 8}, {"long", 8},  {"longlong", 8}, {"longlongint", 8}};
  std::string key;
  for (const char c : lower_case(name.substr(0, 40))) {
    if (c != ' ' && c != '_') key += c;
  }
  const auto strip = [&](std::string_view prefix) {
    const bool found = starts_with(key, prefix);
    if (found) key.erase(0, prefix.size());
    return found;
  };
  if (!strip("vtktype")) strip("vtk");
  if (key == "float" || key == "float32") return {NumberType::real, 4};
  if (key == "double" || key == "float64") return {NumberType::real, 8};
  const bool is_unsigned = !strip("signed") && (strip("unsigned") || strip("u"));
  if (io::ends_with(name, "_t") && !key.empty()) key.pop_back();
  const auto found = integer_bytes.find(key);
  if (found == integer_bytes.end())
    throw FormatError("expected a number type, but found " + excerpt(name));
  return {is_unsigned ? NumberType::unsigned_integer : NumberType::signed_integer, found->second};
}

Numbers decode_numbers(std::string_view bytes, NumberType type, bool big_endian) {
  if (bytes.size() % type.bytes != 0) throw FormatError("the data ends within a number");
  Numbers numbers(bytes.size() / type.bytes);
  const unsigned unused_bits = 64 - 8 * type.bytes;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    std::uint64_t bits = 0;
    for (unsigned byte = 0; byte < type.bytes; ++byte) {
      const std::size_t at = i * type.bytes + (big_endian ? byte : type.bytes - 1 - byte);
      bits = bits << 8 | static_cast<unsigned char>(bytes[at]);
    }
    if (type.kind == NumberType::unsigned_integer) {
      numbers[i] = static_cast<double>(bits);
    } else if (type.kind == NumberType::signed_integer) {
      numbers[i] =
          static_cast<double>(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
    } else if (type.bytes == 8) {
      std::memcpy(&numbers[i], &bits, 8);
    } else {
      const auto narrow = static_cast<std::uint32_t>(bits);
      float value = 0;
      std::memcpy(&value, &narrow, 4);
      numbers[i] = value;
    }
  }
  return numbers;
}

double parse_number(std::string_view word) {
  const std::optional<double> value = io::to_number(word);
  if (value) return *value;
  const bool comma = word.find(',') != std::string_view::npos;
  throw FormatError("expected a number, but found " + excerpt(word) +
                    (comma ? "; the format has decimal points, and no commas" : ""));
}

std::size_t parse_count(std::string_view word, const std::string& what) {
  const char* const end = word.data() + word.size();
  std::size_t count = 0;
  const auto result = std::from_chars(end - word.size(), end, count);
  if (result.ec != std::errc() || result.ptr != end || count >= std::size_t{1} << 40) {
    throw FormatError("expected " + what + ", but found " + excerpt(word));
  }
  return count;
}

Numbers parse_numbers(std::string_view text, std::size_t count) {
  Numbers values;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) {
    if (values.size() == count)
      throw FormatError("it has more than the " + std::to_string(count) + " values expected");
    values.push_back(parse_number(word));
  }
  if (values.size() != count) {
    throw FormatError("it has " + std::to_string(values.size()) + " values instead of " +
                      std::to_string(count));
  }
  return values;
}

bool is_index(double value, std::size_t limit) {
  return value >= 0 && value < static_cast<double>(limit) && value == std::floor(value);
}

double scalar_of(const double* tuple, std::size_t components) {
  if (components == 1) return tuple[0];
  double squares = 0;
  for (std::size_t c = 0; c < components; ++c) squares += tuple[c] * tuple[c];
  return std::sqrt(squares);
}

std::string spell_number(double value) {
  std::array<char, 32> text{};
  std::to_chars(text.data(), &text.back(), value, std::chars_format::general, 6);
  return text.data();
}

}  // namespace datasets
