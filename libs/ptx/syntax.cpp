#include "ptx/syntax.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>

namespace ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) {
  return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || c == '%';
}

}  // namespace

std::optional<Space> space_named(std::string_view name) {
  if (name == "global") return Space::global;
  if (name == "const") return Space::constant;
  if (name == "shared" || name == "shared::cta" || name == "shared::cluster") return Space::shared;
  if (name == "local") return Space::local;
  if (name == "param" || name == "param::entry" || name == "param::func") return Space::param;
  return {};
}

Type Type::named(std::string_view name) {
  static constexpr std::pair<std::string_view, Type> types[] = {{"pred", pred_type},
                                                                {"b8", {untyped, 1}},
                                                                {"b16", {untyped, 2}},
                                                                {"b32", {untyped, 4}},
                                                                {"b64", {untyped, 8}},
                                                                {"b128", {untyped, 16}},
                                                                {"u8", {unsigned_int, 1}},
                                                                {"u16", {unsigned_int, 2}},
                                                                {"u32", u32_type},
                                                                {"u64", u64_type},
                                                                {"s8", {signed_int, 1}},
                                                                {"s16", {signed_int, 2}},
                                                                {"s32", s32_type},
                                                                {"s64", {signed_int, 8}},
                                                                {"f16", {ieee_float, 2}},
                                                                {"f32", f32_type},
                                                                {"f16x2", {ieee_float, 4, true}},
                                                                {"f64", f64_type},
                                                                {"bf16", {bfloat, 2}},
                                                                {"bf16x2", {bfloat, 4, true}}};
  for (auto& [text, type] : types)
    if (name == text) return type;
  return {};
}

u64 Literal::as(Type wanted) const {
  if (wanted == type || (wanted != f32_type && wanted != f64_type)) return bits;
  double value = type == f32_type   ? std::bit_cast<float>(u32(bits))
                 : type == f64_type ? std::bit_cast<double>(bits)
                                    : double(s64(bits));
  return wanted == f32_type ? std::bit_cast<u32>(float(value)) : std::bit_cast<u64>(value);
}

void Lexer::advance() {
  for (;;) {
    if (*at_ && u8(*at_) <= ' ') {
      line_ += *at_++ == '\n';
    } else if (at_[0] == '/' && at_[1] == '/') {
      at_ += std::strcspn(at_, "\n");
    } else if (at_[0] == '/' && at_[1] == '*') {
      for (at_ += 2; *at_ && !(at_[0] == '*' && at_[1] == '/'); at_++) line_ += *at_ == '\n';
      if (*at_) at_ += 2;
    } else {
      break;
    }
  }
  const char* start = at_;
  if (*at_ == '"') {
    for (at_++; *at_ && *at_ != '"'; at_++) at_ += at_[0] == '\\' && at_[1];
    if (*at_) at_++;
  } else if (is_word(*at_) || *at_ == '.') {
    // A directive ends at the next dot; an opcode keeps its modifiers.
    for (at_++;; at_++) {
      bool exponent_sign = (*at_ == '-' || *at_ == '+') && (at_[-1] | 32) == 'e' &&
                           is_digit(*start) && std::memchr(start, '.', at_ - start);
      if (at_[0] == ':' && at_[1] == ':')
        at_++;
      else if (!is_word(*at_) && !(*at_ == '.' && *start != '.') && !exponent_sign)
        break;
    }
  } else if (*at_) {
    at_++;
  }
  token_ = {start, size_t(at_ - start)};
}

bool Lexer::at_number() const {
  return !done() && (is_digit(token_[0]) || token_ == "-" || token_ == "~" || token_ == "WARP_SZ");
}

std::string_view Lexer::next() {
  if (done()) fail("unexpected end");
  std::string_view token = token_;
  advance();
  return token;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) fail("expected '" + std::string(token) + "'");
}

void Lexer::skip_past(std::string_view token) {
  while (next() != token) {
  }
}

void Lexer::skip_line() {
  at_ += std::strcspn(at_, "\n");
  advance();
}

void Lexer::skip_braces() {
  for (int depth = 1; depth;) {
    at_ += std::strcspn(at_, "{}\n/\"");
    if (*at_ == '\n') {
      at_++, line_++;
      continue;
    }
    advance();
    if (done()) fail("unbalanced braces");
    depth += (token_ == "{") - (token_ == "}");
  }
  advance();
}

std::string Lexer::string() {
  if (token_.size() < 2 || token_.front() != '"' || token_.back() != '"') fail("expected a string");
  constexpr std::string_view letters = "abfnrtv", controls = "\a\b\f\n\r\t\v";
  std::string_view rest = next();
  std::string text;
  for (rest = rest.substr(1, rest.size() - 2); !rest.empty();) {
    if (rest[0] != '\\' || rest.size() == 1) {
      text += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    const std::string_view digits = rest.substr(1, 3);
    u32 code = 0;
    const size_t count = std::from_chars(digits.begin(), digits.end(), code, 8).ptr - digits.data();
    const size_t control = letters.find(rest[1]);
    text += count != 0 ? char(code) : control != letters.npos ? controls[control] : rest[1];
    rest.remove_prefix(1 + std::max<size_t>(count, 1));
  }
  return text;
}

Literal Lexer::factor() {
  const Nested nested(*this);
  if (accept("-")) {
    Literal value = factor();
    value.bits = value.type.is_float() ? value.bits ^ 1ull << (value.type.bits() - 1) : -value.bits;
    return value;
  }
  if (accept("~")) return {u64_type, ~factor().bits};
  if (accept("WARP_SZ")) return {u64_type, warp_size};
  if (accept("(")) {
    Literal value = literal();
    expect(")");
    return value;
  }
  if (!at_number()) fail("expected a number");
  const std::string text(next());
  int prefix = text.size() > 2 && text[0] == '0' ? text[1] | 32 : 0;
  if (prefix == 'f' || prefix == 'd')
    return {prefix == 'f' ? f32_type : f64_type, std::strtoull(&text[2], nullptr, 16)};
  if (prefix == 'b') return {u64_type, std::strtoull(&text[2], nullptr, 2)};
  if (text.find('.') != text.npos)
    return {f64_type, std::bit_cast<u64>(std::strtod(text.c_str(), nullptr))};
  return {u64_type, std::strtoull(text.c_str(), nullptr, 0)};
}

// Sums of products: all the constant arithmetic that inline PTX commonly uses.
Literal Lexer::literal() {
  Literal value = factor();
  for (u64 sum = 0;; value.bits = factor().bits) {
    while (accept("*")) value.bits *= factor().bits;
    sum += value.bits;
    if (!accept("+") && token_ != "-") return {value.type, sum};
  }
}

Declaration Lexer::declaration() {
  Declaration result;
  u64 count = 1;
  bool pointer = false;  // an .align after .ptr describes the pointee
  while (token_.starts_with('.')) {
    std::string_view word = next().substr(1);
    if (word == "align") {
      u64 align = number();
      if (!pointer) result.align = align;
    } else if (word == "attribute") {
      while (!accept(")")) result.managed |= next() == ".managed";
    } else if (word == "v2" || word == "v4") {
      count = word[1] - '0';
    } else if (Type type = Type::named(word); type.kind) {
      result.type = type;
    } else if (word == "ptr") {
      pointer = true;
    } else if (!pointer) {
      fail("unknown attribute ." + std::string(word));
    }
  }
  result.name = next();
  result.size = count * result.type.bytes;
  if (!result.size) fail("the declaration has no type");
  if (!result.align) result.align = result.size;
  if (!std::has_single_bit(result.align) || result.align > 1 << 20) fail("impossible alignment");
  while (accept("[")) {
    const u64 length = token_ == "]" ? 0 : number();
    if (length != 0 && result.size > (u64{1} << 48) / length) fail("the array is too large");
    result.size *= length;
    expect("]");
  }
  return result;
}

void Lexer::fail(const std::string& problem) const {
  throw Error("cannot parse PTX line " + std::to_string(line_) + " at '" + std::string(token_) +
              "': " + problem);
}

}  // namespace ptx
