// The index of a PTX text: its variables, and where its functions are. parser.hpp reads a
// function's body when it is needed.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "ptx/syntax.hpp"

namespace ptx {

struct Module;
class Program;

struct Variable : Declaration {
  const Module* module = nullptr;
  Space space = Space::global;
  bool external = false, visible = false;
  std::optional<Lexer> initialiser{};

  /// The bytes that the initialiser lists, which may be fewer than `size`. `address_of` gives the
  /// address of a variable or function that it names.
  std::vector<u8> initial_bytes(const std::function<u64(std::string_view name)>& address_of) const;
};

struct FunctionText {
  const Module* module = nullptr;
  std::string_view name{};
  Lexer start;  ///< Just after .entry or .func.
  bool is_kernel = false, visible = false;
  std::string_view body{};  ///< From its opening brace to the next token after its closing one.
};

/// A named part of a module: a declaration or a definition, or a string of the line information.
struct Item {
  enum Linkage : u8 { internal, external, visible };  ///< .weak counts as visible.

  const Module* module;
  std::string_view name;
  std::string_view text;  ///< From its first token to the first one after it.
  Linkage linkage;
};

/// Calls visit(token) for each token in a part of a Module's text.
template <class Visit>
void for_each_token(std::string_view text, const Visit& visit) {
  for (Lexer lex(&text.front()); lex.position() < text.data() + text.size();) visit(lex.next());
}

/// One translation unit. All names are views of `text`.
struct Module {
  Module(const Program& program, std::string ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // These see this module's definitions first, then those of the modules linked with it. They
  // return null if there is none.
  const Variable* find_variable(std::string_view name) const;
  const FunctionText* find_function(std::string_view name) const;

  const Program& program;
  const std::string text;
  int version = 0;                   ///< 9 for PTX 9.0.
  int target = 0;                    ///< 90 for sm_90.
  std::map<u32, std::string> files;  ///< By the number that .loc gives.
  std::unordered_map<std::string_view, Variable> variables;
  std::unordered_map<std::string_view, FunctionText> functions;
  std::vector<Item> items;  ///< In the order of the text.
};

/// Modules that are linked together: one, or several with -rdc.
class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  void add(std::string ptx) { modules_.emplace_back(*this, std::move(ptx)); }
  const std::deque<Module>& modules() const { return modules_; }

  // Null if there is none.
  const Variable* find_variable(std::string_view name) const;
  const FunctionText* find_function(std::string_view name) const;

 private:
  std::deque<Module> modules_;
};

}  // namespace ptx
