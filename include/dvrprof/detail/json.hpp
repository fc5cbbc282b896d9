#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace dvrprof::detail {

using Json = nlohmann::ordered_json;

/// Returns valid UTF-8 unchanged. In other text, backslashes and bytes from 128 up are spelt as
/// \xNN, so that two different names stay different.
inline std::string as_utf8(const std::string& text) try {
  static_cast<void>(Json(text).dump());
  return text;
} catch (const Json::type_error&) {
  std::string spelt;
  for (const char c : text) {
    if ((c & 128) == 0 && c != '\\') {
      spelt += c;
    } else {
      spelt += {'\\', 'x', "0123456789abcdef"[c >> 4 & 15], "0123456789abcdef"[c & 15]};
    }
  }
  return spelt;
}

inline Json with_utf8_texts(const Json& json) {
  if (json.is_string()) return as_utf8(json.get<std::string>());
  if (!json.is_structured()) return json;
  Json copy(json.type());
  for (const auto& item : json.items())
    (json.is_array() ? copy.emplace_back() : copy[as_utf8(item.key())]) =
        with_utf8_texts(item.value());
  return copy;
}

/// JSON as one line of text. Strings that are not valid UTF-8 go through as_utf8().
inline std::string json_text(const Json& json) try {
  return json.dump();
} catch (const Json::type_error&) {
  return with_utf8_texts(json).dump();
}

}  // namespace dvrprof::detail
