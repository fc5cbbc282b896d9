#include "capture/instrument/block_weights.hpp"

#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

/// The machine code of each statement. Code that nvdisasm attributes to a declaration, a label or a
/// brace is charged to the next counted statement.
std::vector<MachineLine> by_statement(const Function& function, const MachineLines& machine) {
  const std::vector<ptx::Statement>& statements = function.parsed.statements;
  std::vector<MachineLine> found(statements.size());
  size_t owner = 0;
  const auto end = machine.upper_bound(function.parsed.last_line);
  for (auto entry = machine.lower_bound(function.text.start.line()); entry != end && !found.empty();
       ++entry) {
    const auto& [line, more] = *entry;
    while (owner + 1 < found.size() &&
           (statements[owner].line < line || function.fates[owner] != Fate::counted))
      ++owner;
    MachineLine& sum = found[owner];
    sum.instructions += more.instructions;
    if (statements[owner].line == line) sum.anchors = more.anchors;
    const std::vector<MemoryUse> uses = memory_uses(statements[owner]);
    const bool has_own_probe = statements[owner].line == line && !uses.empty() &&
                               (uses[0].probe.space == ptx::Space::local ||
                                (uses[0].probe.space == ptx::Space::generic && more.anchors == 0));
    if (!has_own_probe) sum.stack.insert(sum.stack.end(), more.stack.begin(), more.stack.end());
  }
  return found;
}

/// How many copies ptxas has made of a block. A warp runs one of them at a time.
u32 copies_of(const std::vector<u32>& block, const Function& function,
              const std::vector<MachineLine>& lines) {
  std::vector<u32> anchors;
  u32 fewest = ~0U, with_code = 0;
  for (const u32 i : block) {
    if (lines[i].anchors != 0 &&
        is_one_of(function.parsed.statements[i].name, {"ld", "st", "tex", "fma"}))
      anchors.push_back(lines[i].anchors);
    if (lines[i].instructions == 0) continue;
    fewest = std::min(fewest, lines[i].instructions);
    ++with_code;
  }
  // With no anchor, the shortest statement counts the copies. That needs at least three with code.
  if (anchors.empty()) return with_code > 2 ? fewest : 1;
  std::sort(anchors.begin(), anchors.end());
  return anchors[(anchors.size() - 1) / 2];
}

}  // namespace

std::vector<StatementWeight> weigh_statements(const Function& function,
                                              const std::vector<std::vector<u32>>& blocks,
                                              const MachineLines& machine) {
  using dvrprof::detail::divide_up;
  const std::vector<MachineLine> lines = by_statement(function, machine);
  std::vector<StatementWeight> weights(lines.size());
  for (const std::vector<u32>& block : blocks) {
    const u32 copies = copies_of(block, function, lines);
    for (const u32 i : block) {
      weights[i] = {
          (lines[i].instructions * dvrprof::detail::LineInstructions::machine_unit + copies / 2) /
              copies,
          lines[i].stack};
      weights[i].spills.resize(divide_up(weights[i].spills.size(), copies));
    }
  }
  return weights;
}

}  // namespace instrument
