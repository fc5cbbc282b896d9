// The input and the error type of all mesh and volume parsers.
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

/// A malformed input. The message says where; read_mesh and read_volume add the file's name.
struct FormatError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Returns read(). If that throws a FormatError, rethrows it with `location` before its message.
template <class Read>
auto at_location(const std::string& location, const Read& read) try {
  return read();
} catch (const FormatError& error) {
  throw FormatError(location.empty() ? error.what() : location + ": " + error.what());
}

struct Source {
  std::string name;        ///< The file's name, without its folder.
  std::string_view bytes;  ///< The file's contents, without a byte-order mark.
  /// Reads a file that this one refers to, relative to this file's folder.
  std::function<std::string(const std::string& name)> read_beside;
  InputLimits limits;
  std::size_t numbers_held = 0;

  /// Counts numbers against limits.numbers, or throws. Call it before allocating room for them.
  void claim(std::size_t tuples, std::size_t components = 1) {
    if (components != 0 && tuples > (limits.numbers - numbers_held) / components) {
      throw FormatError(std::to_string(tuples) + " more entries would pass the limit of " +
                        std::to_string(limits.numbers) + " numbers in one input");
    }
    numbers_held += tuples * components;
  }
};

}  // namespace datasets
