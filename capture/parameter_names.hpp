// Reads the names of a kernel's parameters from its source, which nvcc leaves out of both the PTX
// and the host's debug information.
#pragma once

#include <string>
#include <vector>

#include "dvrprof/trace/trace.hpp"

namespace run {

/// `start` is the line with the kernel's name, and `signature` is that name demangled. It gives
/// `count` names, and "" for each that is not certain.
///
/// The program's macros are unknown. So every way through the list's #if lines is tried, a macro
/// may stand for any parameters, and what contradicts the signature is ruled out. A name is certain
/// if all that remains agrees on it.
std::vector<std::string> parameter_names(const dvrprof::SourceLocation& start,
                                         const std::string& signature, size_t count);

}  // namespace run
