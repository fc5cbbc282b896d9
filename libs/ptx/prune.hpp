// Cuts PTX down to what some kernels need, so that ptxas spends no time on the others. Unlike
// `ptxas -e`, that also spares it parsing them, and keeps their text out of the cubin.
#pragma once

#include <string>
#include <vector>

#include "ptx/module.hpp"

namespace ptx {

struct PrunedModule {
  std::string ptx;  ///< Every line that is left has its old number.
  bool is_empty;    ///< No function or variable is left.
};

/// Returns each module with only the functions and variables that the `roots` name, directly or
/// through others. Not for code built with -G, whose debug sections name everything.
std::vector<PrunedModule> prune(const Program& program, const std::vector<std::string>& roots);

}  // namespace ptx
