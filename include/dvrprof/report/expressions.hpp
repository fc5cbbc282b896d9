// The `code` of a site or a branch lists the expressions of its hooks, with "; " between them.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace dvrprof::detail {

inline std::vector<std::string> split_expressions(const std::string& code) {
  std::vector<std::string> expressions;
  for (std::size_t begin = 0, end = 0; begin < code.size(); begin = end + 2) {
    end = std::min(code.find("; ", begin), code.size());
    expressions.push_back(code.substr(begin, end - begin));
  }
  return expressions;
}

/// Appends those of the expressions in `more` that `code` lacks.
inline void add_expressions(std::string& code, const std::string& more) {
  for (const std::string& one : split_expressions(more)) {
    if (("; " + code + "; ").find("; " + one + "; ") == std::string::npos)
      code += (code.empty() ? "" : "; ") + one;
  }
}

}  // namespace dvrprof::detail
