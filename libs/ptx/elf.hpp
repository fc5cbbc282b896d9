// Reads ELF files: cubins, which hold a GPU's machine code, and the programs that embed them.
// NVIDIA does not document the cubins' sections. This is what CUDA 12 and 13 write.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ptx/basics.hpp"

namespace ptx {

/// It refers to the file's bytes. Every function throws ptx::Error if they are damaged.
class ElfFile {
 public:
  struct Section {
    std::string_view name, bytes;
    u32 link;  ///< The index of a section that goes with it.
  };

  explicit ElfFile(std::string_view bytes);
  const std::vector<Section>& sections() const { return sections_; }

  // The rest are for cubins.
  /// The registers of a thread, by the mangled name of each function.
  std::map<std::string, u32> register_counts() const;
  /// That of the PTX which it was assembled from: 75 for compute_75. 0 if it does not say.
  u32 virtual_architecture() const;
  u64 instruction_count() const;
  /// The bytes that each source file had when it was compiled, by its path. It takes -lineinfo,
  /// and ptxas records none for a path with an accent or a backslash.
  std::map<std::string, u64> source_sizes() const;
  /// The PTX of each unit, which -lineinfo and -G put into a cubin.
  std::vector<std::string> embedded_ptx() const;

 private:
  const Section& section(u32 index) const;
  std::string_view bytes_of(std::string_view name) const;  ///< Empty if there is no such section.

  std::string_view bytes_;
  std::vector<Section> sections_;
};

/// The ELF file that begins at that address in memory. Its header gives its size.
std::string_view elf_at(const void* address);

/// Overwrites the copy of the PTX that -lineinfo and -G put into a cubin for debuggers.
void erase_embedded_ptx(std::string& cubin);

}  // namespace ptx
