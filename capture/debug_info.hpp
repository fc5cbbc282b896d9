// Reads the host code's DWARF with libdw. If that was not there at build time, or the program has
// no debug information, it finds nothing.
#pragma once

#include <functional>
#include <optional>

#include "capture/field.hpp"

namespace run {

struct Declared {
  std::string name;
  /// The fields of its type, for a value of the given name.
  std::function<std::vector<Field>(const std::string&)> fields;
};

struct DeclaredFunction {
  dvrprof::SourceLocation location;
  std::vector<Declared> parameters;
};

DeclaredFunction function_in_debug_info(const void* address);
std::optional<Declared> variable_in_debug_info(const void* address);

}  // namespace run
