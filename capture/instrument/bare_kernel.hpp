// A kernel's PTX with neither hooks nor probes, from which the variants are made that are timed.
#pragma once

#include <deque>

#include "capture/instrument/edits.hpp"
#include "dvrprof/detail/config.hpp"
#include "ptx/fatbin.hpp"
#include "ptx/parser.hpp"

namespace instrument {

using dvrprof::detail::u32;
using dvrprof::detail::u64;

/// A constant that every variant has: the address of its clocks, or of its order of blocks.
constexpr const char* table_symbol = "dvrprof_table";

class BareKernel {
 public:
  struct Function {
    const ptx::FunctionText& text;
    ptx::ParsedFunction parsed;
    size_t unit;
  };
  using UnitEdits = std::vector<Edits>;

  /// `code` has only what the kernel needs. Throws ptx::Error.
  BareKernel(ptx::DeviceCode code, const std::string& name);

  const Function& kernel() const { return *kernel_; }
  /// The kernel, and all that it may call.
  const std::deque<Function>& functions() const { return functions_; }

  /// The edits with which every variant starts.
  UnitEdits begin_edits() const;
  /// Limits the kernel's registers, unless it has a limit of its own.
  void limit_registers(u32 registers, UnitEdits& edits) const;
  ptx::DeviceCode edited(UnitEdits edits) const;

  bool prints_or_allocates = false;  ///< It calls the device runtime, as for printf or malloc.
  bool loads_globally = false;
  bool polls = false;            ///< It has a volatile or acquiring load of global memory.
  bool knows_its_block = false;  ///< It has shared memory or a barrier.
  bool knows_its_warp = false;   ///< It has a shuffle or a vote, or reads its lane's number.

 private:
  void survey(const ptx::Statement& statement, const ptx::Module& module);

  ptx::DeviceCode code_;  ///< Without its PTX, which is in `program_`.
  ptx::Program program_;
  std::deque<Function> functions_;
  const Function* kernel_ = nullptr;
};

}  // namespace instrument
