#include "ptx/loaded_code.hpp"

#include <elf.h>

#include <cstring>

#include "ptx/elf.hpp"
#include "ptx/module.hpp"

namespace ptx {
namespace {

bool begins_with(const void* image, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(image), magic.data(), magic.size()) == 0;
}

Unit unit_of(std::string_view text) {
  return {std::string(text), text.find(".loc") != text.npos ? "--generate-line-info" : ""};
}

std::vector<Unit> units_of_cubin(std::string_view cubin, PtxOfCubin ptx_of_cubin) {
  if (const char* const kept = ptx_of_cubin(cubin)) return {unit_of(kept)};
  std::vector<Unit> units;
  for (const std::string& text : ElfFile(cubin).embedded_ptx()) units.push_back(unit_of(text));
  return units;
}

}  // namespace

bool is_wrapper(const void* image) { return begins_with(image, "\xb1\x43\x62\x46"); }
bool is_fat(const void* image) {
  return is_wrapper(image) || begins_with(image, "\x50\xed\x55\xba");
}

std::vector<Unit> units_of_image(const void* image, u32 gpu, PtxOfCubin ptx_of_cubin) {
  if (begins_with(image, ELFMAG)) return units_of_cubin(elf_at(image), ptx_of_cubin);
  if (is_fat(image)) {
    const FatbinWrapper own{0, FatbinWrapper::plain_version, image, nullptr};
    const DeviceCode code = read_device_code(is_wrapper(image) ? image : &own, gpu);
    return code.units.empty() && code.cubin ? units_of_cubin(code.cubin->contents(), ptx_of_cubin)
                                            : code.units;
  }
  std::vector<Unit> units;
  for (std::string_view rest = static_cast<const char*>(image);;) {
    const size_t end = rest.find(next_unit);
    units.push_back(unit_of(rest.substr(0, end)));
    if (end == rest.npos) return units;
    rest.remove_prefix(end + next_unit.size());
  }
}

WrappedUnits::WrappedUnits(const std::vector<Unit>& units) {
  for (const Unit& unit : units) {
    Program program;
    program.add(unit.ptx);
    const int target = program.modules()[0].target;
    if (target == 0) throw Error("it is neither PTX, a cubin nor a fat binary");
    units_.push_back(fatbins_.emplace_back(fatbin_of_unit(unit, target)).data());
  }
  units_.push_back(nullptr);
  const bool is_linked = units.size() > 1;
  wrapper_ = {FatbinWrapper::usual_magic,
              is_linked ? FatbinWrapper::linked_version : FatbinWrapper::plain_version, units_[0],
              is_linked ? units_.data() : nullptr};
}

}  // namespace ptx
