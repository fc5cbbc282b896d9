#include "capture/instrument/function_probes.hpp"

#include <cmath>
#include <map>
#include <tuple>

#include "capture/instrument/block_weights.hpp"
#include "capture/instrument/double_literals.hpp"
#include "capture/instrument/instruction_costs.hpp"
#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

using dvrprof::detail::BlockFacts;
using dvrprof::detail::CodeBlock;
using dvrprof::detail::InstructionCost;
using dvrprof::detail::LineInstructions;
using dvrprof::detail::Marker;
using dvrprof::detail::SiteTraits;
using dvrprof::detail::SourceSite;
using ptx::Space;
using ptx::Statement;
using Statements = std::vector<u32>;

std::string guard_of(const Statement& statement) {
  return (statement.guard && statement.guard->negated ? "!" : "") +
         std::string(statement.guard_name);
}

/// The opposite of a guard like %p1 or !%p1.
std::string negated(const std::string& guard) {
  return guard.starts_with('!') ? guard.substr(1) : '!' + guard;
}

/// PTX that sets the predicate dvrprof_reads in the lanes in which a cp.async reads its source.
std::string declare_reads(const Statement& copy, const ptx::Argument& source_size) {
  const Operand size = Operand::of(source_size);
  std::string text = ".reg .pred dvrprof_reads; ";
  if (size.form != Operand::predicate) {
    text += "setp.ne.u32 dvrprof_reads, " + size.text + ", 0; ";
  } else {
    text += (source_size.reg.negated ? "mov.pred" : "not.pred") + (" dvrprof_reads, " + size.text) +
            "; ";
  }
  if (copy.guard) text += '@' + negated(guard_of(copy)) + " setp.ne.u32 dvrprof_reads, 0, 0; ";
  return text;
}

/// Whether the marker is recorded as an event, such as a change of pixel or scope, or a counter.
bool is_event(const std::optional<Marker>& marker) {
  return marker && !is_access(marker->kind) && marker->kind != Kind::pass;
}

/// An H100 takes a surface write by eight lanes a cycle in 2D, and by four in 3D.
/// That is taken to go by the number of coordinates, of which a layer is one.
u8 surface_write_cycles(const Probe& write) {
  return write.detail + (write.variant.has(FetchVariant::layered) ? 1 : 0) == 3 ? 8 : 4;
}

class FunctionProbes {
 public:
  FunctionProbes(const Function& function, const SourceLines& lines, const Dialect& dialect,
                 ProbeTable& table, Edits& edits)
      : function_(function),
        statements_(function.parsed.statements),
        lines_(lines),
        dialect_(dialect),
        table_(table),
        edits_(edits),
        uses_carry_(
            std::any_of(statements_.begin(), statements_.end(), [](const Statement& statement) {
              return is_one_of(statement.name, {"addc", "subc", "madc"});
            })) {}

  void run(const MachineUnit& machine) {
    const std::vector<Statements> blocks = basic_blocks();
    costs_ = find_instruction_costs(function_, blocks);
    has_machine_ = !machine.empty();
    weights_ = has_machine_ ? weigh_statements(function_, blocks, machine)
                            : std::vector<StatementWeight>(statements_.size());
    is_from_literal_ = find_double_literals(function_.parsed);
    begin_function();
    for (const Statements& block : blocks) {
      for (const Statements& run : split_into_runs(block)) {
        add_accesses(run);
        add_run(run);
      }
    }
    if (function_.text.is_kernel) give_exits_own_probes();
  }

 private:
  bool counts(u32 i) const { return function_.fates[i] == Fate::counted; }
  bool is_branch(u32 i) const {
    return counts(i) && statements_[i].guard && statements_[i].name == "bra";
  }

  /// The first statement from `i` on that is not removed.
  u32 live_from(u32 i) const {
    while (i < statements_.size() && function_.fates[i] == Fate::removed) ++i;
    return i;
  }

  std::vector<Statements> basic_blocks() const {
    std::vector<bool> starts(statements_.size() + 1);
    starts[live_from(0)] = true;
    for (u32 i = live_from(0); i < statements_.size(); i = live_from(i + 1)) {
      const Statement& statement = statements_[i];
      if (is_jump_or_exit(statement)) starts[live_from(i + 1)] = true;
      if (statement.name == "bra") starts[live_from(statement.target)] = true;
      if (statement.name != "brx") continue;
      for (const u32 target : function_.parsed.tables[statement.target])
        starts[live_from(target)] = true;
    }
    std::vector<Statements> blocks;
    for (u32 i = live_from(0); i < statements_.size(); i = live_from(i + 1)) {
      if (starts[i]) blocks.emplace_back();
      blocks.back().push_back(i);
    }
    return blocks;
  }

  /// Splits a basic block into *runs*: statements with the same active lanes, pixels and scopes.
  /// Each run becomes a CodeBlock.
  std::vector<Statements> split_into_runs(const Statements& block) const {
    constexpr size_t long_run = 192;  // from here on, split outside a call's braces
    std::vector<Statements> runs(1);
    for (const u32 i : block) {
      const Statement& statement = statements_[i];
      const size_t size = runs.back().size();
      if (size == BlockFacts::max_instructions ||
          (size >= long_run && statement.scope_begin == nullptr))
        runs.emplace_back();
      runs.back().push_back(i);
      if (may_change_lanes(statement) || is_gpu_fence(statement) || is_event(marker_of(statement)))
        runs.emplace_back();
    }
    if (runs.back().empty()) runs.pop_back();
    return runs;
  }

  u32 locate(const Statement& statement, std::string_view text, SiteTraits traits = {}) {
    SourceSite site = lines_.site(function_.text, function_.parsed, statement.location);
    site.text = text;
    site.traits = traits;
    return table_.locate(site);
  }

  /// `setup` is PTX that comes first, and may define the guard.
  std::string write(const Probe& probe, const std::string& guard = "",
                    const std::vector<Operand>& operands = {}, const std::string& setup = "") {
    return enclose(dialect_.write(probe, guard, operands, entry_, table_), setup);
  }

  /// Gives a dialect's statements a scope of their own.
  std::string enclose(std::string text, const std::string& setup = "") const {
    if (text.empty()) return text;
    // A call of the recorder would lose the carry flag, so save and restore it.
    if (uses_carry_)
      text = ".reg .b32 dvrprof_carry; addc.u32 dvrprof_carry, 0, 0; " + text +
             " add.cc.u32 dvrprof_carry, dvrprof_carry, -1;";
    return " { .reg .b64 dvrprof_probe; " + setup + text + " } ";
  }

  /// Inserts the function's prologue, and declares dvrprof_spills: a local array that stands for
  /// the spill area of the stack frame, so that spills have addresses to record.
  void begin_function() {
    u32 bytes = 0;
    for (const StatementWeight& weight : weights_) {
      for (const StackAccess& spill : weight.spills)
        bytes = std::max(bytes, spill.offset + spill.width);
    }
    const char* const start = function_.parsed.body + 1;
    if (bytes != 0)
      edits_.insert(start, " .local .align 16 .b8 dvrprof_spills[" + std::to_string(bytes) + "];");
    edits_.insert(start, dialect_.declarations() +
                             enclose(dialect_.prologue(function_.text.is_kernel, table_)));
  }

  /// The accesses of a run that differ only in their offsets become bursts, as the members of a
  /// float3 do with a hook. Loads that a store parts do not, nor stores that a load parts.
  void add_accesses(const Statements& run) {
    struct Part {
      MemoryUse use;
      u32 statement;
      u32 version;  ///< Operand::version of the address register.
      SiteTraits traits;
    };
    std::map<std::tuple<std::string_view, u32, u32, Kind, Space, u32>, std::vector<Part>> groups;
    std::map<u32, u32> last_writers;  // by register
    std::vector<Part> bursts;
    u32 turns = 0;  // from loads to stores and back, so it is odd among stores
    for (const u32 i : run) {
      const Statement& statement = statements_[i];
      for (MemoryUse& use : memory_uses(statement)) {
        Probe& probe = use.probe;
        if (weights_[i].is_in_registers || (probe.space == Space::constant && !counts(i))) continue;
        probe.location = locate(statement, statement.opcode);
        if (probe.kind == Kind::load && function_.caching.bypasses_l1(statement))
          probe.kind = Kind::uncached_load;
        const ptx::Argument& base = *use.operands[0];
        const bool may_join = probe.role == EntryField::access && probe.kind != Kind::atomic &&
                              !statement.guard && use.source_size == nullptr && probe.width <= 16 &&
                              (probe.space == Space::global || probe.space == Space::generic) &&
                              !base.name.empty();
        if (may_join && (probe.kind == Kind::store) != (turns % 2 == 1)) ++turns;
        (may_join ? groups[{base.name, last_writers[base.reg.number], probe.location, probe.kind,
                            probe.space, turns}]
                  : bursts)
            .push_back({use, i, last_writers[base.reg.number], traits_of(i)});
      }
      for_each_result(statement, [&](u32 number) { last_writers[number] = i + 1; });
    }
    for (auto& [key, parts] : groups) {
      std::stable_sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) {
        return a.use.probe.offset < b.use.probe.offset;
      });
      bursts.push_back(parts[0]);
      for (size_t k = 1; k < parts.size(); ++k) {
        Probe& probe = bursts.back().use.probe;
        if (probe.parts == dvrprof::detail::max_parts ||
            parts[k].use.probe.offset != probe.offset + u32{probe.parts * probe.width}) {
          bursts.push_back(parts[k]);
        } else {
          ++probe.parts;
          if (parts[k].traits.waits == SiteTraits::opens_batch)
            bursts.back().traits = parts[k].traits;
          bursts.back().statement = std::min(bursts.back().statement, parts[k].statement);
        }
      }
    }
    std::stable_sort(bursts.begin(), bursts.end(),
                     [](const Part& a, const Part& b) { return a.statement < b.statement; });
    for (Part& burst : bursts)
      add_access(burst.use, statements_[burst.statement], burst.version, burst.traits);
  }

  SiteTraits traits_of(u32 i) const {
    SiteTraits traits = costs_[i].traits;
    if (!has_machine_) return traits;
    traits.is_per_lane = weights_[i].is_per_lane;
    if (traits.waits == SiteTraits::unknown && !weights_[i].is_awaited_atomic) return traits;
    const u32 period = weights_[i].batch_period;
    traits.waits = period == 0 ? SiteTraits::joins_batch : SiteTraits::opens_batch;
    traits.batch_period = static_cast<u8>(std::clamp(period, 1U, SiteTraits::longest_period));
    return traits;
  }

  void add_access(MemoryUse& use, const Statement& statement, u32 version, SiteTraits traits) {
    Probe& probe = use.probe;
    const StatementCost& cost = costs_[&statement - statements_.data()];
    // ptxas joins neighbouring words of shared memory into one access. Only the first gets a probe.
    if (cost.joined == 1) return;
    probe.width = std::max(probe.width, cost.joined);
    if (probe.role == EntryField::fetch && probe.kind == Kind::store)
      traits.surface_cycles = surface_write_cycles(probe);
    probe.location = locate(statement, statement.opcode, traits);
    if (probe.kind == Kind::texture)
      probe.coarser_location = locate(statement, statement.opcode, {SiteTraits::joins_batch});
    if (probe.role == EntryField::access && probe.space != Space::global &&
        probe.space != Space::local) {
      const BlockFacts::Role role = probe.space == Space::constant ? BlockFacts::constant_access
                                    : probe.kind == Kind::atomic   ? BlockFacts::shared_atomic
                                                                   : BlockFacts::shared_access;
      probe.code_block =
          table_.add(CodeBlock{.facts = {role},
                               .location = locate(statement, "", {.is_float = traits.is_float}),
                               .width = std::min(probe.width, 32U)});
      // Lanes that are joined on one word conflict only as those of a store do.
      if (probe.space == Space::shared && probe.kind == Kind::atomic && has_machine_ &&
          !traits.is_per_lane)
        probe.kind = Kind::store;
    }
    std::vector<Operand> operands;
    for (const ptx::Argument* argument : use.operands) operands.push_back(Operand::of(*argument));
    operands.insert(operands.end(), use.computed.begin(), use.computed.end());
    operands[0].version = version;
    edits_.insert(
        &statement.text.front(),
        use.source_size == nullptr
            ? write(probe, guard_of(statement), operands, use.setup)
            : write(probe, "dvrprof_reads", operands, declare_reads(statement, *use.source_size)));
  }

  /// The entry in `block` for the source line of statement `i`. It is added if it is new.
  LineInstructions& line_in(CodeBlock& block, u32 i) {
    const u32 location = locate(statements_[i], "");
    const auto line = std::ranges::find(block.lines, location, &LineInstructions::location);
    return line != block.lines.end() ? *line
                                     : block.lines.emplace_back(LineInstructions{location, 0, 0});
  }

  void charge(CodeBlock& block, u32 i, InstructionCost cost) {
    if (is_from_literal_[i]) cost.from_literals = cost.fp64 + cost.conversions;
    line_in(block, i).cost += cost;
  }

  /// Rounds a line's costs to fractions that a trace file holds in few digits.
  void round_costs(LineInstructions& line) const {
    constexpr double unit = LineInstructions::machine_unit;
    InstructionCost::for_each_member([&](auto member) {
      line.cost.*member =
          std::min(std::round(line.cost.*member * unit) / unit, InstructionCost::most);
    });
    if (has_machine_) line.machine = static_cast<u32>(line.cost.estimated * unit);
  }

  CodeBlock describe(const Statements& run) {
    CodeBlock block;
    for (const u32 i : run) {
      const Statement& statement = statements_[i];
      if (const auto marker = marker_of(statement); marker && is_access(marker->kind))
        block.hooked_requests += marker->detail;
      if (!counts(i)) continue;
      ++line_in(block, i).instructions;
      if (!has_machine_) charge(block, i, costs_[i].cost);
      for (const auto& [origin, cost] : weights_[i].costs) charge(block, origin, cost);
      block.constant_bytes = std::max(block.constant_bytes, weights_[i].constant_bytes);
      ++block.facts.instructions;
      if (has_unseen_access(statement)) {
        block.unseen = statement.opcode;
      } else if (is_fetch(statement)) {
        ++block.fetches;
      }
    }
    for (LineInstructions& line : block.lines) round_costs(line);
    if (is_gpu_fence(statements_[run.back()])) block.facts.role = BlockFacts::fence;
    if (is_branch(run.back())) {
      const Statement& branch = statements_[run.back()];
      const bool has_lines = function_.parsed.locations.size() > 1;
      block.facts.role = BlockFacts::branch;
      block.location = locate(branch, has_lines ? "" : "PTX line " + std::to_string(branch.line));
    }
    return block;
  }

  /// Adds the probes for a run's spills, instructions and marker. They go at the run's end, where
  /// its lanes are still together and the predicate of its branch is known.
  void add_run(const Statements& run) {
    const Statement& last = statements_[run.back()];
    std::string text;
    for (const u32 i : run) {
      for (const StackAccess& spill : weights_[i].spills) {
        text += write({.role = EntryField::access,
                       .kind = spill.is_store ? Kind::store : Kind::load,
                       .space = Space::local,
                       .location = locate(
                           statements_[i], "spilled or saved registers",
                           {spill.opens_batch ? SiteTraits::opens_batch : SiteTraits::joins_batch}),
                       .width = spill.width,
                       .offset = spill.offset},
                      "", {{"dvrprof_spills", Operand::symbol}});
      }
    }
    if (CodeBlock block = describe(run);
        block.facts.instructions != 0 || block.hooked_requests != 0) {
      std::vector<Operand> operands;
      Probe probe{.role = EntryField::block, .code_block = table_.add(std::move(block))};
      probe.ends_in_barrier = is_one_of(last.name, {"bar", "barrier"}) &&
                              !has_modifier(last, {"warp", "arrive", "cluster"});
      if (is_branch(run.back())) {
        operands.push_back({std::string(last.guard_name), Operand::predicate});
        probe.detail =
            guard_of(last).starts_with('!') ? Probe::taken_if_clear : Probe::taken_if_set;
      }
      text += write(probe, "", operands);
    }
    if (const std::optional<Marker> marker = marker_of(last); marker && is_event(marker))
      text += write_marker(last, *marker);
    text += enclose(dialect_.close(entry_, table_));
    if (run.size() == 1 && !last.guard && is_one_of(last.name, {"ret", "exit"}))
      exits_[run[0]] = text;
    edits_.insert(end_of(run), text);
  }

  const char* end_of(const Statements& run) const {
    const Statement& last = statements_[run.back()];
    if (!may_change_lanes(last)) return last.text.data() + last.text.size();
    // Nothing may be called between the stores of a call's arguments and that call.
    for (const u32 i : run) {
      const Statement& statement = statements_[i];
      if (is_one_of(last.name, {"call", "ret"}) && statement.name == "st" &&
          has_modifier(statement, {"param"}) && statement.scope_begin == last.scope_begin) {
        return statement.text.data();
      }
    }
    return last.text.data();
  }

  std::string write_marker(const Statement& statement, Marker marker) {
    Probe probe{.role = EntryField::event, .kind = marker.kind, .detail = marker.detail};
    if (has_site(marker.kind)) {
      SourceSite site = lines_.site(function_.text, function_.parsed, statement.location);
      site.text = "unnamed";
      site = site_of_marker(function_.parsed, statement).value_or(site);
      site.kind = marker.kind;
      probe.location = table_.locate(site);
    }
    return write(probe, "",
                 {Operand::of(statement.arguments.at(2)), Operand::of(statement.arguments.at(3))});
  }

  /// ptxas turns a branch to a kernel's `ret` into an EXIT, for which no lane waits. A probe there
  /// would make it a place to reconverge. So each such branch gets a copy of the probe and the
  /// `ret`.
  void give_exits_own_probes() {
    for (u32 i = 0; i < statements_.size(); ++i) {
      const Statement& branch = statements_[i];
      if (!counts(i) || branch.name != "bra") continue;
      const auto exit = exits_.find(live_from(branch.target));
      if (exit == exits_.end()) continue;
      const std::string label = "$dvrprof_stay_" + std::to_string(i);
      std::string text;
      if (branch.guard) text.append('@' + negated(guard_of(branch))).append(" bra " + label + ';');
      edits_.replace(branch.text, text.append(exit->second).append("ret; " + label + ':'));
    }
  }

  const Function& function_;
  const std::vector<Statement>& statements_;
  const SourceLines& lines_;
  const Dialect& dialect_;
  ProbeTable& table_;
  Edits& edits_;
  OpenEntry entry_;
  bool uses_carry_;
  bool has_machine_ = false;
  std::vector<bool> is_from_literal_;
  std::vector<StatementWeight> weights_;
  std::vector<StatementCost> costs_;
  std::map<u32, std::string> exits_;  ///< The probe of each `ret` that is a block of its own.
};

}  // namespace

void add_function_probes(const Function& function, const SourceLines& lines,
                         const MachineUnit& machine, const Dialect& dialect, ProbeTable& table,
                         Edits& edits) {
  FunctionProbes(function, lines, dialect, table, edits).run(machine);
}

}  // namespace instrument
