// Makes a twin use the program's own __device__ and __managed__ variables. A *twin* is a copy of
// one kernel with probes, which is loaded as a second module beside the program's.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "ptx/fatbin.hpp"

namespace instrument {

/// The program's variables that a twin uses, by mangled name.
struct SharedVariables {
  /// The host must write the address of each to the twin's constant address_symbol(name), once.
  std::set<std::string> globals;
  /// The host must copy each to the twin's constant of the same name before every launch.
  std::set<std::string> constants;
};

std::string address_symbol(std::string_view variable);

/// Rewrites the twin's PTX. `is_registered` says whether the host can find a variable's address.
/// The twin keeps its own copy of the others, which are string literals and tables of constants.
SharedVariables share_variables(ptx::DeviceCode& twin,
                                const std::function<bool(std::string_view)>& is_registered);

/// Whether a kernel of this unit may not work apart from the others, so that its image must be
/// instrumented and assembled as a whole.
bool must_stay_whole(const ptx::Unit& unit);

}  // namespace instrument
