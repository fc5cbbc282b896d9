// Kinds of command-line option that several programs have.
#pragma once

#include <CLI/CLI.hpp>
#include <array>
#include <charconv>
#include <optional>

namespace support {

/// Unlike CLI::Range, it refuses NaN.
inline CLI::Validator between(double least, double most) {
  const std::string range = CLI::detail::to_string(least) + " to " + CLI::detail::to_string(most);
  return {[=](const std::string& text) {
            double value = 0;
            const bool fits =
                CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
            return fits ? std::string() : "must be a number from " + range + ", not " + text;
          },
          range};
}

/// Width and height, from "512x512".
inline std::array<unsigned, 2> parse_size(const char* option, const std::string& text,
                                          unsigned most) {
  std::array<unsigned, 2> size{};
  const char* const end = text.data() + text.size();
  const char* const middle = std::from_chars(text.data(), end, size[0]).ptr;
  if (middle == end || (*middle | 32) != 'x' ||
      std::from_chars(middle + 1, end, size[1]).ptr != end || size[0] - 1 >= most ||
      size[1] - 1 >= most) {
    throw CLI::ValidationError(option, "must be like 512x512, with sides from 1 to " +
                                           std::to_string(most) + ", not " + text);
  }
  return size;
}

template <class T>
CLI::Option* add_optional(CLI::App& app, const char* name, std::optional<T>& value,
                          const char* help) {
  return app.add_option_function<T>(name, [&value](const T& given) { value = given; }, help);
}

}  // namespace support
