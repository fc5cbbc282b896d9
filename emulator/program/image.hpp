// The device code behind one fat binary that a program has registered. It is read on first use.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "emulator/common.hpp"
#include "ptx/fatbin.hpp"

namespace emulator {

class Image {
 public:
  explicit Image(const void* wrapper) : wrapper_(wrapper) {}

  // Each takes a mangled name, and ends the program if there is none.
  const Variable& variable(std::string_view name);
  const FunctionText& kernel(std::string_view name);
  // A thread's, in machine code: that which the program holds, or else what ptxas makes of its PTX.
  u32 registers(const std::string& kernel);

  // Whether it was built with -rdc.
  bool is_linked() { return program(), code_.linked; }
  // That of its machine code.
  u32 architecture() { return program(), code_.architecture; }

 private:
  const Program& program();

  const void* wrapper_;
  DeviceCode code_;
  std::unique_ptr<Program> program_;
  std::optional<std::map<std::string, u32>> registers_;
};

}  // namespace emulator
