// How one of the two captures writes probes as PTX.
#pragma once

#include <string>
#include <vector>

#include "capture/instrument/probe_table.hpp"

namespace instrument {

/// The probes of a block that have been written, but that no call has recorded yet.
struct OpenEntry {
  std::vector<EntryField> fields;
  std::vector<std::string> rows;  ///< A key for each row's address, or "" if it cannot be reused.
  std::string taken;  ///< The predicate of the lanes that take the block's branch, like !%p1.
};

/// Each function returns PTX with no line break. It may use dvrprof_probe, a 64-bit register.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// For the start of a function: its declarations, and then what runs first.
  virtual std::string declarations() const { return ""; }
  virtual std::string prologue(bool /*is_kernel*/, ProbeTable& /*table*/) const { return ""; }

  /// The PTX of one probe. Call it in program order. `guard` is empty, or like %p1 or !%p1.
  virtual std::string write(const Probe& probe, const std::string& guard,
                            const std::vector<Operand>& operands, OpenEntry& entry,
                            ProbeTable& table) const = 0;

  /// The PTX that records the entry's pending probes. It must run before the active mask changes.
  virtual std::string close(OpenEntry& /*entry*/, ProbeTable& /*table*/) const { return ""; }
};

}  // namespace instrument
