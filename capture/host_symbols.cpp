#include "capture/host_symbols.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <unordered_map>

#include "capture/images.hpp"

namespace run {
namespace {

using Symbols = std::unordered_map<std::string, u64>;

/// The functions and variables of an ELF file, with their addresses in it.
Symbols read_symbols(const std::string& path) {
  Symbols symbols;
  elf_version(EV_CURRENT);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  Elf* const elf = elf_begin(file, ELF_C_READ_MMAP, nullptr);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_SYMTAB) continue;
    Elf_Data* const data = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const char* const name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name != nullptr && symbol.st_shndx != SHN_UNDEF) symbols.emplace(name, symbol.st_value);
    }
  }
  elf_end(elf);
  close(file);
  return symbols;
}

}  // namespace

const void* host_symbol(const void* neighbour, const std::string& name) {
  static auto& files = *new std::map<std::string, Symbols>;
  const LoadedFile loaded = file_holding(neighbour);
  if (loaded.path.empty()) return nullptr;
  const auto [known, is_new] = files.try_emplace(loaded.path);
  if (is_new) known->second = read_symbols(known->first);
  // The shadow of a variable is static, which shows in the symbol of one outside any namespace.
  for (const std::string& symbol : {name, "_ZL" + std::to_string(name.size()) + name}) {
    const auto found = known->second.find(symbol);
    if (found == known->second.end()) continue;
    const auto address = loaded.offset + found->second;
    return reinterpret_cast<const void*>(address);  // NOLINT(*-no-int-to-ptr)
  }
  return nullptr;
}

}  // namespace run
