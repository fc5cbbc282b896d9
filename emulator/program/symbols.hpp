// Assigns device addresses to a program's variables and functions, on first use.
#pragma once

#include "emulator/common.hpp"

namespace emulator {

// The address of a global or constant variable. The first call allocates and initialises it.
u64 address_of(const Variable& variable);

// The value of a device function pointer. function_at() is the inverse.
u64 address_of(const FunctionText& function);
const FunctionText* function_at(u64 address);  // null unless `address` is a function pointer

}  // namespace emulator
