// What every reader of text files does first, in the library and in this project's programs.
#pragma once

#include <string>
#include <string_view>

#include "dvrprof/detail/error.hpp"

namespace dvrprof::detail {

/// The first bytes of a text file, without a UTF-8 byte-order mark. Throws for UTF-16.
inline std::string_view utf8_text(std::string_view bytes, const std::string& file_name) {
  if (bytes.substr(0, 2) == "\xff\xfe" || bytes.substr(0, 2) == "\xfe\xff")
    throw Error("dvrprof: " + file_name + ": the text is UTF-16; save it as UTF-8");
  return bytes.substr(bytes.substr(0, 3) == "\xef\xbb\xbf" ? 3 : 0);
}

/// Changes ASCII letters only, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 32) : c;
  return lower;
}

}  // namespace dvrprof::detail
