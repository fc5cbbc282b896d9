// The tables of lines that -lineinfo puts into a cubin. They are DWARF 2, with NVIDIA's own opcode
// for inlining. libdw reads neither that opcode nor a cubin's relocations.
#pragma once

#include <string>
#include <vector>

#include "ptx/basics.hpp"

namespace ptx {

struct LineTable {
  struct File {
    std::string path;
    u64 bytes;  ///< When it was compiled, or 0 if that is unknown.
  };
  /// The line of the machine code from an address on.
  struct Row {
    u64 address = 0;
    u32 file = 0, line = 1;  ///< The first is an index of `files`.
    u32 caller = 0;          ///< The row that it was inlined into, counted from 1, or 0.
  };

  /// Reads a section. Throws ptx::Error if it is damaged.
  explicit LineTable(std::string_view section);

  std::vector<File> files;
  std::vector<std::vector<Row>> functions;  ///< The rows of each, in the order of their addresses.
};

/// A cubin's copy of its PTX has no .loc and .file lines. This puts them back, by joining the
/// cubin's table of source lines with its table of PTX lines. `section` is the copy's name.
std::string with_source_lines(const std::string& ptx, std::string_view section,
                              const LineTable& in_source, const LineTable& in_ptx);

}  // namespace ptx
