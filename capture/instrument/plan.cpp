#include "capture/instrument/plan.hpp"

#include "capture/instrument/function_probes.hpp"
#include "capture/instrument/statements.hpp"
#include "ptx/tool.hpp"

namespace instrument {
namespace {

using ptx::FunctionText;

/// The units of one program, parsed.
class Planner {
 public:
  explicit Planner(const ptx::DeviceCode& code) {
    for (const ptx::Unit& unit : code.units) program_.add(unit.ptx);
    for (const ptx::Module& module : program_.modules()) {
      const LoadCaching caching(code.units[units_.size()].options);
      Unit& unit = units_.emplace_back(Unit{module, SourceLines(module), caching});
      // In the order of the text, so that probes have the same numbers in every run.
      std::map<const char*, const FunctionText*> texts;
      for (const auto& [name, text] : module.functions) texts[name.data()] = &text;
      for (const auto& [position, text] : texts) parse(*text, unit);
    }
  }

  /// `code` as it is by now: at first with no hooks, and then with probes too.
  ptx::DeviceCode edited(ptx::DeviceCode code) {
    for (size_t i = 0; i < units_.size(); ++i)
      code.units[i].ptx = units_[i].edits.apply(units_[i].module.text);
    return code;
  }

  std::map<std::string, KernelFacts> add_probes(const MachineCode& machine,
                                                const PlanRequest& request, ProbeTable& table) {
    static const MachineLines unknown;
    std::map<std::string, KernelFacts> kernels;
    for (size_t i = 0; i < units_.size(); ++i) {
      Unit& unit = units_[i];
      for (const FunctionText* text : unit.functions) {
        const std::string name(text->name);
        KernelFacts* const facts =
            text->is_kernel ? &(kernels[name] = describe(*text, unit, machine)) : nullptr;
        const auto function = parsed_.find(text);
        if (function == parsed_.end()) continue;
        const ptx::ParsedFunction& parsed = function->second.parsed;
        if (facts != nullptr && request.register_limit && !parsed.limits_registers)
          unit.edits.insert(
              parsed.body,
              ".maxnreg " + std::to_string(request.register_limit(facts->registers)) + ' ');
        if (facts != nullptr && !request.wants_kernel(name)) continue;
        const size_t first_block = table.code().blocks.size();
        add_function_probes(function->second, unit.lines,
                            machine.units.empty() ? unknown : machine.units[i], request.dialect,
                            table, unit.edits);
        if (facts == nullptr) continue;
        facts->first_block = first_block;
        facts->end_block = table.code().blocks.size();
      }
    }
    return kernels;
  }

 private:
  struct Unit {
    const ptx::Module& module;
    SourceLines lines;
    LoadCaching caching;
    std::vector<const FunctionText*> functions{};
    Edits edits{};
  };

  void parse(const FunctionText& text, Unit& unit) try {
    unit.functions.push_back(&text);
    ptx::ParsedFunction parsed = ptx::parse_function(text);
    std::vector<Fate> fates = take_hooks_out(parsed);
    for (size_t i = 0; i < fates.size(); ++i) {
      const ptx::Statement& statement = parsed.statements[i];
      if (fates[i] == Fate::removed) unit.edits.replace(statement.text, "");
      if (fates[i] == Fate::always_taken)
        unit.edits.replace(statement.text,
                           "bra " + std::string(statement.arguments.back().name) + ';');
    }
    for (const std::string_view label : idle_labels(parsed, fates)) unit.edits.replace(label, "");
    parsed_.emplace(&text, Function{text, std::move(parsed), std::move(fates), unit.caching});
  } catch (const ptx::Error& error) {
    failures_[&text] = ptx::demangle(text.name) + " is not recorded: " + error.what();
  }

  /// Adds what the function itself shows, and returns those that it calls by name.
  static std::vector<const FunctionText*> survey(const Function& function, KernelFacts& facts) {
    std::vector<const FunctionText*> callees;
    for (size_t i = 0; i < function.fates.size(); ++i) {
      const ptx::Statement& statement = function.parsed.statements[i];
      if (function.fates[i] == Fate::removed) continue;
      ++facts.instructions;
      if (const auto marker = marker_of(statement)) {
        facts.names_pixels |= marker->kind == Kind::pixel;
        const auto site =
            marker->kind == Kind::pass ? site_of_marker(function.parsed, statement) : std::nullopt;
        if (site) facts.passes.insert(site->text);
      }
      if (statement.name != "call") continue;
      const ptx::Argument& callee =
          statement.arguments.at(statement.arguments.at(0).kind == ptx::Argument::is_list ? 1 : 0);
      facts.calls_indirectly |= callee.kind == ptx::Argument::is_register;
      if (const FunctionText* text = function.text.module->find_function(callee.name))
        callees.push_back(text);
    }
    return callees;
  }

  /// `path` holds the callers. `seen` also holds the functions that are done.
  void visit(const FunctionText& text, const MachineCode& machine, KernelFacts& facts,
             std::set<const FunctionText*>& seen, std::set<const FunctionText*>& path) const {
    facts.recurses |= path.contains(&text);
    if (!seen.insert(&text).second) return;
    facts.spills |= machine.spilling.contains(std::string(text.name));
    if (failures_.contains(&text)) {
      facts.unparsed.insert(failures_.at(&text));
      return;
    }
    path.insert(&text);
    for (const FunctionText* callee : survey(parsed_.at(&text), facts))
      visit(*callee, machine, facts, seen, path);
    path.erase(&text);
  }

  KernelFacts describe(const FunctionText& kernel, const Unit& unit,
                       const MachineCode& machine) const {
    KernelFacts facts;
    std::set<const FunctionText*> seen, path;
    visit(kernel, machine, facts, seen, path);
    facts.calls = facts.calls_indirectly || seen.size() > 1;
    for (const auto& [text, failure] : failures_) {
      if (facts.calls_indirectly && !text->is_kernel) facts.unparsed.insert(failure);
    }
    facts.has_machine_code = !machine.units.empty();
    if (const auto known = machine.registers.find(std::string(kernel.name));
        known != machine.registers.end())
      facts.registers = std::max(known->second, 1U);
    if (failures_.contains(&kernel)) return facts;
    const ptx::ParsedFunction& parsed = parsed_.at(&kernel).parsed;
    const dvrprof::detail::SourceSite first =
        unit.lines.site(kernel, parsed, parsed.locations.size() > 1 ? 1 : 0);
    facts.declaration = {first.file, first.line};
    facts.parameters = parsed.parameters;
    return facts;
  }

  ptx::Program program_;
  std::deque<Unit> units_;
  std::map<const FunctionText*, Function> parsed_;
  std::map<const FunctionText*, std::string> failures_;
};

}  // namespace

std::map<std::string, KernelFacts> add_probes(ptx::DeviceCode& code, const PlanRequest& request,
                                              ProbeTable& table) try {
  Planner planner(code);
  MachineCode machine;
  std::set<std::string> faults;
  if (!code.mismatch.empty()) faults.insert(code.mismatch);
  const auto try_assembling = [&](bool disassembles) {
    try {
      machine = assemble(planner.edited(code), disassembles);
      return true;
    } catch (const ptx::Error& error) {
      if (request.register_limit && !disassembles) throw;  // the registers must be known
      faults.insert(std::string("spills and machine instructions are not counted, since ") +
                    error.what());
      return false;
    }
  };
  // If a program is absent, the report says that its figures are those of the PTX. One that fails
  // makes the report incomplete.
  if (request.register_limit || !ptx::find_tool("ptxas").empty()) {
    if (ptx::find_tool("nvdisasm").empty() || !try_assembling(true)) try_assembling(false);
  }
  std::map<std::string, KernelFacts> kernels = planner.add_probes(machine, request, table);
  for (auto& [name, facts] : kernels) facts.unparsed.insert(faults.begin(), faults.end());
  code = planner.edited(code);
  return kernels;
} catch (const ptx::MissingOperand&) {
  throw ptx::Error("an instruction lacks an operand");
}

}  // namespace instrument
