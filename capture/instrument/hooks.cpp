#include "capture/instrument/hooks.hpp"

#include <cstring>
#include <map>
#include <utility>

#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

using ptx::Argument;
using ptx::ParsedFunction;
using ptx::Statement;

/// Whether the statement's only effect is to write its first argument.
bool is_pure(const Statement& statement) {
  if (statement.name == "ld") return has_modifier(statement, {"const", "param"});
  return !has_modifier(statement, {"cc"}) &&
         is_one_of(statement.name, {"mov", "cvta", "cvt",  "add", "sub", "mul", "mad",
                                    "div", "rem",  "shl",  "shr", "and", "or",  "xor",
                                    "not", "setp", "selp", "min", "max", "bfi", "activemask"});
}

/// By register: the one statement that writes it, or null.
std::vector<const Statement*> sole_writers(const ParsedFunction& function) {
  std::vector<const Statement*> writers(function.register_count);
  std::vector<bool> is_written(function.register_count);
  for (const Statement& statement : function.statements) {
    for_each_result(statement, [&](u32 number) {
      writers[number] = is_written[number] || statement.guard ? nullptr : &statement;
      is_written[number] = true;
    });
  }
  return writers;
}

/// Follows copies and conversions of an address back to where it came from.
const Argument& origin_of(const Argument& argument, const std::vector<const Statement*>& writers) {
  constexpr int most_steps = 64;
  const Argument* origin = &argument;
  for (int step = 0; step < most_steps && origin->kind == Argument::is_register; ++step) {
    const Statement* const writer = writers[origin->reg.number];
    if (writer == nullptr || !is_one_of(writer->name, {"mov", "cvta", "add"})) break;
    origin = &writer->arguments.at(1);
  }
  return *origin;
}

/// Works out which registers are zero or false while the hooks are off, when the ring's pointers
/// are null. That finds each hook's test, even if the compiler has copied or partly folded it.
class DormantValues {
 public:
  DormantValues(const ParsedFunction& function, const std::vector<Fate>& fates)
      : sole_writers_(sole_writers(function)), writers_(function.register_count) {
    for (size_t i = 0; i < fates.size(); ++i) {
      if (fates[i] == Fate::removed) continue;
      for_each_result(function.statements[i],
                      [&](u32 number) { writers_[number].push_back(&function.statements[i]); });
    }
  }

  /// Whether the register is nonzero. Empty unless all statements that write it are known to agree.
  std::optional<bool> of_register(u32 number, int depth = 0) const {
    constexpr int most_steps = 6;
    std::optional<bool> agreed;
    for (const Statement* writer : writers_[number]) {
      const std::optional<bool> value =
          depth == most_steps ? std::nullopt : written_by(*writer, depth + 1);
      if (!value || (agreed && agreed != value)) return {};
      agreed = value;
    }
    return agreed;
  }

 private:
  std::optional<bool> of(const Argument& argument, int depth) const {
    if (argument.kind == Argument::is_number) return argument.number.bits != 0;
    return argument.kind == Argument::is_register ? of_register(argument.reg.number, depth)
                                                  : std::nullopt;
  }

  std::optional<bool> written_by(const Statement& statement, int depth) const {
    const std::vector<Argument>& arguments = statement.arguments;
    if (statement.name == "ld") {
      const std::string_view base = origin_of(arguments.at(1).item(0), sole_writers_).name;
      return base.find("7dvrprof6detail9unit_ringE") == std::string_view::npos
                 ? std::nullopt
                 : std::optional(false);
    }
    if (arguments[0].kind != Argument::is_register) return {};
    if (statement.name == "mov") return of(arguments.at(1), depth);
    const bool is_not = statement.name == "not" && has_modifier(statement, {"pred"});
    const bool is_test = statement.name == "setp" && arguments.size() == 3 &&
                         has_modifier(statement, {"eq", "ne"}) &&
                         has_modifier(statement, {"s32", "u32", "b32", "s64", "u64", "b64"}) &&
                         of(arguments[2], depth) == false;
    const std::optional<bool> value = is_not || is_test ? of(arguments.at(1), depth) : std::nullopt;
    return value ? std::optional(*value == has_modifier(statement, {"ne"})) : value;
  }

  std::vector<const Statement*> sole_writers_;
  std::vector<std::vector<const Statement*>> writers_;  ///< By register.
};

/// Resolves each hook's branch as if the hooks were off, and removes what is then unreachable.
std::vector<Fate> remove_recording(const ParsedFunction& function, const DormantValues& values) {
  const std::vector<Statement>& statements = function.statements;
  std::vector<Fate> fates(statements.size(), Fate::removed);
  std::vector<bool> is_reached(statements.size());
  for (std::vector<u32> work = {0}; !work.empty();) {
    const u32 i = work.back();
    work.pop_back();
    if (i == statements.size() || is_reached[i]) continue;
    is_reached[i] = true;
    const Statement& statement = statements[i];
    std::optional<bool> is_taken;
    if (statement.name == "bra" && statement.guard) {
      if (const std::optional<bool> value = values.of_register(statement.guard->number))
        is_taken = *value != statement.guard->negated;
    }
    fates[i] = !is_taken ? Fate::counted : *is_taken ? Fate::always_taken : Fate::removed;
    if (statement.name == "bra" && is_taken.value_or(true)) work.push_back(statement.target);
    if (statement.name == "brx")
      work.insert(work.end(), function.tables[statement.target].begin(),
                  function.tables[statement.target].end());
    const bool leaves = is_jump_or_exit(statement);
    if (!is_taken.value_or(leaves && !statement.guard)) work.push_back(i + 1);
  }
  return fates;
}

/// Removes the jumps that skip only removed statements.
void remove_idle_jumps(const ParsedFunction& function, std::vector<Fate>& fates) {
  auto next = static_cast<u32>(fates.size());
  for (u32 i = next; i-- != 0;) {
    const Statement& statement = function.statements[i];
    const bool is_jump =
        fates[i] == Fate::always_taken || (statement.name == "bra" && !statement.guard);
    if (is_jump && statement.target > i && statement.target <= next) fates[i] = Fate::removed;
    if (fates[i] != Fate::removed) next = i;
  }
}

/// Marks as uncounted the statements whose results only markers or removed code use.
void discount_unused(const ParsedFunction& function, std::vector<Fate>& fates) {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    std::vector<bool> is_used(function.register_count);
    const auto use = [&](u32 number) { is_used[number] = true; };
    for (size_t i = 0; i < fates.size(); ++i) {
      const Statement& statement = function.statements[i];
      if (fates[i] != Fate::counted) continue;
      if (statement.guard) use(statement.guard->number);
      for (size_t k = is_pure(statement) ? 1 : 0; k < statement.arguments.size(); ++k)
        for_each_register(statement.arguments[k], use);
    }
    for (size_t i = 0; i < fates.size(); ++i) {
      bool is_needed = !is_pure(function.statements[i]);
      for_each_result(function.statements[i],
                      [&](u32 number) { is_needed = is_needed || is_used[number]; });
      if (fates[i] != Fate::counted || is_needed) continue;
      fates[i] = Fate::uncounted;
      has_changed = true;
    }
  }
}

}  // namespace

std::optional<dvrprof::detail::Marker> marker_of(const Statement& statement) {
  if (statement.arguments.size() < 2 || statement.arguments[0].name != "dvrprof_marker") return {};
  return dvrprof::detail::Marker::of(static_cast<u32>(statement.arguments[1].number.bits));
}

std::vector<Fate> take_hooks_out(const ParsedFunction& function) {
  std::vector<Fate> fates(function.statements.size(), Fate::counted);
  if (std::none_of(function.statements.begin(), function.statements.end(), marker_of)) return fates;
  // Repeat until nothing changes: with fewer writers of a register, more branches may be resolved.
  for (std::vector<Fate> before; before != fates;) {
    before = fates;
    fates = remove_recording(function, DormantValues(function, before));
  }
  remove_idle_jumps(function, fates);
  discount_unused(function, fates);
  return fates;
}

std::vector<std::string_view> idle_labels(const ParsedFunction& function,
                                          const std::vector<Fate>& fates) {
  std::map<std::string_view, bool> is_needed;
  for (size_t i = 0; i < fates.size(); ++i) {
    const Statement& jump = function.statements[i];
    if (jump.name == "bra") is_needed[jump.arguments.back().name] |= fates[i] != Fate::removed;
  }
  std::vector<std::string_view> idle;
  for (const auto& [name, needed] : is_needed) {
    // Keep a label that a jump table may use, or that is from inline asm and so may not be unique.
    if (needed || !function.tables.empty() || !name.starts_with("$L__BB")) continue;
    if (const char* const label = std::strstr(function.body, (std::string(name) + ':').c_str()))
      idle.emplace_back(label, name.size() + 1);
  }
  return idle;
}

// The marker's first value is the address of its hook's literal.
std::optional<dvrprof::detail::SourceSite> site_of_marker(const ParsedFunction& function,
                                                          const Statement& marker) {
  const ptx::Variable* const literal =
      origin_of(marker.arguments.at(2), sole_writers(function)).variable;
  if (literal == nullptr) return {};
  std::vector<u8> bytes = literal->initial_bytes([](std::string_view) { return 0; });
  bytes.resize(bytes.size() + 4);  // PTX may leave out zeros at the end
  dvrprof::detail::SourceSite site;
  site.read_literal(reinterpret_cast<const char*>(bytes.data()));
  return site;
}

}  // namespace instrument
