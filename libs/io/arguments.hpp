// Kinds of command-line option that several programs have.
#pragma once

#include <CLI/CLI.hpp>
#include <array>
#include <charconv>
#include <dvrprof/options.hpp>
#include <optional>

namespace io {

/// Accepts a number from `least` to `most`. Unlike CLI::Range, it refuses NaN.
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

/// Parses a width and a height in pixels, such as "512x512".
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

/// Parses a region in pixels, as WIDTHxHEIGHT+X+Y: "128x64+10+20".
inline dvrprof::Region parse_region(const char* option, const std::string& text) {
  dvrprof::Region region;
  const char* next = text.data();
  const char* const end = next + text.size();
  const auto take = [&](std::uint32_t& number, char then) {
    const auto [after, error] = std::from_chars(next, end, number);
    if (error != std::errc() || *after != then) {
      throw CLI::ValidationError(option, "must be like 128x64+10+20, not " + text);
    }
    next = after + 1;
  };
  take(region.width, 'x');
  take(region.height, '+');
  take(region.x, '+');
  take(region.y, '\0');
  return region;
}

template <class T>
CLI::Option* add_optional(CLI::App& app, const char* name, std::optional<T>& value,
                          const char* help) {
  return app.add_option_function<T>(name, [&value](const T& given) { value = given; }, help);
}

}  // namespace io
