// Parses one function: its declarations, scopes, labels and statements. It knows the syntax of
// instructions, but not what any of them does, apart from where branches go.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "ptx/module.hpp"

namespace ptx {

/// Registers are numbered through the whole function, from 1. Number 0 is left to the user.
struct Register {
  u32 number = 0;
  u8 cell = 0;  ///< The bytes that hold a lane's value: 4 or 8, and 0 for a predicate.
  bool negated = false;
};

struct Argument {
  /// A name is a label, a function or a special register. A sink is `_`.
  enum Kind : u8 { is_register, is_number, is_symbol, is_name, is_list, is_sink };

  Kind kind = is_sink;
  Register reg{};
  /// Or a symbol's offset: in the kernel's parameters, or in the function's local memory.
  Literal number{};
  std::string_view name{};             ///< As written, of all that have one.
  Space space = Space::generic;        ///< Of a symbol.
  u32 size = 0;                        ///< Likewise.
  const Variable* variable = nullptr;  ///< Of a symbol whose address is for the user to choose.
  s64 offset = 0;                      ///< As in [name+4].
  /// {a, b}, (a, b), a|b, [a, b], or the halves of a .b128 register.
  std::vector<Argument> items{};

  /// A lone value is a list of one.
  size_t length() const { return kind == is_list ? items.size() : 1; }
  const Argument& item(size_t i) const;
};

/// Thrown by Argument::item for an instruction with too few operands.
struct MissingOperand {};

struct SourceLine {
  u32 file = 0, line = 0;  ///< `file` is a key of Module::files.
};

/// A line, and the index of the one that it was inlined into. Index 0 is none.
struct Location {
  SourceLine source;
  u32 caller = 0;
};

struct Statement {
  std::string_view text;              ///< From its guard to its semicolon.
  const char* scope_begin = nullptr;  ///< The brace before it, unless that is the function's own.
  /// `dvrprof run` has added it: it is within braces that declare a register called dvrprof_probe.
  bool is_probe = false;
  u32 location = 0;  ///< An index of ParsedFunction::locations.
  std::string_view guard_name;
  std::string_view opcode;  ///< With its modifiers, as in ld.global.u32.
  std::string_view name;    ///< Without them.
  std::vector<std::string_view> modifiers;
  std::vector<Argument> arguments;
  std::optional<Register> guard;
  /// For bra, the index of the statement that it goes to. For brx, that of its table.
  u32 target = 0;
  u32 line = 0;  ///< In the PTX.
};

/// A parameter: in the launch's parameters for a kernel, or else in the function's local memory.
struct Slot {
  u32 offset, size;
};

struct ParsedFunction {
  /// A branch to index statements.size() goes to the function's end.
  std::vector<Statement> statements;
  std::vector<std::vector<u32>> tables;  ///< Of statement indices.
  std::vector<Location> locations{1};
  const char* body = nullptr;  ///< Its opening brace.
  std::vector<Slot> parameters, results;
  std::deque<Variable> shared_variables;  ///< Those that are declared within it.
  u32 register_count = 1, local_bytes = 0;
  u32 max_threads = 1024, required_threads = 0;  ///< In a block. 0: any number.
  bool needs_cluster = false;
  bool limits_registers = false;  ///< It has .maxnreg.
  u32 last_line = 0;
};

ParsedFunction parse_function(const FunctionText& text);

}  // namespace ptx
