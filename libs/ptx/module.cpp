#include "ptx/module.hpp"

#include <bit>
#include <charconv>

namespace ptx {
namespace {

int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// Parses one element of an initialiser: 5, name, generic(name)+4, or one byte of such a value,
// which PTX selects with a mask, as in 0xFF00(name).
u64 initial_value(Lexer& lex, Type type, const std::function<u64(std::string_view)>& address_of) {
  const Lexer::Nested nested(lex);
  if (lex.at_number()) {
    u64 value = lex.literal().as(type);
    if (!lex.accept("(")) return value;
    if (value == 0) lex.fail("the mask is empty");
    u64 masked = initial_value(lex, u64_type, address_of) & value;
    lex.expect(")");
    return masked >> std::countr_zero(value);
  }
  bool generic = lex.accept("generic") && lex.accept("(");
  std::string_view name = lex.next();
  if (generic) lex.expect(")");
  return address_of(name) + (lex.accept("+") ? lex.number() : 0);
}

}  // namespace

std::vector<u8> Variable::initial_bytes(
    const std::function<u64(std::string_view name)>& address_of) const {
  std::vector<u8> bytes;
  if (!initialiser) return bytes;
  for (Lexer lex = *initialiser; !lex.accept(";");) {
    if (lex.accept("{") || lex.accept("}") || lex.accept(",")) continue;
    u64 value = initial_value(lex, type, address_of);
    for (u32 i = 0; i < type.bytes; i++, value >>= 8) bytes.push_back(u8(value));
  }
  return bytes;
}

Module::Module(const Program& program, std::string ptx) : program(program), text(std::move(ptx)) {
  bool external = false, visible = false;
  Lexer lex(text.c_str());
  const char* begin = nullptr;
  const auto end_item = [&](std::string_view name) {
    items.push_back({this,
                     name,
                     {begin, lex.position()},
                     external  ? Item::external
                     : visible ? Item::visible
                               : Item::internal});
  };
  while (!lex.done()) {
    std::string_view word = lex.next();
    if (!external && !visible) begin = word.data();
    if (word == ".extern" || word == ".visible" || word == ".weak" || word == ".common") {
      (word == ".extern" ? external : visible) = true;
      continue;
    }
    if (word == ".version") {
      version = leading_number(lex.next());
    } else if (word == ".address_size") {
      lex.next();
    } else if (word == ".target") {
      if (!lex.peek().starts_with("sm_")) lex.fail("expected a target such as sm_90");
      target = leading_number(lex.peek().substr(std::strlen("sm_")));
      lex.skip_line();
    } else if (word == ".file") {
      u32 index = lex.number();
      files[index] = Lexer(lex).string();
      lex.skip_line();
    } else if (word == ".section") {
      const auto at_string = [&] { return lex.peek().starts_with("$L__info_string"); };
      const bool has_strings = lex.peek() == ".debug_str";
      for (lex.skip_past("{"); !lex.accept("}");) {
        const bool is_item = has_strings && at_string();
        const std::string_view label = lex.next();
        if (!is_item) continue;
        while (!at_string() && lex.peek() != "}") lex.next();
        begin = label.data();
        end_item(label);
      }
    } else if (word == ".pragma") {
      lex.skip_past(";");
    } else if (word == ".entry" || word == ".func") {
      FunctionText function{
          .module = this, .start = lex, .is_kernel = word == ".entry", .visible = visible};
      if (lex.accept("(")) lex.skip_past(")");
      function.name = lex.next();
      while (lex.peek() != "{" && lex.peek() != ";")
        if (lex.next() == ".pragma") lex.skip_past(";");
      if (const char* const body = lex.position(); !lex.accept(";")) {
        lex.skip_braces();
        function.body = {body, lex.position()};
        functions[function.name] = function;
      }
      end_item(function.name);
    } else if (auto space = space_named(word.substr(1))) {
      Variable variable{lex.declaration(), this, *space, external, visible};
      if (lex.accept("=")) variable.initialiser = lex;
      lex.skip_past(";");
      // An array of unknown length is as long as its initialiser.
      if (!variable.size)
        variable.size = variable.initial_bytes([](std::string_view) { return 0; }).size();
      if (!external || !variables.count(variable.name)) variables[variable.name] = variable;
      end_item(variable.name);
    } else {
      lex.fail("unknown directive " + std::string(word));
    }
    external = visible = false;
  }
}

// A visible symbol resolves to its first definition, so all modules share one copy of a weak one.
const Variable* Module::find_variable(std::string_view name) const {
  auto own = variables.find(name);
  if (own == variables.end()) return nullptr;
  if (own->second.external || own->second.visible)
    for (const Module& other : program.modules())
      if (auto it = other.variables.find(name); it != other.variables.end() && it->second.visible)
        return &it->second;
  return own->second.external && own->second.space != Space::shared ? nullptr : &own->second;
}

const FunctionText* Module::find_function(std::string_view name) const {
  auto own = functions.find(name);
  if (own != functions.end() && !own->second.visible) return &own->second;
  for (const Module& other : program.modules())
    if (auto it = other.functions.find(name); it != other.functions.end() && it->second.visible)
      return &it->second;
  return nullptr;
}

const Variable* Program::find_variable(std::string_view name) const {
  for (const Module& module : modules_)
    if (const Variable* found = module.find_variable(name)) return found;
  return nullptr;
}

const FunctionText* Program::find_function(std::string_view name) const {
  for (const Module& module : modules_)
    if (const FunctionText* found = module.find_function(name)) return found;
  return nullptr;
}

}  // namespace ptx
