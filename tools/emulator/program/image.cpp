#include "tools/emulator/program/image.hpp"

#include <dlfcn.h>
#include <fatbinary_section.h>

#include "tools/emulator/hardware.hpp"
#include "tools/emulator/program/assembler.hpp"

namespace emulator {
namespace {

// The entry for the newest architecture up to the device's, or else for the oldest beyond it.
std::optional<FatbinEntry> nearest_entry(const void* fatbin, FatbinEntry::Kind kind) {
  const auto distance = [](const FatbinEntry& entry) {
    const u32 own = entry.architecture();
    return own <= device_architecture ? device_architecture - own : own;
  };
  std::optional<FatbinEntry> nearest;
  for (const FatbinEntry& entry : read_fatbin(fatbin))
    if (entry.kind() == kind && (!nearest || distance(entry) < distance(*nearest))) nearest = entry;
  return nearest;
}

const __fatBinC_Wrapper_t& wrapper_at(const void* address) {
  return *static_cast<const __fatBinC_Wrapper_t*>(address);
}

}  // namespace

// After an -rdc device link, the wrapper lists the fat binaries of its units.
bool Image::is_linked() const { return wrapper_at(wrapper_).version == FATBINC_LINK_VERSION; }

std::vector<FatbinEntry> Image::ptx_entries() const {
  const void* const alone[] = {wrapper_at(wrapper_).data, nullptr};
  const auto* unit = is_linked()
                         ? static_cast<const void* const*>(wrapper_at(wrapper_).filename_or_fatbins)
                         : alone;
  std::vector<FatbinEntry> entries;
  for (; *unit; unit++)
    if (auto entry = nearest_entry(*unit, FatbinEntry::Kind::ptx)) entries.push_back(*entry);
  if (!entries.empty()) return entries;
  Dl_info info{};
  dladdr(wrapper_, &info);
  throw Error(
      format("%s has device code with no PTX; build it with -arch=sm_90 and without -dlto (in "
             "CMake: architecture 90, not 90-real)",
             info.dli_fname ? info.dli_fname : "the program"));
}

const Program& Image::program() {
  if (program_) return *program_;
  program_ = std::make_unique<Program>();
  read_or_die([&] {
    for (const FatbinEntry& entry : ptx_entries()) program_->add(entry.contents());
  });
  return *program_;
}

const Variable& Image::variable(std::string_view name) {
  if (const Variable* found = program().find_variable(name)) return *found;
  die(exit_unsupported,
      "the PTX has no variable " + demangle(name) + "; build every file with -arch=sm_90");
}

const FunctionText& Image::kernel(std::string_view name) {
  if (const FunctionText* found = program().find_function(name)) return *found;
  die(exit_unsupported,
      "the PTX has no kernel " + demangle(name) + "; build every file with -arch=sm_90");
}

u32 Image::registers(const std::string& kernel) {
  constexpr u32 unknown = 32;  // few enough never to limit a launch
  if (!registers_) {
    registers_ = read_or_die([&] {
      const auto cubin = nearest_entry(wrapper_at(wrapper_).data, FatbinEntry::Kind::cubin);
      return cubin ? read_register_counts(cubin->contents())
                   : assemble_for_registers(ptx_entries(), is_linked());
    });
  }
  const auto found = registers_->find(kernel);
  return found == registers_->end() ? unknown : std::max(found->second, 1U);
}

}  // namespace emulator
