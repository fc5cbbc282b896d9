#include "tools/emulator/program/program.hpp"

#include <utility>

namespace emulator {

Kernel::Kernel(const FunctionText& text, u32 machine_registers)
    : name(demangle(text.name)), registers(machine_registers) {
  entry = &function(text);
  dynamic_start_ = round_up(shared_end_, dynamic_align_);
  function(text);
  max_dynamic_shared = shared_per_block - std::min(static_shared(), shared_per_block);
}

const Function& Kernel::function(const FunctionText& text) {
  std::unique_ptr<Function>& slot = functions_[&text];
  if (!slot) {
    slot = std::make_unique<Function>();
    slot->text = &text;
    translate(*this, *slot);
    order_blocks(*slot);
    allocate_registers(*slot);
    for (CallSite& call : slot->calls)
      if (call.callee) function(*call.callee);
  }
  // Dynamic shared memory follows the static, whose size is known once all direct callees are
  // decoded.
  if (dynamic_start_) {
    for (Operand operand : std::exchange(slot->dynamic_shared, {}))
      for (int lane = 0; lane < warp_size; lane++) {
        u8* cell = slot->constant(operand) + size_t(lane) * operand.cell;
        store_as(cell, load_as<u32>(cell) + dynamic_start_);
      }
  }
  return *slot;
}

u32 Kernel::place_shared(const Declaration& variable) {
  u32& address = shared_[variable.name.data()];
  if (!address) {
    if (dynamic_start_)
      unsupported("shared variables in a function that is called through a pointer");
    address = round_up(shared_end_, variable.align);
    shared_end_ = address + variable.size;
  }
  return address;
}

}  // namespace emulator
