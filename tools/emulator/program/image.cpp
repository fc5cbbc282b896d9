#include "tools/emulator/program/image.hpp"

#include <dlfcn.h>

#include <sstream>

#include "ptx/toolkit.hpp"
#include "tools/emulator/device/turn.hpp"
#include "tools/emulator/hardware.hpp"

namespace emulator {
namespace {

// Runs ptxas on a program that holds only PTX. If that fails, it warns and returns none.
std::map<std::string, u32> assemble_for_registers(const DeviceCode& code) try {
  std::istringstream list(cached("registers", code, device_architecture, [&] {
    std::string text;
    for (const auto& [name, count] : Assembly(code, device_architecture).registers())
      text += name + ' ' + std::to_string(count) + '\n';
    return text;
  }));
  std::map<std::string, u32> counts;
  for (std::string name; list >> name;) list >> counts[name];
  return counts;
} catch (const Error& error) {
  std::fprintf(stderr,
               "dvrprof emulate: warning: the kernels' registers are unknown, and will limit no "
               "launch (%s); build the program with -arch=sm_90\n",
               error.what());
  return {};
}

}  // namespace

const Program& Image::program() {
  if (program_) return *program_;
  program_ = std::make_unique<Program>();
  read_or_die([&] {
    code_ = read_device_code(wrapper_, device_architecture);
    if (code_.units.empty()) {
      Dl_info info{};
      dladdr(wrapper_, &info);
      throw Error(
          format("%s has device code with no PTX; build it with -arch=sm_90 and without -dlto (in "
                 "CMake: architecture 90, not 90-real)",
                 info.dli_fname ? info.dli_fname : "the program"));
    }
    DeviceCode to_run = code_;
    if (observer())
      if (auto counts = observer()->rewrite(wrapper_, to_run); !counts.empty()) registers_ = counts;
    for (Unit& unit : to_run.units) program_->add(std::move(unit.ptx));
  });
  return *program_;
}

const Variable& Image::variable(std::string_view name) {
  if (const Variable* found = program().find_variable(name)) return *found;
  die(exit_unsupported,
      "the PTX has no variable " + demangle(name) + "; build every file with -arch=sm_90");
}

const FunctionText& Image::kernel(std::string_view name) {
  if (const FunctionText* found = program().find_function(name)) return *found;
  die(exit_unsupported,
      "the PTX has no kernel " + demangle(name) + "; build every file with -arch=sm_90");
}

u32 Image::registers(const std::string& kernel) {
  constexpr u32 unknown = 32;  // few enough never to limit a launch
  program();
  if (!registers_) {
    registers_ = read_or_die([&] {
      return code_.cubin ? read_register_counts(code_.cubin->contents())
                         : assemble_for_registers(code_);
    });
  }
  const auto found = registers_->find(kernel);
  return found == registers_->end() ? unknown : std::max(found->second, 1U);
}

}  // namespace emulator
