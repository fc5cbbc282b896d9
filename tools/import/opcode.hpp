// What a SASS opcode, such as LDG.E.64.STRONG.GPU, does to memory.
#pragma once

#include <cstdint>
#include <string_view>

namespace tools {

struct Opcode {
  /// `generic`: global, unless the address is in the window of shared or local memory.
  enum class Space : std::uint8_t { uncached, global, generic, local, texture };
  enum class Operation : std::uint8_t { load, store, atomic };

  Space space = Space::uncached;  ///< Also for what is no access at all.
  Operation operation = Operation::load;
  std::uint32_t bytes = 4;  ///< For each lane.
  bool bypasses_l1 = false;
  bool copies_to_shared = false;  ///< Its operand in shared memory may be traced too.
};

inline Opcode parse_opcode(std::string_view text) {
  using Space = Opcode::Space;
  using Operation = Opcode::Operation;
  const std::string_view name = text.substr(0, text.find('.'));
  const auto has = [&](std::string_view modifier) {
    const std::size_t at = text.find(modifier);
    const std::size_t end = at + modifier.size();
    return at != std::string_view::npos && (end == text.size() || text[end] == '.');
  };
  Opcode opcode;
  if (name == "LDG" || name == "LDGSTS") opcode = {Space::global, Operation::load};
  if (name == "STG") opcode = {Space::global, Operation::store};
  if (name == "ATOMG" || name == "RED" || name == "REDG")
    opcode = {Space::global, Operation::atomic};
  if (name == "LD") opcode = {Space::generic, Operation::load};
  if (name == "ST") opcode = {Space::generic, Operation::store};
  if (name == "ATOM") opcode = {Space::generic, Operation::atomic};
  if (name == "LDL") opcode = {Space::local, Operation::load};
  if (name == "STL") opcode = {Space::local, Operation::store};
  for (const char* start : {"TEX", "TLD", "TXD", "SULD", "SUST"}) {
    if (name.rfind(start, 0) == 0) opcode.space = Space::texture;
  }
  if (opcode.space == Space::uncached) return opcode;
  opcode.bytes = has(".128")                  ? 16
                 : has(".64")                 ? 8
                 : has(".U16") || has(".S16") ? 2
                 : has(".U8") || has(".S8")   ? 1
                                              : 4;
  opcode.bypasses_l1 =
      has(".STRONG.GPU") || has(".STRONG.SYS") || has(".CG") || has(".CV") || has(".BYPASS");
  opcode.copies_to_shared = name == "LDGSTS";
  return opcode;
}

}  // namespace tools
