#include "tools/readers/opcode.hpp"

#include <map>
#include <optional>

#include "io/words.hpp"

namespace tools {
namespace {

Opcode opcode_named(std::string_view name) {
  using S = Opcode::Space;
  using O = Opcode::Operation;
  static const std::map<std::string_view, Opcode> known = {
      {"LDG", {S::global, O::load}},     {"LDGSTS", {S::global, O::load}},
      {"STG", {S::global, O::store}},    {"ATOMG", {S::global, O::atomic}},
      {"RED", {S::global, O::atomic}},   {"REDG", {S::global, O::atomic}},
      {"LD", {S::generic, O::load}},     {"ST", {S::generic, O::store}},
      {"ATOM", {S::generic, O::atomic}}, {"LDL", {S::local, O::load}},
      {"STL", {S::local, O::store}}};
  if (const auto found = known.find(name); found != known.end()) return found->second;
  for (const char* start : {"TEX", "TLD", "TXD", "SULD", "SUST", "SUATOM", "SURED"}) {
    if (io::starts_with(name, start)) return {S::texture};
  }
  for (const char* start : {"LDS", "STS", "ATOMS", "LDC", "ULDC", "SYNCS", "ARRIVES", "STAS",
                            "REDAS", "CCTL", "QSPC"}) {
    if (io::starts_with(name, start)) return {S::uncached};
  }
  return {};
}

/// The access width in bits that a modifier such as 64, U8 or BF16x2 gives. Empty for other
/// modifiers, such as LTC128B.
std::optional<std::uint64_t> bits_of(std::string_view modifier) {
  const char* const end = modifier.data() + modifier.size();
  const char* next =
      modifier.data() + std::min(modifier.find_first_not_of("USBF"), modifier.size());
  std::uint32_t bits = 0, count = 1;
  const char* const digits = next;
  next = std::from_chars(next, end, bits).ptr;
  if (next == digits) return std::nullopt;
  if (next != end && (*next | 32) == 'x') next = std::from_chars(next + 1, end, count).ptr;
  return next == end ? std::optional(std::uint64_t{bits} * count) : std::nullopt;
}

}  // namespace

Opcode parse_opcode(std::string_view text, const io::LineReader& lines) {
  const std::string_view name = text.substr(0, text.find('.'));
  Opcode opcode = opcode_named(name);
  if (!opcode.is_replayed()) return opcode;
  opcode.copies_to_shared = name == "LDGSTS";
  const std::uint64_t most_bits = opcode.space == Opcode::Space::global ? 256 : 128;
  std::string_view last;
  for (std::string_view rest = text.substr(name.size()); !rest.empty();) {
    const std::string_view modifier = rest.substr(1, rest.find('.', 1) - 1);
    rest.remove_prefix(modifier.size() + 1);
    opcode.bypasses_l1 |= modifier == "CG" || modifier == "CV" || modifier == "BYPASS" ||
                          modifier == "LU" || modifier == "NA" ||
                          (last == "STRONG" && (modifier == "GPU" || modifier == "SYS"));
    last = modifier;
    const std::optional<std::uint64_t> bits = bits_of(modifier);
    if (!bits) continue;
    if (*bits < 8 || *bits > most_bits || (*bits & (*bits - 1)) != 0)
      lines.fail(io::excerpt(text) + " has the unknown width " + io::excerpt(modifier));
    opcode.bytes = static_cast<std::uint32_t>(*bits / 8);
  }
  return opcode;
}

}  // namespace tools
