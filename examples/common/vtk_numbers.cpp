// Numbers as the VTK formats store them.
#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <map>

#include "common/vtk_grid.hpp"

namespace examples {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string excerpt(std::string_view word) {
  return word.empty() ? "nothing" : '"' + std::string(word.substr(0, 40)) + '"';
}

NumberType number_type(std::string_view name) {
  constexpr auto i = NumberType::signed_integer;
  constexpr auto u = NumberType::unsigned_integer;
  constexpr auto f = NumberType::real;
  static const std::map<std::string, NumberType> types = {
      {"int8", {i, 1}},    {"uint8", {u, 1}},         {"int16", {i, 2}}, {"uint16", {u, 2}},
      {"int32", {i, 4}},   {"uint32", {u, 4}},        {"int64", {i, 8}}, {"uint64", {u, 8}},
      {"float32", {f, 4}}, {"float64", {f, 8}},       {"float", {f, 4}}, {"double", {f, 8}},
      {"char", {i, 1}},    {"unsigned_char", {u, 1}}, {"short", {i, 2}}, {"unsigned_short", {u, 2}},
      {"int", {i, 4}},     {"unsigned_int", {u, 4}},  {"long", {i, 8}},  {"unsigned_long", {u, 8}},
      {"idtype", {i, 4}},  {"signed_char", {i, 1}}};
  std::string key = lower_case(name);
  for (const std::string_view prefix : {"vtktype", "vtk"}) {
    if (key.rfind(prefix, 0) == 0) key.erase(0, prefix.size());
  }
  const auto found = types.find(key);
  if (found == types.end()) throw FormatError("expected a number type, but found " + excerpt(name));
  return found->second;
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

std::string_view take_word(std::string_view& text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  text.remove_prefix(std::find_if_not(text.begin(), text.end(), is_space) - text.begin());
  const std::string_view word =
      text.substr(0, std::find_if(text.begin(), text.end(), is_space) - text.begin());
  text.remove_prefix(word.size());
  return word;
}

double parse_number(std::string_view word) {
  const char* const end = word.data() + word.size();
  double value = 0;
  const auto result = std::from_chars(word.data() + (word.substr(0, 1) == "+" ? 1 : 0), end, value);
  if (result.ec != std::errc() || result.ptr != end) {
    throw FormatError("expected a number, but found " + excerpt(word));
  }
  return value;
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

}  // namespace examples
