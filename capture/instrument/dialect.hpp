// How one of the two captures writes probes as PTX.
#pragma once

#include <string>
#include <vector>

#include "capture/instrument/probe_table.hpp"

namespace instrument {

/// The probes of a block that have been written, but that no call has recorded yet.
struct OpenEntry {
  std::vector<EntryField> fields;
  std::vector<std::string> rows;  ///< What each row holds, if another access may use it too.
  std::string taken;  ///< The predicate of the lanes that take the block's branch, like !%p1.
};

/// Each function returns statements for one line. They may use the 64-bit register dvrprof_probe.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// For the start of a function: its declarations, and then what runs first.
  virtual std::string declarations() const { return ""; }
  virtual std::string prologue(bool /*is_kernel*/, ProbeTable& /*table*/) const { return ""; }

  /// Takes a block's probes in the order in which they run. `guard` is empty, or like %p1 or !%p1.
  virtual std::string write(const Probe& probe, const std::string& guard,
                            const std::vector<Operand>& operands, OpenEntry& entry,
                            ProbeTable& table) const = 0;

  /// Comes before the lanes can change.
  virtual std::string close(OpenEntry& /*entry*/, ProbeTable& /*table*/) const { return ""; }
};

}  // namespace instrument
