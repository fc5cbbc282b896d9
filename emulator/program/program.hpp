// Decoded PTX: what the interpreter runs.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

#include "emulator/hardware.hpp"

namespace emulator {

class Warp;
struct Instruction;
struct Function;

// A register holds one 32- or 64-bit cell per lane; a predicate is one lane mask. Constants are
// stored likewise.
struct Operand {
  enum Bank : u8 { registers, constants };
  u32 offset = 0;  // in the bank; the register's number until allocate_registers() has run
  Bank bank = constants;
  u8 cell = 0;  // bytes per lane; 0 for a predicate
  bool negated = false;

  static Operand of(Register reg) { return {reg.number, registers, reg.cell, reg.negated}; }
};

using Handler = void (*)(Warp&, const Instruction&, u32 mask);
using Scalar = u64 (*)(const Instruction&, u64 a, u64 b, u64 c, u64 d);

enum class Flow : u8 {
  plain,       // `run` does everything
  collective,  // waits for the member mask (the last operand), then `run`
  barrier,
  call,
  loop,  // added before each loop: the lanes that enter meet again at `join`
  // The rest end a basic block.
  branch,  // to `target` where the guard holds, else to `next`
  jump,    // a branch that was added, and is not counted
  table,   // brx.idx
  ret,
  exit,  // after `run`, if there is one
};

enum class Round : u8 { nearest, zero, down, up };
enum class BarrierMode : u8 { sync, arrive, popc, all, any };
constexpr u32 no_pc = ~0u;

struct Instruction {
  Handler run = nullptr;
  Flow flow = Flow::plain;
  bool guarded = false;
  bool is_probe = false;   // see Statement
  u8 dsts = 0, count = 0;  // op[] holds the destinations, then the sources
  Operand guard;
  Operand op[12];

  // Modifiers; each handler uses those it needs.
  Type type, from;
  Space space = Space::generic;
  Round round = Round::nearest;
  u8 mode = 0, vector = 1, outcomes = 0;
  bool ftz = false, saturate = false, relu = false, accumulates = false;
  bool polls = false;  // a load that a spin loop may use
  s64 offset = 0;      // added to the address
  Scalar scalar = nullptr;
  Handler inner = nullptr;  // what a `run` that only prepares for it calls

  u32 target = no_pc, next = no_pc,
      join = no_pc;  // Call and Table: `target` indexes Function::calls, ::tables

  std::string_view opcode;
  u32 line = 0;
  SourceLine source, outermost;  // they differ in inlined code

  const Operand& src(int i) const { return op[dsts + i]; }
};

using Builtin = u64 (*)(Warp&, int lane, const u64* arguments);

struct CallSite {
  const FunctionText* callee =
      nullptr;  // neither this nor `builtin`: through the pointer in the first operand
  const Function* function = nullptr;  // of `callee`
  Builtin builtin = nullptr;
  std::vector<Slot> arguments, results;
};

struct alignas(64) Row {
  u8 bytes[64];
};

struct Function {
  const FunctionText* text = nullptr;
  std::vector<Instruction> code;  // the last instruction is the only one that ends the function
  std::vector<Row> constants;
  std::vector<CallSite> calls;
  std::vector<std::vector<u32>> tables;
  std::vector<Slot> parameters, results;
  std::vector<Operand>
      dynamic_shared;  // constants that still lack the start of dynamic shared memory
  u32 register_count = 0, register_bytes = 0, local_bytes = 0;
  u32 max_threads = 1024, required_threads = 0;
  bool never_joins = false;  // lanes that part in it stay apart

  u8* constant(Operand operand) { return reinterpret_cast<u8*>(constants.data()) + operand.offset; }
};

// A kernel with its own copy of the functions it calls, because each kernel lays out shared memory
// its own way.
class Kernel {
 public:
  // `linked` says that it was built with -rdc.
  Kernel(const FunctionText& text, u32 machine_registers, bool linked);
  const Function& function(const FunctionText& text);
  u32 place_shared(const Declaration& variable);
  void align_dynamic_shared(u32 align) { dynamic_align_ = std::max(dynamic_align_, align); }
  u32 static_shared() const { return shared_end_ - shared_reserved; }
  u32 shared_end(u32 dynamic_bytes) const {
    return dynamic_bytes ? dynamic_start_ + dynamic_bytes : shared_end_;
  }

  const std::string name;
  const u32 registers;  // of a thread, in machine code
  const Function* entry;
  u32 max_dynamic_shared;
  int preferred_carveout = -1;  // in percent
  int cache_config = 0;         // a cudaFuncCache
  // What its blocks do may depend on their order: it polls, allocates, uses the result of an atomic
  // or adds floats atomically.
  std::atomic<bool> communicates = false;
  u32 shared_begin =
      shared_reserved;  // 0 if the kernel asks for the reserved part, as cooperative groups do

 private:
  Function& translate_with_callees(const FunctionText& text);
  void place_dynamic_shared(Function& function) const;

  bool linked_;
  std::unordered_map<const FunctionText*, std::unique_ptr<Function>> functions_;
  std::unordered_map<const char*, u32> shared_;  // by the place of the name in the PTX
  u32 shared_end_ = shared_reserved, dynamic_start_ = 0, dynamic_align_ = 16;
};

// The passes that make a Function, in order.
void translate(Kernel& kernel, Function& function);
void order_blocks(Function& function);
void allocate_registers(Function& function);

// Calls f(u32&) on each place that `in` may jump to.
template <class F>
void for_targets(Function& function, Instruction& in, F f) {
  if (in.flow == Flow::table)
    for (u32& target : function.tables[in.target]) f(target);
  if (in.flow == Flow::branch || in.flow == Flow::jump) {
    f(in.target);
    if (in.guarded) f(in.next);
  }
}

}  // namespace emulator
