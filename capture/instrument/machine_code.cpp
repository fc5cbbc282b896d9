#include "capture/instrument/machine_code.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "capture/instrument/statements.hpp"
#include "ptx/cache.hpp"
#include "ptx/tool.hpp"
#include "ptx/toolkit.hpp"

namespace instrument {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StackAccess, is_store, offset, width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MachineLine, instructions, anchors, stack)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MachineCode, registers, spilling, uses_stack, units)

namespace {

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

struct SassInstruction {
  u32 line;  ///< The line of PTX that it came from.
  std::string opcode, operands;

  std::string_view name() const { return std::string_view(opcode).substr(0, opcode.find('.')); }
};

/// Reads nvdisasm's listing line by line, and counts the instructions from each line of PTX.
class Listing {
 public:
  void read(const std::string& text) {
    std::istringstream words(text);
    std::string first;
    words >> first;
    if (first == ".type" && holds(text, "@function")) {
      end_function();
    } else if (first == "//##") {
      line_ = std::strtoul(text.c_str() + text.rfind(' '), nullptr, 10);
    } else if (first.starts_with(".L") && first.ends_with(':')) {
      label_ = first.substr(0, first.size() - 1);
      if (label_ == skip_to_) skip_to_.clear();
    } else if (first.starts_with("/*") && line_ != 0 && skip_to_.empty()) {
      SassInstruction instruction{line_, {}, {}};
      words >> instruction.opcode;
      const bool is_guarded = instruction.opcode.starts_with('@');
      if (is_guarded) words >> instruction.opcode;
      std::getline(words, instruction.operands);
      add(std::move(instruction), is_guarded);
    }
  }

  MachineLines finish() {
    end_function();
    return std::move(lines_);
  }

 private:
  static std::string target_of(const SassInstruction& jump) {
    const size_t begin = jump.operands.find("`(");
    return begin == std::string::npos
               ? ""
               : jump.operands.substr(begin + 2, jump.operands.rfind(')') - begin - 2);
  }

  void add(SassInstruction instruction, bool is_guarded) {
    const std::string label = std::exchange(label_, {});
    if (instruction.opcode.starts_with("NOP") ||
        (instruction.name() == "BRA" && !is_guarded && target_of(instruction) == label))
      return;
    if (instruction.name() == "CALL" && holds(instruction.operands, "__cuda_sm") &&
        !branch_target_.empty()) {
      // A call of a slow path, as in a division. Leave out all that the branch before it skips.
      function_.resize(after_branch_);
      skip_to_ = std::exchange(branch_target_, {});
      return;
    }
    if (!label.empty()) branch_target_.clear();
    if (instruction.name() == "BRA") {
      branch_target_ = is_guarded ? target_of(instruction) : "";
      after_branch_ = function_.size() + 1;
      if (seen_labels_.contains(branch_target_)) branch_target_.clear();  // a loop
    }
    seen_labels_.insert(label);
    function_.push_back(std::move(instruction));
  }

  /// Without -rdc each kernel has its own copy of the functions that it calls. The first is used.
  void end_function() {
    MachineLines own;
    for (const SassInstruction& instruction : function_) {
      MachineLine& line = own[instruction.line];
      ++line.instructions;
      const std::string_view name = instruction.name();
      if (is_one_of(name, {"LD", "LDG", "LDS", "ST", "STG", "STS", "TEX", "TLD", "FFMA"}))
        ++line.anchors;
      const size_t frame =
          std::min(instruction.operands.find("[R1+"), instruction.operands.find("[R1]"));
      if (!is_one_of(name, {"LDL", "STL"}) || frame == std::string::npos) continue;
      line.stack.push_back(
          {name == "STL",
           static_cast<u32>(std::labs(std::strtol(&instruction.operands[frame + 4], nullptr, 16))),
           holds(instruction.opcode, ".128")  ? 16U
           : holds(instruction.opcode, ".64") ? 8U
                                              : 4U});
    }
    lines_.merge(own);
    function_.clear();
    seen_labels_.clear();
    skip_to_.clear();
    branch_target_.clear();
    line_ = 0;  // ptxas's own subroutines have no lines
  }

  MachineLines lines_;
  std::vector<SassInstruction> function_;
  std::set<std::string> seen_labels_;
  u32 line_ = 0;
  std::string label_;  ///< The label of the next instruction, if it has one.
  std::string branch_target_, skip_to_;
  size_t after_branch_ = 0;
};

/// Adds what `ptxas -v` said of each function's stack.
void read_messages(const std::string& messages, MachineCode& code) {
  std::istringstream lines(messages);
  std::string name;
  for (std::string line; std::getline(lines, line);) {
    if (holds(line, "Function properties for ")) name = line.substr(line.rfind(' ') + 1);
    if (!holds(line, "spill stores")) continue;
    if (!holds(line, " 0 bytes spill stores")) code.spilling.insert(name);
    code.uses_stack |= !holds(line, " 0 bytes stack frame");
  }
}

}  // namespace

MachineLines read_disassembly(const std::string& text) {
  Listing listing;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) listing.read(line);
  return listing.finish();
}

MachineCode assemble(ptx::DeviceCode code, bool disassembles,
                     std::future<std::vector<MachineLines>>& pending) {
  for (ptx::Unit& unit : code.units) unit.options += unit.is_debug() ? " -v" : " -v -lineinfo";
  // Raise the number in "machine code 3" whenever what is stored in the cache entry changes.
  std::vector<std::string> key = ptx::Assembly::key("machine code 3", code, code.architecture);
  if (disassembles) key.push_back(ptx::tool_identity("nvdisasm"));
  const ptx::CacheEntry entry(key);
  if (const std::optional<std::string> known = entry.read())
    return nlohmann::json::parse(*known).get<MachineCode>();

  const ptx::Assembly assembly(code, code.architecture);
  MachineCode made{.registers = assembly.registers()};
  read_messages(assembly.messages(), made);
  std::vector<std::future<std::string>> listings;
  for (size_t i = 0; disassembles && i < code.units.size(); ++i)
    listings.push_back(assembly.disassemble(i));
  auto finish = [entry, made, listings = std::move(listings)]() mutable {
    for (auto& listing : listings) made.units.push_back(read_disassembly(listing.get()));
    entry.write(nlohmann::json(made).dump());
    return made.units;
  };
  if (disassembles) {
    pending = std::async(std::launch::async, std::move(finish));
  } else {
    finish();
  }
  return made;
}

}  // namespace instrument
