// PTX tokens, types, literals and declarations.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ptx/basics.hpp"

namespace ptx {

enum class Space : u8 { generic, global, constant, shared, local, param };
std::optional<Space> space_named(std::string_view name);

struct Type {
  enum Kind : u8 { none, predicate, untyped, unsigned_int, signed_int, ieee_float, bfloat };
  Kind kind = none;
  u8 bytes = 0;         // of the whole operand
  bool paired = false;  // two 16-bit values, as in f16x2

  static Type named(std::string_view name);  // kind none if `name` is no type
  u32 bits() const { return bytes * 8; }
  bool is_signed() const { return kind == signed_int; }
  bool is_integer() const { return kind >= untyped && kind <= signed_int; }
  bool is_float() const { return kind >= ieee_float; }
  bool is_half() const { return is_float() && (bytes == 2 || paired); }
  bool operator==(const Type&) const = default;
  // Keeps this type's bits of `value` and sign- or zero-extends them.
  u64 extend(u64 value) const {
    u32 unused = 64 - bits();
    return is_signed() ? u64(s64(value << unused) >> unused) : value << unused >> unused;
  }
};
constexpr Type pred_type{Type::predicate, 1}, u32_type{Type::unsigned_int, 4},
    s32_type{Type::signed_int, 4}, u64_type{Type::unsigned_int, 8}, f32_type{Type::ieee_float, 4},
    f64_type{Type::ieee_float, 8};

struct Literal {
  Type type = u64_type;  // or f32_type, f64_type
  u64 bits = 0;
  u64 as(Type wanted) const;
};

// A variable or parameter, from after its state space up to its initialiser.
struct Declaration {
  std::string_view name;
  Type type;
  u64 size = 0, align = 0;  // size 0: an array of unknown length
  bool managed = false;
};

class Lexer {
 public:
  // Counts the depth of recursive parsing while it lives, and throws before the stack can overflow.
  class Nested {
   public:
    explicit Nested(Lexer& lexer) : lexer_(lexer) {
      if (++lexer.depth_ > 200) lexer.fail("it is nested too deeply");
    }
    Nested(const Nested&) = delete;
    ~Nested() { lexer_.depth_--; }

   private:
    Lexer& lexer_;
  };

  // `text` must be NUL-terminated. Copying a Lexer saves a position.
  explicit Lexer(const char* text = "") : at_(text) { advance(); }

  std::string_view peek() const { return token_; }
  const char* position() const { return token_.data(); }  // of the next token, in the text
  int line() const { return line_; }
  bool done() const { return token_.empty(); }
  bool at_number() const;
  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_past(std::string_view token);
  void skip_line();
  void skip_braces();  // from an opening brace to after its partner
  Literal literal();
  u64 number() { return literal().bits; }
  std::string string();  // in quotes, with C's escapes
  Declaration declaration();
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  void advance();
  Literal factor();

  const char* at_;
  std::string_view token_;
  int line_ = 1, depth_ = 0;
};

}  // namespace ptx
