// What a SASS opcode, such as LDG.E.64.STRONG.GPU, does to memory.
#pragma once

#include <cstdint>
#include <string_view>

#include "io/input_file.hpp"

namespace tools {

struct Opcode {
  /// `generic`: global, unless the address is in the window of shared or local memory.
  /// `uncached`: shared or constant memory. `unknown`: any other, or no access at all.
  enum class Space : std::uint8_t { unknown, uncached, global, generic, local, texture };
  enum class Operation : std::uint8_t { load, store, atomic };

  Space space = Space::unknown;
  Operation operation = Operation::load;
  std::uint32_t bytes = 4;  ///< The size of each lane's access.
  bool bypasses_l1 = false;
  bool copies_to_shared = false;  ///< LDGSTS, whose shared-memory address may be traced too.

  bool is_replayed() const {
    return space == Space::global || space == Space::generic || space == Space::local;
  }
};

/// Parses an opcode with its modifiers. Throws, naming the current line, for an impossible width.
Opcode parse_opcode(std::string_view text, const io::LineReader& lines);

}  // namespace tools
