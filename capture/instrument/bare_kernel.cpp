#include "capture/instrument/bare_kernel.hpp"

#include "capture/instrument/statements.hpp"

namespace instrument {

BareKernel::BareKernel(ptx::DeviceCode code, const std::string& name) try : code_(std::move(code)) {
  for (ptx::Unit& unit : code_.units) program_.add(std::move(unit.ptx));
  for (size_t unit = 0; unit < code_.units.size(); ++unit) {
    const ptx::Module& module = program_.modules()[unit];
    // In the order of the text, so that a variant is the same in every run.
    std::map<const char*, const ptx::FunctionText*> texts;
    for (const auto& [own_name, text] : module.functions) texts[own_name.data()] = &text;
    for (const auto& [position, text] : texts) {
      const Function& function =
          functions_.emplace_back(Function{*text, ptx::parse_function(*text), unit});
      if (text == program_.find_function(name)) kernel_ = &function;
      for (const ptx::Statement& statement : function.parsed.statements) survey(statement, module);
    }
  }
  if (kernel_ == nullptr) throw ptx::Error("it has no PTX");
} catch (const ptx::MissingOperand&) {
  throw ptx::Error("an instruction lacks an operand");
}

void BareKernel::survey(const ptx::Statement& statement, const ptx::Module& module) {
  const bool is_shared = statement.opcode.find(".shared") != std::string_view::npos;
  loads_globally |= statement.opcode.starts_with("ld.global");
  polls |= statement.name == "ld" && !is_shared && !has_modifier(statement, {"local"}) &&
           has_modifier(statement, {"volatile", "acquire", "relaxed", "mmio"});
  knows_its_block |= is_shared || is_one_of(statement.name, {"bar", "barrier", "mbarrier"});
  knows_its_warp |= is_one_of(statement.name, {"shfl", "vote", "match", "redux", "activemask",
                                               "elect", "mma", "wmma", "wgmma"}) ||
                    has_modifier(statement, {"warp"});
  for (const ptx::Argument& argument : statement.arguments) {
    if (argument.kind != ptx::Argument::is_name) continue;
    knows_its_warp |= argument.name.starts_with("%lane") || argument.name == "%warpid";
    prints_or_allocates |= statement.name == "call" && argument.name != "__assertfail" &&
                           module.find_function(argument.name) == nullptr;
  }
}

BareKernel::UnitEdits BareKernel::begin_edits() const {
  UnitEdits edits(code_.units.size());
  for (size_t unit = 0; unit < edits.size(); ++unit) {
    ptx::Lexer header(program_.modules()[unit].text.c_str());
    header.skip_past(".address_size");
    const std::string_view size = header.next();
    edits[unit].insert(size.data() + size.size(),
                       std::string(unit == kernel_->unit ? " .visible" : " .extern") +
                           " .const .align 8 .u64 " + table_symbol + ';');
  }
  return edits;
}

void BareKernel::limit_registers(u32 registers, UnitEdits& edits) const {
  if (!kernel_->parsed.limits_registers)
    edits[kernel_->unit].insert(kernel_->parsed.body,
                                ".maxnreg " + std::to_string(registers) + ' ');
}

ptx::DeviceCode BareKernel::edited(UnitEdits edits) const {
  ptx::DeviceCode code = code_;
  for (size_t unit = 0; unit < edits.size(); ++unit)
    code.units[unit].ptx = edits[unit].apply(program_.modules()[unit].text);
  return code;
}

}  // namespace instrument
