// Kinds of command-line option that several programs have.
#pragma once

#include <CLI/CLI.hpp>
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

/// Parses a command line. After --help or a mistake, it prints the message and returns the exit
/// status. Otherwise it returns nothing, and the program should go on.
inline std::optional<int> parse_arguments(CLI::App& app, int argc, char** argv) try {
  app.parse(argc, argv);
  return std::nullopt;
} catch (const CLI::ParseError& error) {
  return app.exit(error) == 0 ? 0 : 2;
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

/// Adds an option such as --size 512x512, with sides from 1 to `most`. It calls set(width, height).
template <class Set>
CLI::Option* add_size(CLI::App& app, const char* name, unsigned most, const char* help, Set set) {
  const auto parse = [=](const std::string& text) {
    unsigned width = 0, height = 0;
    const char* const end = text.data() + text.size();
    const char* const middle = std::from_chars(text.data(), end, width).ptr;
    if (middle == end || (*middle | 32) != 'x' ||
        std::from_chars(middle + 1, end, height).ptr != end || width - 1 >= most ||
        height - 1 >= most) {
      throw CLI::ValidationError(name, "must be like 512x512, with sides from 1 to " +
                                           std::to_string(most) + ", not " + text);
    }
    set(width, height);
  };
  return app.add_option_function<std::string>(name, parse, help)->type_name("WxH");
}

template <class T>
CLI::Option* add_optional(CLI::App& app, const char* name, std::optional<T>& value,
                          const char* help) {
  return app.add_option_function<T>(name, [&value](const T& given) { value = given; }, help);
}

}  // namespace io
