#include "capture/instrument/plan.hpp"

#include "capture/instrument/function_probes.hpp"
#include "capture/instrument/statements.hpp"
#include "ptx/prune.hpp"
#include "ptx/tool.hpp"

namespace instrument {

using ptx::FunctionText;

class Plan::Planner {
 public:
  Planner(ptx::DeviceCode code, PlanRequest given)
      : request(std::move(given)), code_(std::move(code)) {
    for (ptx::Unit& unit : code_.units) program_.add(std::move(unit.ptx));
    for (const ptx::Module& module : program_.modules()) {
      const LoadCaching caching(code_.units[units_.size()].options);
      Unit& unit = units_.emplace_back(Unit{module, SourceLines(module), caching});
      // In the order of the text, so that probes have the same numbers in every run.
      std::map<const char*, const FunctionText*> texts;
      for (const auto& [name, text] : module.functions) texts[name.data()] = &text;
      for (const auto& [position, text] : texts) parse(*text, unit);
    }
    assemble_bare_code();
    for (const Unit& unit : units_) {
      for (const FunctionText* text : unit.functions) {
        if (text->is_kernel && text == unit.module.find_function(text->name))
          kernels[std::string(text->name)] = describe(*text, unit);
      }
    }
    if (!disassembly.valid()) wait_for_disassembly();
  }

  void wait_for_disassembly() {
    try {
      if (disassembly.valid()) machine.units = disassembly.get();
    } catch (const ptx::Error& error) {
      note_tool_failure(error);
    }
    for (auto& [name, facts] : kernels) {
      facts.has_machine_code = !machine.units.empty();
      facts.unparsed.insert(faults_.begin(), faults_.end());
    }
  }

  ptx::DeviceCode add_probes(const Dialect& dialect, ProbeTable& table) {
    static const MachineUnit unknown;
    ptx::DeviceCode code = code_;
    for (size_t i = 0; i < units_.size(); ++i) {
      const Unit& unit = units_[i];
      Edits edits = unit.hook_removal;
      for (const FunctionText* text : unit.functions) {
        const auto function = parsed_.find(text);
        if (function == parsed_.end()) continue;
        const ptx::ParsedFunction& parsed = function->second.parsed;
        KernelFacts* const facts = text->is_kernel ? &kernels[std::string(text->name)] : nullptr;
        if (facts != nullptr && request.register_limit && !parsed.limits_registers)
          edits.insert(
              parsed.body,
              ".maxnreg " + std::to_string(request.register_limit(facts->registers)) + ' ');
        if (!probed_.contains(text->name) && (text->is_kernel || !probes_all_functions_)) continue;
        const size_t first_block = table.code().blocks.size();
        add_function_probes(function->second, unit.lines,
                            machine.units.empty() ? unknown : machine.units[i], dialect, table,
                            edits);
        if (facts == nullptr || text != unit.module.find_function(text->name)) continue;
        facts->first_block = first_block;
        facts->end_block = table.code().blocks.size();
      }
      code.units[i].ptx = edits.apply(unit.module.text);
    }
    return code;
  }

  ptx::DeviceCode bare_code() {
    ptx::DeviceCode bare = code_;
    for (size_t i = 0; i < units_.size(); ++i)
      bare.units[i].ptx = units_[i].hook_removal.apply(units_[i].module.text);
    return request.is_whole_image ? bare : pruned(std::move(bare), {request.kernel});
  }

  const PlanRequest request;
  std::map<std::string, KernelFacts> kernels;
  MachineCode machine;
  std::future<std::vector<MachineUnit>> disassembly;

 private:
  struct Unit {
    const ptx::Module& module;
    SourceLines lines;
    LoadCaching caching;
    std::vector<const FunctionText*> functions{};
    Edits hook_removal{};
  };

  void parse(const FunctionText& text, Unit& unit) try {
    unit.functions.push_back(&text);
    ptx::ParsedFunction parsed = ptx::parse_function(text);
    std::vector<Fate> fates = take_hooks_out(parsed);
    Edits& edits = unit.hook_removal;
    for (size_t i = 0; i < fates.size(); ++i) {
      const ptx::Statement& statement = parsed.statements[i];
      if (fates[i] == Fate::removed) edits.replace(statement.text, "");
      if (fates[i] == Fate::always_taken)
        edits.replace(statement.text, "bra " + std::string(statement.arguments.back().name) + ';');
    }
    for (const std::string_view label : idle_labels(parsed, fates)) edits.replace(label, "");
    parsed_.emplace(&text, Function{text, std::move(parsed), std::move(fates), unit.caching});
  } catch (const ptx::Error& error) {
    failures_[&text] = ptx::demangle(text.name) + " is not recorded: " + error.what();
  }

  /// Assembles the code with neither hooks nor probes, to fill in `machine`. If a tool is absent,
  /// the report gives the figures of the PTX. If a tool fails, the report is marked incomplete.
  void assemble_bare_code() {
    if (!code_.mismatch.empty()) faults_.insert(code_.mismatch);
    if (!request.register_limit && ptx::find_tool("ptxas").empty()) return;
    const ptx::DeviceCode bare = bare_code();
    const bool has_probes = request.is_whole_image || request.gets_probes(request.kernel);
    for (const bool disassembles : {true, false}) {
      if (disassembles && (!has_probes || ptx::find_tool("nvdisasm").empty())) continue;
      try {
        machine = assemble(bare, disassembles, disassembly);
        return;
      } catch (const ptx::Error& error) {
        if (request.register_limit && !disassembles) throw;  // the limit needs the registers
        note_tool_failure(error);
      }
    }
  }

  void note_tool_failure(const ptx::Error& error) {
    faults_.insert(std::string("spills and machine instructions are not counted, since ") +
                   error.what());
  }

  /// Adds to `facts` what this function's own statements show. Returns its direct callees.
  static std::vector<const FunctionText*> survey(const Function& function, KernelFacts& facts) {
    std::vector<const FunctionText*> callees;
    size_t after_atomic = 0;  // the index that follows the latest atomic or volatile load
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
      if (statement.name == "atom" ||
          (statement.name == "ld" && has_modifier(statement, {"volatile"})))
        after_atomic = i + 1;
      facts.yields |= statement.name == "bra" && statement.target < after_atomic;
      facts.sleeps |= statement.name == "nanosleep";
      if (statement.name != "call") continue;
      const ptx::Argument& callee =
          statement.arguments.at(statement.arguments.at(0).kind == ptx::Argument::is_list ? 1 : 0);
      facts.calls_indirectly |= callee.kind == ptx::Argument::is_register;
      if (const FunctionText* text = function.text.module->find_function(callee.name))
        callees.push_back(text);
    }
    return callees;
  }

  /// Walks the call graph. `path` holds the callers, and `seen` every function met so far.
  void visit(const FunctionText& text, KernelFacts& facts, std::set<const FunctionText*>& seen,
             std::set<const FunctionText*>& path) const {
    facts.recurses |= path.contains(&text);
    if (!seen.insert(&text).second) return;
    facts.spills |= machine.spilling.contains(std::string(text.name));
    if (failures_.contains(&text)) {
      facts.unparsed.insert(failures_.at(&text));
      return;
    }
    path.insert(&text);
    for (const FunctionText* callee : survey(parsed_.at(&text), facts))
      visit(*callee, facts, seen, path);
    path.erase(&text);
  }

  /// Gathers a kernel's facts. If it is to get probes, adds it and its callees to `probed_`.
  KernelFacts describe(const FunctionText& kernel, const Unit& unit) {
    KernelFacts facts;
    std::set<const FunctionText*> seen, path;
    visit(kernel, facts, seen, path);
    facts.calls = facts.calls_indirectly || seen.size() > 1;
    if (request.gets_probes(std::string(kernel.name))) {
      for (const FunctionText* text : seen) probed_.insert(text->name);
      probes_all_functions_ |= facts.calls_indirectly;
    }
    for (const auto& [text, failure] : failures_) {
      if (facts.calls_indirectly && !text->is_kernel) facts.unparsed.insert(failure);
    }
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

  ptx::DeviceCode code_;  ///< Without its PTX, which is in program_.
  ptx::Program program_;
  std::deque<Unit> units_;
  std::map<const FunctionText*, Function> parsed_;
  std::map<const FunctionText*, std::string> failures_;  ///< Why a function could not be parsed.
  std::set<std::string> faults_;  ///< Sentences for KernelFacts::unparsed of every kernel.
  /// The functions that get probes. By name, as the linker may pick any copy of a weak function.
  std::set<std::string_view> probed_;
  bool probes_all_functions_ = false;
};

Plan::Plan(ptx::DeviceCode code, PlanRequest request) try
    : planner_(std::make_unique<Planner>(std::move(code), std::move(request))) {
} catch (const ptx::MissingOperand&) {
  throw ptx::Error("an instruction lacks an operand");
}

Plan::~Plan() = default;

const PlanRequest& Plan::request() const { return planner_->request; }
std::map<std::string, KernelFacts>& Plan::kernels() { return planner_->kernels; }
ptx::DeviceCode Plan::bare_code() { return planner_->bare_code(); }
bool Plan::is_disassembling() const { return planner_->disassembly.valid(); }
void Plan::wait_for_disassembly() { planner_->wait_for_disassembly(); }

ptx::MachineFlow Plan::machine_flow(size_t unit) const {
  const std::vector<MachineUnit>& units = planner_->machine.units;
  return units.empty() ? ptx::MachineFlow{} : ptx::find_barriers(units[unit]);
}

ptx::DeviceCode Plan::add_probes(const Dialect& dialect, ProbeTable& table) try {
  return planner_->add_probes(dialect, table);
} catch (const ptx::MissingOperand&) {
  throw ptx::Error("an instruction lacks an operand");
}

ptx::DeviceCode pruned(ptx::DeviceCode code, const std::vector<std::string>& roots) {
  ptx::Program program;
  for (ptx::Unit& unit : code.units) program.add(std::move(unit.ptx));
  std::vector<ptx::PrunedModule> modules = ptx::prune(program, roots);
  for (size_t i = 0; i < modules.size(); ++i) code.units[i].ptx = std::move(modules[i].ptx);
  return code;
}

}  // namespace instrument
