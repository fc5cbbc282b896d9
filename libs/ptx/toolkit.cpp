#include "ptx/toolkit.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "ptx/cache.hpp"
#include "ptx/elf.hpp"
#include "ptx/syntax.hpp"
#include "ptx/tool.hpp"

namespace ptx {
namespace {

/// What follows sm_ in its .target, such as 90a.
std::string target_of(const Unit& unit) {
  Lexer lexer(unit.ptx.c_str());
  lexer.skip_past(".target");
  if (!lexer.peek().starts_with("sm_")) lexer.fail("expected a target such as sm_90");
  return std::string(lexer.peek().substr(std::strlen("sm_")));
}

/// What to assemble all units for. PTX for 90a or 100f has to keep its letter.
std::string common_target(const DeviceCode& code, u32 architecture) {
  constexpr u32 oldest = 75;  // that every ptxas knows
  std::string common = std::to_string(std::max(architecture, oldest));
  for (const Unit& unit : code.units) {
    const std::string own = target_of(unit);
    if (own.ends_with('a')) return own;
    if (own.ends_with('f') || std::atol(own.c_str()) > std::atol(common.c_str())) common = own;
  }
  return common;
}

/// Returns `output` if read(output) takes it. A status of 0 alone does not show that it is whole.
template <class Read>
std::string checked(const char* tool, std::string output, const Read& read) try {
  read(output);
  return output;
} catch (const Error&) {
  throw Error(find_tool(tool).string() + " left its output unfinished");
}

void check_cubin(const std::string& cubin) { ElfFile(cubin).register_counts(); }

/// A listing's instructions begin with their address, as in /*01f0*/.
u64 instructions_in(const std::string& listing) {
  u64 count = 0;
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines >> std::ws, line);)
    count += line.starts_with("/*") && line.find(';') != line.npos;
  return count;
}

std::vector<std::string> cached_cubins(const DeviceCode& code, u32 architecture) {
  return unpack(cached(Assembly::key("cubins", code, architecture), [&] {
    std::vector<std::string> cubins = Assembly(code, architecture).cubins();
    for (std::string& cubin : cubins) erase_embedded_ptx(cubin);
    return pack(cubins);
  }));
}

}  // namespace

Assembly::Assembly(const DeviceCode& code, u32 architecture) {
  const std::string target = "-arch=sm_" + common_target(code, architecture);
  const auto keep = [&](const char* tool, ToolCall::Result result) {
    cubins_.push_back(checked(tool, std::move(result.output), check_cubin));
    messages_ += result.printed + result.messages;
  };
  for (const Unit& unit : code.units) {
    ToolCall ptxas("ptxas");
    std::vector<std::string> arguments = {target, ptxas.input(unit.ptx), "-o", ptxas.output()};
    std::istringstream given(unit.options);
    arguments.insert(arguments.end(), std::istream_iterator<std::string>(given), {});
    keep("ptxas", ptxas.run(arguments));
  }
  if (!code.linked) return;
  ToolCall nvlink("nvlink");
  for (const std::string& cubin : cubins_) nvlink.add_cubin(cubin);
  keep("nvlink", nvlink.run({target, "-o", nvlink.output()}));
}

std::vector<std::string> Assembly::key(const std::string& purpose, const DeviceCode& code,
                                       u32 architecture) {
  std::vector<std::string> key = {purpose, common_target(code, architecture),
                                  tool_identity("ptxas"),
                                  code.linked ? tool_identity("nvlink") : "not linked"};
  for (const Unit& unit : code.units) key.insert(key.end(), {unit.options, unit.ptx});
  return key;
}

std::map<std::string, u32> Assembly::registers() const {
  return ElfFile(cubins_.back()).register_counts();
}

std::string Assembly::disassemble(size_t unit) const {
  ToolCall nvdisasm("nvdisasm");
  return checked("nvdisasm", nvdisasm.run({"-c", "-gp", nvdisasm.input(cubins_[unit])}).printed,
                 [&](const std::string& listing) {
                   if (instructions_in(listing) < ElfFile(cubins_[unit]).instruction_count())
                     throw Error("instructions are missing");
                 });
}

std::map<std::string, u32> assemble_for_registers(const DeviceCode& code, u32 architecture) {
  return ElfFile(cached_cubins(code, architecture).back()).register_counts();
}

std::vector<std::string> make_fat_binaries(const DeviceCode& code, u32 architecture) {
  std::vector<std::string> made;
  for (const std::string& cubin : cached_cubins(code, architecture)) {
    ToolCall fatbinary("fatbinary");
    std::vector<std::string> arguments = {
        "-64", "--create=" + fatbinary.output(),
        "--image3=kind=elf,sm=" + common_target(code, architecture) +
            ",file=" + fatbinary.input(cubin)};
    if (made.size() == code.units.size()) {
      arguments.emplace_back("-link");
    } else {
      const Unit& unit = code.units[made.size()];
      arguments.insert(arguments.begin(), "--cmdline=" + unit.options);
      arguments.push_back("--image3=kind=ptx,sm=" + target_of(unit) +
                          ",file=" + fatbinary.input(unit.ptx));
      if (code.linked) arguments.emplace_back("--device-c");
    }
    made.push_back(checked("fatbinary", fatbinary.run(arguments).output, read_fatbin));
  }
  return made;
}

}  // namespace ptx
