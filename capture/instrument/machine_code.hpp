// What ptxas makes of the bare PTX: registers, machine instructions and spills.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "capture/instrument/probe.hpp"
#include "ptx/fatbin.hpp"

namespace instrument {

/// An LDL or STL at a fixed offset in its function's frame.
struct StackAccess {
  u32 is_store, offset, width;
};

/// The SASS that came from one line of PTX.
struct MachineLine {
  u32 instructions = 0;
  /// Its loads, stores, fetches and FFMAs. A PTX instruction of those kinds becomes one, so more
  /// show that ptxas has unrolled or copied the code.
  u32 anchors = 0;
  std::vector<StackAccess> stack;
};

using MachineLines = std::map<u32, MachineLine>;  ///< The key is the line's number.

struct MachineCode {
  std::map<std::string, u32> registers;  ///< By mangled name, as is `spilling`.
  std::set<std::string> spilling;
  std::vector<MachineLines> units;  ///< Empty without nvdisasm.
};

/// The machine code for `code.architecture`. Throws ptx::Error if a program of the toolkit fails.
MachineCode assemble(const ptx::DeviceCode& code, bool disassembles);

/// Reads the output of `nvdisasm -c -gp`. It leaves out what seldom runs: the padding, and the slow
/// paths of divisions and square roots.
MachineLines read_disassembly(const std::string& text);

}  // namespace instrument
