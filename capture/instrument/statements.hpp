// What a PTX statement does, as far as probes are concerned.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "capture/instrument/probe.hpp"

namespace instrument {

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

inline bool has_modifier(const ptx::Statement& statement,
                         std::initializer_list<std::string_view> words) {
  return std::any_of(statement.modifiers.begin(), statement.modifiers.end(),
                     [&](std::string_view modifier) { return is_one_of(modifier, words); });
}

/// Whether the statement writes to memory and has no result, so its first argument is an address.
inline bool only_writes(const ptx::Statement& statement) {
  return is_one_of(statement.name, {"st", "red", "sust"});
}

/// Whether the statement reads a texture or a surface.
inline bool is_fetch(const ptx::Statement& statement) {
  return is_one_of(statement.name, {"tex", "tld4", "suld"});
}

/// Calls visit(number) for each register in the argument.
template <class Visit>
void for_each_register(const ptx::Argument& argument, const Visit& visit) {
  if (argument.kind == ptx::Argument::is_register) visit(argument.reg.number);
  for (const ptx::Argument& item : argument.items) for_each_register(item, visit);
}

/// Calls visit(number) for each register that the statement may write.
template <class Visit>
void for_each_result(const ptx::Statement& statement, const Visit& visit) {
  if (!statement.arguments.empty() && !only_writes(statement) && statement.name != "cp")
    for_each_register(statement.arguments[0], visit);
}

/// Whether it is or has a fence that reaches beyond the SM, as __threadfence() is.
bool is_gpu_fence(const ptx::Statement& statement);

/// Whether the active mask after the statement may differ from that before it.
bool may_change_lanes(const ptx::Statement& statement);

/// An access or a fetch. The caller sets the probe's location and block, and any L1 bypass.
struct MemoryUse {
  Probe probe;
  std::vector<const ptx::Argument*> operands;
  /// The src-size or ignore-src operand of a cp.async, or null. A lane reads nothing if the size is
  /// 0, or if the predicate is set.
  const ptx::Argument* source_size = nullptr;
  /// Operands that follow `operands`, and the PTX that declares and computes them.
  std::vector<Operand> computed{};
  std::string setup{};
};

/// The statement's accesses: none for parameters and fixed addresses of constant memory, and two
/// for a cp.async.
std::vector<MemoryUse> memory_uses(const ptx::Statement& statement);

/// Whether it touches global or shared memory in a way for which there is no probe.
bool has_unseen_access(const ptx::Statement& statement);

/// Whether it ends a basic block: a branch, a return or an exit, with or without a guard.
inline bool is_jump_or_exit(const ptx::Statement& statement) {
  return is_one_of(statement.name, {"bra", "brx", "ret", "exit"});
}

}  // namespace instrument
