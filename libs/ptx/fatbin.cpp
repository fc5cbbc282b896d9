#include "ptx/fatbin.hpp"

#include <elf.h>

#include <fstream>
#include <string_view>

#ifdef PTX_HAVE_LZ4
#include <lz4.h>
#endif
#ifdef PTX_HAVE_ZSTD
#include <zstd.h>
#endif

namespace ptx {
namespace {

struct FatbinHeader {
  u32 magic;
  u16 version, header_bytes;
  u64 payload_bytes;
};

struct EntryHeader {
  u16 kind, version;
  u32 header_bytes;
  u64 payload_bytes;
  u32 packed_bytes;
  u32 options_at;  ///< From the header's start, or 0. There lie a string's offset and its length.
  u32 ptx_version, architecture;
  u64 unused, flags, also_unused, unpacked_bytes;
};

constexpr u32 fatbin_magic = 0xBA55ED50;
constexpr u64 lz4_flag = 0x2000, zstd_flag = 0x8000;

std::string decompress(const EntryHeader& entry, [[maybe_unused]] const char* packed) {
  std::string bytes(entry.unpacked_bytes, 0);
#ifdef PTX_HAVE_ZSTD
  if ((entry.flags & zstd_flag) != 0 &&
      ZSTD_decompress(bytes.data(), bytes.size(), packed, entry.packed_bytes) == bytes.size()) {
    return bytes;
  }
#endif
#ifdef PTX_HAVE_LZ4
  const auto size = static_cast<int>(bytes.size());
  if ((entry.flags & lz4_flag) != 0 &&
      LZ4_decompress_safe(packed, bytes.data(), static_cast<int>(entry.packed_bytes), size) == size)
    return bytes;
#endif
  throw Error("cannot decompress the device code; build the program with --no-compress");
}

std::string_view part_of(std::string_view cubin, u64 offset, u64 bytes) {
  if (offset > cubin.size() || bytes > cubin.size() - offset) throw Error("a cubin is cut short");
  return cubin.substr(offset, bytes);
}

/// Element `index` of the array that begins at `offset`.
template <class T>
T element_of(std::string_view bytes, u64 offset, u64 index = 0) {
  return load_as<T>(part_of(bytes, offset + index * sizeof(T), sizeof(T)).data());
}

std::optional<FatbinEntry> nearest_entry(const void* fatbin, FatbinEntry::Kind kind,
                                         u32 architecture) {
  const auto distance = [&](const FatbinEntry& entry) {
    const u32 own = entry.architecture();
    return own <= architecture ? architecture - own : own;
  };
  std::optional<FatbinEntry> nearest;
  for (const FatbinEntry& entry : read_fatbin(fatbin))
    if (entry.kind() == kind && (!nearest || distance(entry) < distance(*nearest))) nearest = entry;
  return nearest;
}

}  // namespace

FatbinEntry::Kind FatbinEntry::kind() const {
  return static_cast<Kind>(load_as<EntryHeader>(header_).kind);
}

u32 FatbinEntry::architecture() const { return load_as<EntryHeader>(header_).architecture; }

std::string FatbinEntry::contents() const {
  const auto entry = load_as<EntryHeader>(header_);
  const char* const payload = header_ + entry.header_bytes;
  std::string bytes = (entry.flags & (lz4_flag | zstd_flag)) != 0
                          ? decompress(entry, payload)
                          : std::string(payload, entry.payload_bytes);
  if (kind() == Kind::ptx) bytes.resize(std::strlen(bytes.c_str()));
  return bytes;
}

std::string FatbinEntry::ptxas_options() const {
  const auto entry = load_as<EntryHeader>(header_);
  if (entry.options_at == 0) return "";
  const std::string_view header(header_, entry.header_bytes);
  return std::string(part_of(header, element_of<u32>(header, entry.options_at),
                             element_of<u32>(header, entry.options_at, 1)));
}

std::vector<FatbinEntry> read_fatbin(const void* fatbin) {
  const auto header = load_as<FatbinHeader>(fatbin);
  if (header.magic != fatbin_magic) throw Error("the device code is in an unknown format");
  std::vector<FatbinEntry> entries;
  const char* next = static_cast<const char*>(fatbin) + header.header_bytes;
  for (const char* const end = next + header.payload_bytes; next < end;) {
    entries.emplace_back(next);
    const auto entry = load_as<EntryHeader>(next);
    next += entry.header_bytes + entry.payload_bytes;
  }
  return entries;
}

size_t fatbin_bytes(const void* fatbin) {
  const auto header = load_as<FatbinHeader>(fatbin);
  return header.header_bytes + header.payload_bytes;
}

DeviceCode read_device_code(const void* wrapper, u32 architecture) {
  const auto& given = *static_cast<const FatbinWrapper*>(wrapper);
  DeviceCode code{{},
                  given.version == FatbinWrapper::linked_version,
                  nearest_entry(given.fatbin, FatbinEntry::Kind::cubin, architecture)};
  const void* const alone[] = {given.fatbin, nullptr};
  for (const void* const* unit = code.linked ? given.units : alone; *unit; unit++) {
    const auto entry = nearest_entry(*unit, FatbinEntry::Kind::ptx, architecture);
    std::string text = entry ? entry->contents() : "";
    // NVIDIA's library for launches from the device, which nvcc may link though nothing calls it.
    if (text.find("_cuda_device_runtime_cu_") != std::string::npos) continue;
    code.is_whole &= entry && entry->architecture() <= architecture;
    if (entry) code.units.push_back({std::move(text), entry->ptxas_options()});
  }
  return code;
}

bool has_device_code(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](u64 offset, u64 bytes) {
    std::string part(bytes, 0);
    file.seekg(std::streamoff(offset)).read(part.data(), std::streamsize(bytes));
    return part;
  };
  const auto header = element_of<Elf64_Ehdr>(read(0, sizeof(Elf64_Ehdr)), 0);
  const auto names = element_of<Elf64_Shdr>(
      read(header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr)), 0);
  return file && header.e_shnum != 0 &&
         read(names.sh_offset, names.sh_size).find(".nv_fatbin") != std::string::npos;
}

// The section .nv.info is a list of attributes. Those of one format have a value of any length,
// and one of those is a function's symbol and its register count.
std::map<std::string, u32> read_register_counts(const std::string& cubin) {
  struct Attribute {
    u8 format, kind;
    u16 bytes;
  };
  constexpr u8 long_format = 4, register_count = 0x2f;

  if (!cubin.starts_with(ELFMAG)) throw Error("a cubin is in an unknown format");
  const auto file = element_of<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](u32 index) {
    return element_of<Elf64_Shdr>(cubin, file.e_shoff, index);
  };
  const auto text = [&](u32 table, u32 offset) {
    const u64 start = section(table).sh_offset + offset;
    return std::string(part_of(cubin, start, cubin.find('\0', start) - start));
  };
  std::map<std::string, u32> counts;
  for (u32 i = 0; i < file.e_shnum; ++i) {
    if (text(file.e_shstrndx, section(i).sh_name) != ".nv.info") continue;
    const std::string_view list = part_of(cubin, section(i).sh_offset, section(i).sh_size);
    const Elf64_Shdr symbols = section(section(i).sh_link);
    for (u64 offset = 0; offset < list.size();) {
      const auto attribute = element_of<Attribute>(list, offset);
      offset += sizeof attribute;
      if (attribute.format != long_format) continue;
      if (attribute.kind == register_count) {
        const auto symbol =
            element_of<Elf64_Sym>(cubin, symbols.sh_offset, element_of<u32>(list, offset));
        counts[text(symbols.sh_link, symbol.st_name)] = element_of<u32>(list, offset, 1);
      }
      offset += attribute.bytes;
    }
  }
  return counts;
}

}  // namespace ptx
