#include "capture/instrument/shared_variables.hpp"

#include "capture/instrument/edits.hpp"
#include "ptx/module.hpp"

namespace instrument {

std::string address_symbol(std::string_view variable) {
  return "dvrprof_address_of_" + std::string(variable);
}

// A twin loads each variable's address from constant memory, so that its machine code is the same
// in every run and can be cached. The register has the variable's name, so no instruction changes.
SharedVariables share_variables(ptx::DeviceCode& twin,
                                const std::function<bool(std::string_view)>& is_registered) {
  SharedVariables shared;
  for (ptx::Unit& unit : twin.units) {
    ptx::Program program;
    program.add(std::move(unit.ptx));
    const ptx::Module& module = program.modules().front();
    Edits edits;
    std::set<std::string_view> globals;
    for (const ptx::Item& item : module.items) {
      const auto variable = module.variables.find(item.name);
      if (variable == module.variables.end() || !is_registered(item.name)) continue;
      if (variable->second.space == ptx::Space::constant) shared.constants.emplace(item.name);
      if (variable->second.space != ptx::Space::global) continue;
      globals.insert(item.name);
      const std::string linkage(item.text.substr(0, item.text.find(".global")));
      edits.replace(item.text, linkage + ".const .align 8 .u64 " + address_symbol(item.name) + ';');
    }
    for (const auto& [name, function] : module.functions) {
      std::set<std::string> used;
      ptx::for_each_token(function.body, [&](std::string_view token) {
        if (globals.contains(token)) used.emplace(token);
      });
      for (const std::string& variable : used) {
        std::string text = " .reg .b64 " + variable;
        text.append("; ld.const.u64 ").append(variable).append(", [" + address_symbol(variable));
        edits.insert(function.body.data() + 1, text + "];");
      }
    }
    shared.globals.insert(globals.begin(), globals.end());
    unit.ptx = edits.apply(module.text);
  }
  return shared;
}

// This runs on every image as the program starts, so it searches the text and does not parse it.
bool must_stay_whole(const ptx::Unit& unit) {
  const std::string_view text = unit.ptx;
  const auto has = [&](std::string_view part) { return text.find(part) != text.npos; };
  // A function pointer is valid only in its own module, and debug sections name every function.
  if (has(".callprototype") || has(".calltargets") || unit.is_debug()) return true;
  // A twin cannot share a function's static variable, nor a compiler-made table that holds the
  // address of a variable: the host has no way to look up their addresses.
  for (const std::string_view space : {".global .", ".const ."}) {
    for (size_t at = 0; (at = text.find(space, at)) != text.npos; ++at) {
      const std::string_view declaration = text.substr(at, text.find(';', at) - at);
      if (space == ".global ." && declaration.find("_ZZ") != text.npos) return true;
      for (size_t pointer = 0; (pointer = declaration.find("generic(", pointer)) != text.npos;
           ++pointer)
        if (!declaration.substr(pointer).starts_with("generic($str")) return true;
    }
  }
  return false;
}

}  // namespace instrument
