#include "tools/instrument/hooks.hpp"

#include <cstdlib>
#include <utility>

#include "tools/instrument/statements.hpp"

namespace instrument {
namespace {

using ptx::Argument;
using ptx::ParsedFunction;
using ptx::Statement;

/// It has no effect but on its first argument.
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

/// The value of a predicate that tests whether a frame is open, while none is.
std::optional<bool> value_outside_frame(u32 predicate,
                                        const std::vector<const Statement*>& writers) {
  const Statement* test = writers[predicate];
  const bool is_inverted =
      test != nullptr && test->name == "not" && test->arguments.at(1).kind == Argument::is_register;
  if (is_inverted) test = writers[test->arguments[1].reg.number];
  if (test == nullptr || test->name != "setp" || test->arguments.size() != 3 ||
      !has_modifier(*test, {"eq", "ne"}))
    return {};
  const Argument &tested = origin_of(test->arguments[1], writers), &other = test->arguments[2];
  const Statement* const load =
      tested.kind == Argument::is_register ? writers[tested.reg.number] : nullptr;
  if (load == nullptr || load->name != "ld" || other.kind != Argument::is_number ||
      other.number.bits != 0)
    return {};
  const Argument& base = origin_of(load->arguments.at(1).item(0), writers);
  if (base.name.find("7dvrprof6detail9unit_ringE") == std::string_view::npos) return {};
  return has_modifier(*test, {"eq"}) != is_inverted;
}

/// Decides the hooks' tests, and removes what cannot be reached then.
std::vector<Fate> remove_recording(const ParsedFunction& function) {
  const std::vector<const Statement*> writers = sole_writers(function);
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
      if (const std::optional<bool> value = value_outside_frame(statement.guard->number, writers))
        is_taken = *value != statement.guard->negated;
    }
    fates[i] = !is_taken ? Fate::counted : *is_taken ? Fate::always_taken : Fate::removed;
    if (statement.name == "bra" && is_taken.value_or(true)) work.push_back(statement.target);
    if (statement.name == "brx")
      work.insert(work.end(), function.tables[statement.target].begin(),
                  function.tables[statement.target].end());
    const bool leaves = is_one_of(statement.name, {"bra", "brx", "ret", "exit"});
    if (!is_taken.value_or(leaves && !statement.guard)) work.push_back(i + 1);
  }
  return fates;
}

/// Those that now lead to the very next statement.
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

/// Leaves out what computes only for the markers, or for code that is gone.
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
  fates = remove_recording(function);
  remove_idle_jumps(function, fates);
  discount_unused(function, fates);
  return fates;
}

// The first value is the address of the literal "Mline\0file\0text".
std::optional<dvrprof::detail::SourceSite> site_of_marker(const ParsedFunction& function,
                                                          const Statement& marker) {
  const ptx::Variable* const literal =
      origin_of(marker.arguments.at(2), sole_writers(function)).variable;
  if (literal == nullptr) return {};
  std::vector<u8> bytes = literal->initial_bytes([](std::string_view) { return 0; });
  bytes.resize(bytes.size() + 4);  // PTX may leave out zeros at the end
  const auto* const line = reinterpret_cast<const char*>(bytes.data()) + 1;
  const char* const file = line + std::strlen(line) + 1;
  return {{file, static_cast<u32>(std::strtoul(line, nullptr, 10)), file + std::strlen(file) + 1}};
}

}  // namespace instrument
