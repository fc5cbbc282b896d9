// The addresses of a program's variables and functions. Each gets one when it is first asked for.
#pragma once

#include "emulator/common.hpp"

namespace emulator {

// Of a global or constant variable, which it allocates and initialises.
u64 address_of(const Variable& variable);

// The value of a pointer to the function.
u64 address_of(const FunctionText& function);
const FunctionText* function_at(u64 address);  // null if there is none

}  // namespace emulator
