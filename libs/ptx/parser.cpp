#include "ptx/parser.hpp"

#include <algorithm>

namespace ptx {
namespace {

// Far beyond what ptxas takes. They keep a damaged number from exhausting the memory.
constexpr u64 most_frame_bytes = 1 << 24, most_registers = 1 << 24;

class Parser {
 public:
  explicit Parser(const FunctionText& text) : text_(text), lex_(text.start) {}

  ParsedFunction parse() {
    scopes_.emplace_back();
    header();
    function_.body = lex_.peek().data();
    lex_.expect("{");
    for (int depth = 1; depth;) {
      if (lex_.peek() == "{") {
        scopes_.push_back({.parent = scope_,
                           .local_begin = local_end_,
                           .begin = &lex_.next().front(),
                           .is_probe = scopes_[scope_].is_probe});
        scope_ = int(scopes_.size()) - 1, depth++;
      } else if (lex_.accept("}")) {
        function_.local_bytes = std::max<u32>(function_.local_bytes, round_up(local_end_, 16));
        local_end_ = scopes_[scope_].local_begin;
        scope_ = scopes_[scope_].parent, depth--;
      } else if (lex_.peek().starts_with('.')) {
        directive();
      } else if (!lex_.accept(";")) {
        statement();
      }
    }
    function_.last_line = lex_.line();
    resolve_labels();
    return std::move(function_);
  }

 private:
  struct RegisterRange {
    u32 first, count;
    Type type;
  };
  struct Label {
    u32 index;  // of a statement, or of a branch table
    bool is_table;
  };
  struct Scope {
    int parent = -1;
    u32 local_begin = 0;
    const char* begin = nullptr;
    bool is_probe = false;
    std::unordered_map<std::string_view, Argument> names{};
    std::unordered_map<std::string_view, RegisterRange> ranges{};
    std::unordered_map<std::string_view, Label> labels{};
  };
  struct LabelUse {
    int scope;
    std::string_view name;
    u32 index;  // of the statement, or in the table
    int table = -1;
  };

  void header() {
    if (lex_.accept("(")) parameters(function_.results);
    lex_.next();
    if (lex_.accept("(")) parameters(function_.parameters);
    while (lex_.peek() != "{") {
      std::string_view word = lex_.next();
      function_.needs_cluster |= word == ".reqnctapercluster" || word == ".explicitcluster";
      function_.limits_registers |= word == ".maxnreg";
      if (word != ".maxntid" && word != ".reqntid") continue;
      u32 threads = lex_.number();
      while (lex_.accept(",")) threads *= lex_.number();
      function_.max_threads = threads;
      if (word == ".reqntid") function_.required_threads = threads;
    }
  }

  void parameters(std::vector<Slot>& slots) {
    for (u32 end = 0; !lex_.accept(")"); lex_.accept(",")) {
      lex_.expect(".param");
      Declaration variable = lex_.declaration();
      bool is_kernel = text_.is_kernel;
      slots.push_back(
          place(variable, is_kernel ? Space::param : Space::local, is_kernel ? end : local_end_));
    }
  }

  Slot place(const Declaration& variable, Space space, u32& end) {
    if (round_up(end, variable.align) + variable.size > most_frame_bytes)
      lex_.fail("the parameters or local variables are too large");
    Slot slot{u32(round_up(end, variable.align)), u32(variable.size)};
    end = slot.offset + slot.size;
    scopes_[scope_].names[variable.name] = symbol(space, slot.offset, slot.size);
    return slot;
  }

  static Argument symbol(Space space, u64 address, u32 size) {
    return {
        .kind = Argument::is_symbol, .number = {u64_type, address}, .space = space, .size = size};
  }

  static Argument symbol(const Variable& variable) {
    return {.kind = Argument::is_symbol,
            .space = variable.space,
            .size = u32(variable.size),
            .variable = &variable};
  }

  void directive() {
    if (lex_.peek() == ".loc") return location();
    std::string_view word = lex_.next();
    if (word == ".reg") {
      registers();
    } else if (word == ".local" || word == ".param") {
      place(lex_.declaration(), Space::local, local_end_);
    } else if (word == ".shared") {
      const Variable& variable = function_.shared_variables.emplace_back(
          Variable{lex_.declaration(), text_.module, Space::shared});
      scopes_[scope_].names[variable.name] = symbol(variable);
    } else if (word != ".pragma") {
      lex_.fail("unknown directive " + std::string(word));
    }
    lex_.skip_past(";");
  }

  void location() {
    auto position = [&] {
      u64 file = lex_.number(), line = lex_.number(), column = lex_.number();
      return std::pair{SourceLine{u32(file), u32(line)}, file << 48 | line << 16 | column};
    };
    lex_.next();
    auto [source, key] = position();
    std::vector<Location>& locations = function_.locations;
    u32 caller = 0;
    if (lex_.accept(",")) {
      lex_.skip_past("inlined_at");
      auto [caller_line, caller_key] = position();
      auto [known, is_new] = latest_at_.try_emplace(caller_key, locations.size());
      if (is_new) locations.push_back({caller_line});
      caller = known->second;
    }
    latest_at_[key] = location_ = locations.size();
    locations.push_back({source, caller});
  }

  void registers() {
    Type type = Type::named(lex_.next().substr(1));
    if (!type.kind) lex_.fail("unsupported register type");
    do {
      std::string_view name = lex_.next();
      scopes_[scope_].is_probe |= name == "dvrprof_probe";
      u32 count = 1;
      if (lex_.accept("<")) {
        const u64 declared = lex_.number();
        if (declared > most_registers || function_.register_count > most_registers)
          lex_.fail("there are too many registers");
        count = declared;
        lex_.expect(">");
        scopes_[scope_].ranges[name] = {function_.register_count, count, type};
      } else {
        scopes_[scope_].names[name] = register_arg(function_.register_count, type);
      }
      function_.register_count += count * (type.bytes == 16 ? 2 : 1);
    } while (lex_.accept(","));
  }

  static Argument register_arg(u32 number, Type type) {
    if (type.bytes == 16)
      return {.kind = Argument::is_list,
              .items = {register_arg(number, u64_type), register_arg(number + 1, u64_type)}};
    return {.kind = Argument::is_register,
            .reg = {number, u8(type == pred_type ? 0
                               : type.bytes == 8 ? 8
                                                 : 4)}};
  }

  Argument look_up(std::string_view name) {
    if (name == "_") return {};
    size_t stem = name.find_last_not_of("0123456789") + 1;
    for (int s = scope_; s >= 0; s = scopes_[s].parent) {
      Scope& scope = scopes_[s];
      if (auto it = scope.names.find(name); it != scope.names.end()) return it->second;
      if (auto it = scope.ranges.find(name.substr(0, stem));
          it != scope.ranges.end() && stem < name.size()) {
        auto [first, count, type] = it->second;
        if (u32 i = std::atoi(&name[stem]); i < count)
          return register_arg(first + i * (type.bytes == 16 ? 2 : 1), type);
      }
    }
    const Variable* variable = text_.module->find_variable(name);
    return variable ? symbol(*variable) : Argument{.kind = Argument::is_name, .name = name};
  }

  Argument argument(bool in_call) {
    const Lexer::Nested nested(lex_);
    for (auto [open, close] : {std::pair{"{", "}"}, {"[", "]"}, {"(", ")"}}) {
      if (lex_.peek() != open || (*open == '(' && !in_call)) continue;
      Argument list{.kind = Argument::is_list};
      for (lex_.next(); !lex_.accept(close); lex_.accept(","))
        list.items.push_back(argument(in_call));
      if (*open == '{' && lex_.accept("|"))
        return {.kind = Argument::is_list, .items = {list, argument(in_call)}};
      return list;
    }
    if (lex_.at_number() || lex_.peek() == "(")
      return {.kind = Argument::is_number, .number = lex_.literal()};
    bool negated = lex_.accept("!");
    const std::string_view name = lex_.next();
    Argument arg = look_up(name);
    arg.name = name;
    arg.reg.negated = negated;
    if (lex_.accept("+") || lex_.peek() == "-") arg.offset = s64(lex_.number());
    if (lex_.accept("|")) return {.kind = Argument::is_list, .items = {arg, argument(in_call)}};
    return arg;
  }

  void label(std::string_view name) {
    if (lex_.accept(".branchtargets")) {
      const int table = int(function_.tables.size());
      scopes_[scope_].labels[name] = {u32(table), true};
      u32 count = 0;
      do label_uses_.push_back({scope_, lex_.next(), count++, table});
      while (lex_.accept(","));
      function_.tables.emplace_back(count);
    } else if (lex_.accept(".callprototype") || lex_.accept(".calltargets")) {
      lex_.skip_past(";");
    } else {
      scopes_[scope_].labels[name] = {u32(function_.statements.size()), false};
    }
  }

  void statement() {
    Statement parsed;
    parsed.line = lex_.line();
    parsed.scope_begin = scopes_[scope_].begin;
    parsed.is_probe = scopes_[scope_].is_probe;
    parsed.location = location_;
    const char* const begin = lex_.peek().data();
    if (lex_.accept("@")) {
      bool negated = lex_.accept("!");
      parsed.guard_name = lex_.next();
      Argument guard = look_up(parsed.guard_name);
      if (guard.kind != Argument::is_register || guard.reg.cell)
        lex_.fail("the guard is not a predicate");
      parsed.guard = {guard.reg.number, 0, negated};
    }
    parsed.opcode = lex_.next();
    if (lex_.accept(":")) return label(parsed.opcode);

    std::string_view rest = parsed.opcode;
    parsed.name = rest.substr(0, rest.find('.'));
    for (rest.remove_prefix(parsed.name.size()); !rest.empty();
         rest.remove_prefix(parsed.modifiers.back().size() + 1))
      parsed.modifiers.push_back(rest.substr(1, rest.find('.', 1) - 1));
    while (lex_.peek().starts_with('.')) parsed.modifiers.push_back(lex_.next().substr(1));
    for (; lex_.peek() != ";"; lex_.accept(","))
      parsed.arguments.push_back(argument(parsed.name == "call"));
    parsed.text = {begin, size_t(lex_.next().data() + 1 - begin)};

    if (parsed.name == "bra" || parsed.name == "brx") {
      if (parsed.arguments.empty()) lex_.fail("the branch has no target");
      label_uses_.push_back(
          {scope_, parsed.arguments.back().name, u32(function_.statements.size())});
    }
    function_.statements.push_back(std::move(parsed));
  }

  Label find_label(const LabelUse& use) const {
    for (int s = use.scope; s >= 0; s = scopes_[s].parent)
      if (auto it = scopes_[s].labels.find(use.name); it != scopes_[s].labels.end())
        return it->second;
    lex_.fail("unknown label " + std::string(use.name));
  }

  void resolve_labels() {
    for (const LabelUse& use : label_uses_) {
      const auto [index, is_table] = find_label(use);
      if (is_table != (use.table < 0 && function_.statements[use.index].name == "brx"))
        lex_.fail(std::string(use.name) + " is the wrong kind of label");
      (use.table < 0 ? function_.statements[use.index].target
                     : function_.tables[use.table][use.index]) = index;
    }
  }

  const FunctionText& text_;
  ParsedFunction function_;
  Lexer lex_;
  std::deque<Scope> scopes_;
  int scope_ = 0;
  u32 local_end_ = 0;
  std::vector<LabelUse> label_uses_;
  u32 location_ = 0;
  std::unordered_map<u64, u32> latest_at_;  // by file, line and column
};

}  // namespace

const Argument& Argument::item(size_t i) const {
  if (i >= length()) throw MissingOperand{};
  return kind == is_list ? items[i] : *this;
}

ParsedFunction parse_function(const FunctionText& text) { return Parser(text).parse(); }

}  // namespace ptx
