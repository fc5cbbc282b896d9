// C's integer expressions, evaluated for the 32 lanes of a warp at once.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace validation {

struct Lanes {
  std::array<std::int64_t, 32> values{};
  bool uniform = true;  ///< If so, only values[0] counts.

  std::int64_t operator[](unsigned lane) const { return values[uniform ? 0 : lane]; }
  void set(std::int64_t value) {
    values[0] = value;
    uniform = true;
  }
};

class Expression {
 public:
  /// Variables are numbered by their place in `names`. Throws for bad syntax or an unknown name.
  Expression(const std::string& text, const std::vector<std::string>& names);

  /// The result is valid until the next call, or until the variables change.
  const Lanes& evaluate(const std::vector<Lanes>& variables);

 private:
  class Parser;
  using Operator = void (*)(const Lanes&, const Lanes&, Lanes&);

  /// An operation on two earlier nodes, a variable, or else a constant.
  struct Node {
    Operator apply = nullptr;
    int left = 0, right = 0, variable = -1;
    Lanes value;
  };

  std::vector<Node> nodes_;
};

}  // namespace validation
