#include "ptx/elf.hpp"

#include <elf.h>

#include <algorithm>

#include "ptx/line_table.hpp"

namespace ptx {
namespace {

std::string_view string_at(std::string_view table, u64 offset) {
  return part_of(table, offset, table.find('\0', offset) - offset);
}

}  // namespace

ElfFile::ElfFile(std::string_view bytes) : bytes_(bytes) {
  if (!bytes.starts_with(ELFMAG)) throw Error("the machine code is in an unknown format");
  const auto file = element_of<Elf64_Ehdr>(bytes, 0);
  if (file.e_shoff == 0) return;
  const auto header = [&](u64 index) { return element_of<Elf64_Shdr>(bytes, file.e_shoff, index); };
  // Numbers that are too large for the file's header are in that of the first section.
  const u64 count = file.e_shnum != 0 ? file.e_shnum : header(0).sh_size;
  const Elf64_Shdr names =
      header(file.e_shstrndx != SHN_XINDEX ? file.e_shstrndx : header(0).sh_link);
  for (u64 i = 0; i < count; ++i) {
    const Elf64_Shdr own = header(i);
    // Some of NVIDIA's own types have a size and no bytes, as SHT_NOBITS does.
    const bool has_bytes = own.sh_type != SHT_NULL && own.sh_type != SHT_NOBITS &&
                           (own.sh_type <= SHT_LOPROC || (own.sh_flags & SHF_ALLOC) == 0);
    sections_.push_back({string_at(part_of(bytes, names.sh_offset, names.sh_size), own.sh_name),
                         has_bytes ? part_of(bytes, own.sh_offset, own.sh_size) : "", own.sh_link});
  }
}

const ElfFile::Section& ElfFile::section(u32 index) const {
  if (index >= sections_.size()) throw Error("the device code is damaged: a section is missing");
  return sections_[index];
}

// The section .nv.info is a list of attributes. Those of one format have a value of any length,
// and one of those is a function's symbol and its register count.
std::map<std::string, u32> ElfFile::register_counts() const {
  struct Attribute {
    u8 format, kind;
    u16 bytes;
  };
  constexpr u8 long_format = 4, register_count = 0x2f;
  constexpr u32 most_registers = 255;

  std::map<std::string, u32> counts;
  for (const auto& [name, list, link] : sections_) {
    for (u64 offset = 0; name == ".nv.info" && offset < list.size();) {
      const auto attribute = element_of<Attribute>(list, offset);
      offset += sizeof attribute;
      if (attribute.format != long_format) continue;
      if (attribute.kind == register_count) {
        const Section& symbols = section(link);
        const auto symbol = element_of<Elf64_Sym>(symbols.bytes, 0, element_of<u32>(list, offset));
        const auto count = element_of<u32>(list, offset, 1);
        if (count > most_registers) throw Error("the device code is damaged: too many registers");
        counts[std::string(string_at(section(symbols.link).bytes, symbol.st_name))] = count;
      }
      offset += attribute.bytes;
    }
  }
  return counts;
}

u32 ElfFile::virtual_architecture() const {
  // Up to version 7 of the format it is among the flags. Later it follows a note's own version.
  const auto file = element_of<Elf64_Ehdr>(bytes_, 0);
  if (file.e_ident[EI_ABIVERSION] <= 7) return file.e_flags >> 16 & 0xFF;
  for (const Section& note : sections_) {
    if (note.name != ".note.nv.cuinfo" && note.name != ".note.nv.cuver") continue;
    const u64 owner_bytes = round_up(element_of<Elf64_Nhdr>(note.bytes, 0).n_namesz, 4);
    return element_of<u16>(note.bytes, sizeof(Elf64_Nhdr) + owner_bytes, 1);
  }
  return 0;
}

u64 ElfFile::instruction_count() const {
  constexpr u64 instruction_bytes = 16;  // from compute capability 7.0 on
  u64 count = 0;
  for (const Section& code : sections_)
    if (code.name.starts_with(".text.")) count += code.bytes.size() / instruction_bytes;
  return count;
}

std::string_view ElfFile::bytes_of(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? "" : found->bytes;
}

std::map<std::string, u64> ElfFile::source_sizes() const {
  std::map<std::string, u64> sizes;
  for (const auto& [path, bytes] : LineTable(bytes_of(".debug_line")).files) {
    if (bytes != 0) sizes[path] = bytes;
  }
  return sizes;
}

std::vector<std::string> ElfFile::embedded_ptx() const {
  const LineTable in_source(bytes_of(".debug_line")), in_ptx(bytes_of(".nv_debug_line_sass"));
  std::vector<std::string> units;
  for (const Section& section : sections_) {
    if (!section.name.starts_with(".nv_debug_ptx_txt")) continue;
    std::string text(section.bytes);
    std::ranges::replace(text, '\0', '\n');
    units.push_back(with_source_lines(text, section.name, in_source, in_ptx));
  }
  return units;
}

std::string_view elf_at(const void* address) {
  const auto file = load_as<Elf64_Ehdr>(address);
  return {static_cast<const char*>(address),
          std::max(file.e_shoff + u64{file.e_shnum} * file.e_shentsize,
                   file.e_phoff + u64{file.e_phnum} * file.e_phentsize)};
}

void erase_embedded_ptx(std::string& cubin) {
  const ElfFile file(cubin);
  for (const auto& [name, bytes, link] : file.sections()) {
    if (!bytes.empty() && name.find("nv_debug_ptx_txt") != name.npos)
      std::fill_n(cubin.begin() + (bytes.data() - cubin.data()), bytes.size(), '\0');
  }
}

}  // namespace ptx
