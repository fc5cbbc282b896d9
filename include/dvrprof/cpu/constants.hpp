// Finds the variables that were declared __constant__, in the symbol table of their program or
// library. A section of their own would be simpler, but one cannot hold both const and other
// variables. In a stripped file none are found.
#pragma once

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// The loaded program or library that holds the address, as the calling thread sees it. All zeros
/// if there is none.
inline dl_phdr_info module_with(u64 address) {
  std::pair<u64, dl_phdr_info> search{address, {}};
  ::dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* context) {
        auto& wanted = *static_cast<decltype(search)*>(context);
        const auto holds = [&](const auto& segment) {
          return segment.p_type == PT_LOAD &&
                 wanted.first - (module->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
        };
        if (std::none_of(module->dlpi_phdr, module->dlpi_phdr + module->dlpi_phnum, holds))
          return 0;
        wanted.second = *module;
        return 1;
      },
      &search);
  return search.second;
}

class ConstantVariables {
 public:
  /// Each file is read once. The result lasts as long as the process.
  static const ConstantVariables& of_module_with(u64 address) {
    static std::mutex mutex;
    static std::map<std::pair<u64, std::string>, ConstantVariables> modules;
    const dl_phdr_info module = module_with(address);
    const bool is_library = module.dlpi_name != nullptr && *module.dlpi_name != 0;
    const std::string path = is_library ? module.dlpi_name : "/proc/self/exe";
    const std::lock_guard<std::mutex> lock(mutex);
    return modules.try_emplace({module.dlpi_addr, path}, path, module.dlpi_addr).first->second;
  }

  /// `base` is where the file was loaded.
  ConstantVariables(const std::string& path, u64 base) {
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    const auto bytes = static_cast<std::size_t>(::lseek(file, 0, SEEK_END));
    void* const image = ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    ::close(file);
    if (image == MAP_FAILED) return;
    const auto unmap = [bytes](void* mapping) { ::munmap(mapping, bytes); };
    const std::unique_ptr<void, decltype(unmap)> owner(image, unmap);
    read_symbols({static_cast<const char*>(image), bytes}, base);
  }

  /// Whether any may lie from `first` to `last`.
  bool span(u64 first, u64 last) const { return first < end_ && begin_ <= last; }

  bool hold(u64 address) const {
    return span(address, address) && begins_.upper_bound(address)->second <= address;
  }

 private:
  /// Zeros where the file has no such thing.
  template <class T>
  static T read(std::string_view file, u64 offset) {
    T value{};
    if (offset <= file.size() && sizeof value <= file.size() - offset)
      std::memcpy(&value, file.data() + offset, sizeof value);
    return value;
  }

  void read_symbols(std::string_view file, u64 base) {
    const auto header = read<Elf64_Ehdr>(file, 0);
    const auto section = [&](u64 index) {
      return read<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
    };
    for (u32 i = 0; i < header.e_shnum; ++i) {
      const Elf64_Shdr table = section(i);
      if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
      const u64 names = section(table.sh_link).sh_offset;
      for (u64 at = 0; at < std::min<u64>(table.sh_size, file.size()); at += sizeof(Elf64_Sym)) {
        const auto symbol = read<Elf64_Sym>(file, table.sh_offset + at);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size == 0) continue;
        std::string_view name = file.substr(std::min<u64>(names + symbol.st_name, file.size()));
        name = name.substr(0, name.find('\0'));
        if (name.find("B16dvrprof_constant") == std::string_view::npos) continue;
        const u64 begin = base + symbol.st_value;
        begins_[begin + symbol.st_size] = begin;
        begin_ = std::min(begin_, begin);
        end_ = std::max<u64>(end_, begin + symbol.st_size);
      }
    }
  }

  std::map<u64, u64> begins_;  ///< Of each variable, by its end.
  u64 begin_ = ~0ULL, end_ = 0;
};

}  // namespace dvrprof::detail
