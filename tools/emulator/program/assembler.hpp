// Runs ptxas on a program that holds only PTX, as a GPU's driver would, to learn its kernels'
// registers. Like the driver it keeps what it finds, in ~/.cache/dvrprof.
#pragma once

#include <map>

#include "ptx/fatbin.hpp"
#include "tools/emulator/common.hpp"

namespace emulator {

// By mangled name. If the toolkit cannot assemble it, this warns and returns none. `linked` says
// that the units were built with -rdc.
std::map<std::string, u32> assemble_for_registers(const std::vector<FatbinEntry>& units,
                                                  bool linked);

}  // namespace emulator
