#include "benchmarks/validation/expression.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <stdexcept>
#include <string_view>

namespace validation {
namespace {

using Int = std::int64_t;

Int divisor(Int value) {
  return value != 0 ? value : throw std::runtime_error("a program divides by zero");
}

struct Divide {
  Int operator()(Int a, Int b) const { return a / divisor(b); }
};
struct Remainder {
  Int operator()(Int a, Int b) const { return a % divisor(b); }
};
struct ShiftLeft {
  Int operator()(Int a, Int b) const { return a << b; }
};
struct ShiftRight {
  Int operator()(Int a, Int b) const { return a >> b; }
};

template <class Operation>
void lanewise(const Lanes& a, const Lanes& b, Lanes& out) {
  out.uniform = a.uniform && b.uniform;
  const Int a0 = a.values[0];
  const Int b0 = b.values[0];
  if (out.uniform) {
    out.values[0] = Operation()(a0, b0);
  } else if (a.uniform) {
    for (unsigned i = 0; i < 32; ++i) out.values[i] = Operation()(a0, b.values[i]);
  } else if (b.uniform) {
    for (unsigned i = 0; i < 32; ++i) out.values[i] = Operation()(a.values[i], b0);
  } else {
    for (unsigned i = 0; i < 32; ++i) out.values[i] = Operation()(a.values[i], b.values[i]);
  }
}

}  // namespace

/// Precedence climbing. Each parse leaves its result as the last node.
class Expression::Parser {
 public:
  Parser(const std::string& text, const std::vector<std::string>& names, std::vector<Node>& nodes)
      : text_(text), rest_(text), names_(names), nodes_(nodes) {
    parse(0);
    if (!starts_with("") || !rest_.empty()) fail();
  }

 private:
  struct Infix {
    std::string_view symbol;
    int precedence;
    Operator apply;
  };

  [[noreturn]] void fail() const {
    throw std::runtime_error("cannot read the expression \"" + text_ + "\" at \"" +
                             std::string(rest_) + '"');
  }

  bool starts_with(std::string_view symbol) {
    while (!rest_.empty() && rest_[0] == ' ') rest_.remove_prefix(1);
    return rest_.substr(0, symbol.size()) == symbol;
  }

  bool take(std::string_view symbol) {
    if (!starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  int last() const { return static_cast<int>(nodes_.size()) - 1; }

  void parse(int least_precedence) {
    // Longer symbols first.
    static const std::vector<Infix> infixes = {{"||", 0, lanewise<std::logical_or<>>},
                                               {"&&", 1, lanewise<std::logical_and<>>},
                                               {"==", 5, lanewise<std::equal_to<>>},
                                               {"!=", 5, lanewise<std::not_equal_to<>>},
                                               {"<=", 6, lanewise<std::less_equal<>>},
                                               {">=", 6, lanewise<std::greater_equal<>>},
                                               {"<<", 7, lanewise<ShiftLeft>},
                                               {">>", 7, lanewise<ShiftRight>},
                                               {"|", 2, lanewise<std::bit_or<>>},
                                               {"^", 3, lanewise<std::bit_xor<>>},
                                               {"&", 4, lanewise<std::bit_and<>>},
                                               {"<", 6, lanewise<std::less<>>},
                                               {">", 6, lanewise<std::greater<>>},
                                               {"+", 8, lanewise<std::plus<>>},
                                               {"-", 8, lanewise<std::minus<>>},
                                               {"*", 9, lanewise<std::multiplies<>>},
                                               {"/", 9, lanewise<Divide>},
                                               {"%", 9, lanewise<Remainder>}};
    parse_operand();
    for (;;) {
      const auto infix = std::find_if(infixes.begin(), infixes.end(),
                                      [&](const Infix& i) { return starts_with(i.symbol); });
      if (infix == infixes.end() || infix->precedence < least_precedence) return;
      take(infix->symbol);
      const int left = last();
      parse(infix->precedence + 1);
      nodes_.push_back({infix->apply, left, last(), -1, {}});
    }
  }

  void parse_operand() {
    if (take("(")) {
      parse(0);
      if (!take(")")) fail();
    } else if (const bool negative = take("-"); negative || take("!")) {
      nodes_.emplace_back();
      const int zero = last();
      parse_operand();
      nodes_.push_back(
          {negative ? lanewise<std::minus<>> : lanewise<std::equal_to<>>, zero, last(), -1, {}});
    } else {
      const std::string word(rest_.begin(),
                             std::find_if(rest_.begin(), rest_.end(), [](unsigned char c) {
                               return std::isalnum(c) == 0 && c != '_';
                             }));
      const auto name = std::find(names_.begin(), names_.end(), word);
      Node& node = nodes_.emplace_back();
      if (name != names_.end()) {
        node.variable = static_cast<int>(name - names_.begin());
      } else if (!word.empty() && word.size() < 19 &&
                 word.find_first_not_of("0123456789") == std::string::npos) {
        node.value.set(std::stoll(word));
      } else {
        fail();
      }
      take(word);
    }
  }

  const std::string& text_;
  std::string_view rest_;
  const std::vector<std::string>& names_;
  std::vector<Node>& nodes_;
};

Expression::Expression(const std::string& text, const std::vector<std::string>& names) {
  const Parser parser(text, names, nodes_);
}

const Lanes& Expression::evaluate(const std::vector<Lanes>& variables) {
  const auto value_of = [&](const Node& node) -> const Lanes& {
    return node.variable < 0 ? node.value : variables[node.variable];
  };
  for (Node& node : nodes_) {
    if (node.apply != nullptr)
      node.apply(value_of(nodes_[node.left]), value_of(nodes_[node.right]), node.value);
  }
  return value_of(nodes_.back());
}

}  // namespace validation
