// Decides where the probes go in a program's PTX, and keeps what their numbers stand for.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "capture/instrument/probe_table.hpp"
#include "ptx/fatbin.hpp"

namespace instrument {

/// What is known of a kernel, with all the functions that it may call.
struct KernelFacts {
  std::vector<ptx::Slot> parameters;
  dvrprof::SourceLocation declaration;  ///< Its line is 0 without -lineinfo.
  u32 registers = 0;  ///< Of the bare kernel. 0 if the toolkit could not assemble it.
  size_t instructions = 0;
  size_t first_block = 0, end_block = 0;  ///< In Code::blocks: those of its own body.
  bool has_machine_code = false;
  bool spills = false, calls = false, recurses = false, calls_indirectly = false;
  bool names_pixels = false;
  bool is_source_changed = false;  ///< The file of `declaration` is not the one that was compiled.
  std::set<std::string> passes;    ///< The names in its DVRPROF_PASS.
  /// A sentence on each thing that its counts lack: a function with no probes, or machine code that
  /// could not be had.
  std::set<std::string> unparsed;
  std::set<std::string> warnings;  ///< For a report that has it.
};

struct PlanRequest {
  const Dialect& dialect;
  std::function<bool(const std::string& mangled)> wants_kernel;
  /// If set, it gives the most registers that a kernel with so many may have once it has probes.
  std::function<u32(u32 bare)> register_limit{};
};

/// Replaces the PTX in `code`, and returns its kernels by mangled name. Throws ptx::Error if it
/// cannot be read at all; `code` is then as it was.
std::map<std::string, KernelFacts> add_probes(ptx::DeviceCode& code, const PlanRequest& request,
                                              ProbeTable& table);

}  // namespace instrument
