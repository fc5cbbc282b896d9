#include "emulator/program/symbols.hpp"

#include <algorithm>

#include "emulator/memory.hpp"

namespace emulator {
namespace {

constexpr u64 function_base = 0xF0000, function_step = 16;

struct Symbols {
  std::unordered_map<const void*, u64> addresses;
  std::vector<const FunctionText*> functions;
};

Symbols& symbols() { return never_destroyed<Symbols>(); }

}  // namespace

u64 address_of(const Variable& variable) {
  u64& address = symbols().addresses[&variable];
  if (address) return address;
  auto kind = variable.managed                    ? Allocation::managed
              : variable.space == Space::constant ? Allocation::constant
                                                  : Allocation::variable;
  Allocation* storage =
      memory().allocate(kind, variable.size, demangle(variable.name), variable.align);
  if (!storage) die(exit_fault, "out of device memory for the variable " + demangle(variable.name));
  address = storage->begin;  // set first, since the initialiser may refer to the variable itself
  const auto address_by_name = [&](std::string_view name) {
    if (const Variable* other = variable.module->find_variable(name)) return address_of(*other);
    if (const FunctionText* function = variable.module->find_function(name))
      return address_of(*function);
    throw Error("the PTX has no symbol " + demangle(name));
  };
  std::vector<u8> bytes = read_or_die([&] { return variable.initial_bytes(address_by_name); });
  bytes.resize(std::min<u64>(bytes.size(), variable.size));
  std::memset(storage->host(address), 0, variable.size);
  std::copy(bytes.begin(), bytes.end(), storage->host(address));
  return address;
}

u64 address_of(const FunctionText& function) {
  u64& address = symbols().addresses[&function];
  if (!address) {
    address = function_base + symbols().functions.size() * function_step;
    symbols().functions.push_back(&function);
  }
  return address;
}

const FunctionText* function_at(u64 address) {
  u64 index = (address - function_base) / function_step;
  return address % function_step == 0 && index < symbols().functions.size()
             ? symbols().functions[index]
             : nullptr;
}

}  // namespace emulator
