#include "capture/instrument/wide_accesses.hpp"

#include <bit>
#include <map>
#include <tuple>

#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

/// How many of each register's low bits are always 0, up to 4.
class Alignments {
 public:
  explicit Alignments(const ptx::ParsedFunction& function) : bits_(function.register_count, most) {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const ptx::Statement& statement : function.statements) {
        const u32 bits = of_result(statement);
        for_each_result(statement, [&](u32 number) {
          has_changed |= bits < bits_[number];
          bits_[number] = std::min(bits_[number], bits);
        });
      }
    }
  }

  u32 of(const ptx::Argument& argument) const {
    if (argument.kind == ptx::Argument::is_register) return bits_[argument.reg.number];
    if (argument.kind == ptx::Argument::is_number)
      return std::min<u32>(most, std::countr_zero(argument.number.bits));
    return argument.kind == ptx::Argument::is_symbol ? most : 0;
  }

 private:
  static constexpr u32 most = 4;

  u32 of_result(const ptx::Statement& statement) const {
    const auto operand = [&](size_t i) { return of(statement.arguments.at(i)); };
    const std::string_view name = statement.name;
    if (has_modifier(statement, {"hi", "f16", "f32", "f64", "pred"})) return 0;
    if (is_one_of(name, {"mov", "cvt"})) return operand(1);
    if (is_one_of(name, {"add", "sub", "or", "xor"})) return std::min(operand(1), operand(2));
    if (name == "and") return std::max(operand(1), operand(2));
    if (name == "mul") return std::min(most, operand(1) + operand(2));
    if (name == "mad") return std::min(operand(3), operand(1) + operand(2));
    if (name != "shl") return 0;
    const ptx::Argument& shift = statement.arguments.at(2);
    return std::min<u64>(
        most, operand(1) + (shift.kind == ptx::Argument::is_number ? shift.number.bits % 64 : 0));
  }

  std::vector<u32> bits_;
};

/// The words that one address register reaches: for each offset, its statement.
using Words = std::map<long long, u32>;

void join(const Words& words, u32 aligned_bits, std::vector<u8>& widths) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    for (const long long width : {16, 8}) {
      const auto end = words.lower_bound(word->first + width);
      if (widths[word->second] != 0 || 1 << aligned_bits < width || word->first % width != 0 ||
          std::distance(word, end) * 4 != width) {
        continue;
      }
      for (auto part = word; part != end; ++part) widths[part->second] = part == word ? width : 1;
    }
  }
}

}  // namespace

std::vector<u8> join_shared_accesses(const Function& function,
                                     const std::vector<std::vector<u32>>& blocks) {
  const Alignments alignments(function.parsed);
  std::vector<u8> widths(function.fates.size());
  for (const std::vector<u32>& block : blocks) {
    // Only accesses of one phase are joined. A barrier or a switch of load and store ends a phase.
    u32 phase = 0;
    Kind last = Kind::load;
    std::map<u32, u32> last_writers;  // by register
    std::map<std::tuple<u32, std::string_view, u32, u32>, Words> groups;
    for (const u32 i : block) {
      const ptx::Statement& statement = function.parsed.statements[i];
      const std::vector<MemoryUse> uses = memory_uses(statement);
      phase += may_change_lanes(statement) ? 1 : 0;
      if (uses.size() == 1 && uses[0].probe.space == ptx::Space::shared) {
        const Probe& probe = uses[0].probe;
        const ptx::Argument& base = *uses[0].operands[0];
        phase += std::exchange(last, probe.kind) != probe.kind ? 1 : 0;
        if (probe.width == 4 && probe.kind != Kind::atomic && !statement.guard &&
            !has_modifier(statement, {"volatile"}))
          groups[{phase, base.name, last_writers[base.reg.number], alignments.of(base)}]
                [probe.offset] = i;
      }
      for_each_result(statement, [&](u32 number) { last_writers[number] = i + 1; });
    }
    for (const auto& [key, words] : groups) join(words, std::get<3>(key), widths);
  }
  return widths;
}

}  // namespace instrument
