// What each parser of meshes and volumes is given, and how it fails.
#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "datasets/input_options.hpp"
#include "io/words.hpp"

namespace datasets {

using io::excerpt;
using io::lower_case;
using io::starts_with;
using io::take_line;
using io::take_word;
using io::trimmed;

/// Says what is wrong and where; read_mesh and read_volume add the file's name.
struct FormatError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs `read`, and puts `location` before the message of a FormatError.
template <class Read>
auto at_location(const std::string& location, const Read& read) try {
  return read();
} catch (const FormatError& error) {
  throw FormatError(location.empty() ? error.what() : location + ": " + error.what());
}

struct Source {
  std::string name;        ///< The file's, without its folder.
  std::string_view bytes;  ///< Without a byte-order mark.
  /// Returns the bytes of a file that this one names.
  std::function<std::string(const std::string& name)> read_beside;
  InputLimits limits;
  std::size_t numbers_held = 0;

  /// Call it before making room for that many numbers. Throws if they would pass the limit.
  void claim(std::size_t tuples, std::size_t components = 1) {
    if (components != 0 && tuples > (limits.numbers - numbers_held) / components) {
      throw FormatError(std::to_string(tuples) + " more entries would pass the limit of " +
                        std::to_string(limits.numbers) + " numbers in one input");
    }
    numbers_held += tuples * components;
  }
};

}  // namespace datasets
