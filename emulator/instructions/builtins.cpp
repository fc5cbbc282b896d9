// The device functions that the driver provides: printf, assert, malloc and free.
#include <cstdio>

#include "emulator/instructions/access.hpp"
#include "emulator/memory.hpp"
#include "emulator/program/decoder.hpp"

namespace emulator {
namespace {

std::string string_at(Warp& w, int lane, u64 address) {
  std::string text;
  while (u8 c = *resolve_one(w, lane, address++, Space::generic, Access::load, 1, 1))
    text += char(c);
  return text;
}

u64 print(Warp& w, int lane, const u64* arguments) {
  std::string pattern = string_at(w, lane, arguments[0]), text;
  u64 cursor = arguments[1], count = 0;
  auto next = [&]<class T>(T) {
    cursor = round_up(cursor, sizeof(T)) + sizeof(T), count++;
    return load_as<T>(
        resolve_one(w, lane, cursor - sizeof(T), Space::generic, Access::load, sizeof(T), 1));
  };
  for (size_t i = 0; i < pattern.size(); i++) {
    size_t end = pattern[i] == '%' ? pattern.find_first_not_of("-+ #0123456789.*hlLzjt", i + 1)
                                   : pattern.npos;
    if (end == pattern.npos) {
      text += pattern[i];
      continue;
    }
    std::string spec;
    for (; i < end; i++)
      spec += pattern[i] == '*' ? std::to_string(next(s32{})) : std::string(1, pattern[i]);
    bool wide = spec.find_first_of("lLzjt") != spec.npos;
    std::erase_if(spec, [](char c) { return std::strchr("lLzjt", c); });
    char kind = pattern[i];
    if (kind == '%')
      text += '%';
    else if (kind == 'p')
      text += format((spec + kind).c_str(), next(static_cast<void*>(nullptr)));
    else if (std::strchr("fFeEgGaA", kind))
      text += format((spec + kind).c_str(), next(double{}));
    else if (std::strchr("diouxX", kind) && wide)
      text += format((spec + 'l' + kind).c_str(), next(u64{}));
    else if (std::strchr("diouxXc", kind))
      text += format((spec + kind).c_str(), next(u32{}));
    else if (kind != 's')
      text += spec + kind;
    else if (u64 address = next(u64{}))
      text += format((spec + kind).c_str(), string_at(w, lane, address).c_str());
    else
      text += "(null)";
  }
  std::fwrite(text.data(), 1, text.size(), stdout);
  return count;
}

u64 assertion_failed(Warp& w, int lane, const u64* arguments) {
  w.fault(lane, format("%s:%u: %s: Assertion `%s` failed", string_at(w, lane, arguments[1]).c_str(),
                       u32(arguments[2]), string_at(w, lane, arguments[3]).c_str(),
                       string_at(w, lane, arguments[0]).c_str()));
}

u64 allocate(Warp&, int, const u64* arguments) {
  Allocation* allocation = memory().allocate(Allocation::heap, std::max<u64>(arguments[0], 1));
  return allocation ? allocation->begin : 0;
}

u64 release(Warp& w, int lane, const u64* arguments) {
  if (!arguments[0]) return 0;
  Allocation* allocation = memory().find(arguments[0]);
  if (!allocation || allocation->kind != Allocation::heap || allocation->begin != arguments[0])
    w.fault(lane, format("invalid free of 0x%lx: %s", arguments[0],
                         memory().describe(arguments[0]).c_str()));
  memory().release(*allocation);
  return 0;
}

}  // namespace

Builtin builtin_named(std::string_view name) {
  return name == "vprintf"        ? print
         : name == "__assertfail" ? assertion_failed
         : name == "malloc"       ? allocate
         : name == "free"         ? release
                                  : nullptr;
}

}  // namespace emulator
