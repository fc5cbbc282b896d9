// Probes as the emulator's own instruction: see emulator/observer.hpp.
#pragma once

#include "capture/instrument/dialect.hpp"

namespace instrument {

/// A probe's number is the address of its StoredProbe.
class EmulatorDialect : public Dialect {
 public:
  std::string write(const Probe& probe, const std::string& guard,
                    const std::vector<Operand>& operands, OpenEntry& /*entry*/,
                    ProbeTable& table) const override {
    std::string before, text = (guard.empty() ? "" : '@' + guard) + " probe " +
                               std::to_string(reinterpret_cast<u64>(&table.add(probe)));
    for (const Operand& operand : operands) {
      if (operand.form == Operand::symbol) before = "mov.u64 dvrprof_probe, " + operand.text + "; ";
      text += ", " + (operand.form == Operand::symbol ? "dvrprof_probe" : operand.text);
    }
    return before + text + ';';
  }
};

}  // namespace instrument
