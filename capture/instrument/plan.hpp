// Decides where the probes go in some kernels of a program, and gathers what is known of them.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "capture/instrument/dialect.hpp"
#include "ptx/barriers.hpp"
#include "ptx/fatbin.hpp"

namespace instrument {

/// What is known of a kernel, with all the functions that it may call. The *bare* kernel is the
/// one with neither hooks nor probes.
struct KernelFacts {
  std::vector<ptx::Slot> parameters;
  dvrprof::SourceLocation declaration;    ///< Its line is 0 without -lineinfo.
  u32 registers = 0;                      ///< Per thread of the bare kernel. 0 if ptxas failed.
  size_t instructions = 0;                ///< In the PTX.
  size_t first_block = 0, end_block = 0;  ///< The range in Code::blocks of the kernel's own body.
  bool has_machine_code = false;          ///< Set by Plan::wait_for_disassembly().
  bool spills = false, calls = false, recurses = false, calls_indirectly = false;
  bool names_pixels = false;
  /// A loop has an atomic or a volatile load. ptxas lets a warp switch between its branches there.
  bool yields = false;
  bool sleeps = false;  ///< It has a nanosleep, and so is taken to wait for other blocks.
  bool is_source_changed = false;  ///< The file of `declaration` is not the one that was compiled.
  std::set<std::string> passes;    ///< The names in its DVRPROF_PASS.
  /// A sentence on each thing that its counts lack: a function with no probes, or machine code that
  /// could not be had.
  std::set<std::string> unparsed;
  std::set<std::string> warnings;  ///< For any report that includes the kernel.
};

struct PlanRequest {
  /// The mangled name of the kernel to keep. If `is_whole_image`, all other kernels are kept too.
  std::string kernel;
  bool is_whole_image;
  std::function<bool(const std::string& mangled)> gets_probes;
  /// If set, it maps a bare kernel's registers to the most that it may have with probes.
  std::function<u32(u32 bare)> register_limit{};
};

/// Every function throws ptx::Error if the PTX cannot be read.
class Plan {
 public:
  /// Takes the hooks out and assembles the bare code. nvdisasm goes on in the background.
  Plan(ptx::DeviceCode code, PlanRequest request);
  ~Plan();

  const PlanRequest& request() const;
  /// By mangled name. References to the elements stay valid as long as the plan.
  std::map<std::string, KernelFacts>& kernels();

  /// The code with neither hooks nor probes.
  ptx::DeviceCode bare_code();

  bool is_disassembling() const;
  void wait_for_disassembly();
  /// The branches and barriers of a unit's bare machine code. Empty until wait_for_disassembly(),
  /// and without nvdisasm.
  ptx::MachineFlow machine_flow(size_t unit) const;

  /// Returns the code with probes, and adds them to `table`. Until wait_for_disassembly(), it
  /// goes by the PTX alone.
  ptx::DeviceCode add_probes(const Dialect& dialect, ProbeTable& table);

 private:
  class Planner;
  std::unique_ptr<Planner> planner_;
};

/// `code` with only what the `roots` need: see ptx::prune. No unit is left out.
ptx::DeviceCode pruned(ptx::DeviceCode code, const std::vector<std::string>& roots);

}  // namespace instrument
