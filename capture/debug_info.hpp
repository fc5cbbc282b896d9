// Reads the names and types of parameters and variables from the host code's DWARF, with libdw. It
// finds nothing in a program that was built without -g.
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
