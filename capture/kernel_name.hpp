#pragma once

#include <string>

namespace run {

/// Drops the parameter list from a demangled name: ns::march<float>(Job) gives ns::march<float>.
inline std::string short_name(const std::string& name) {
  int depth = 0;
  for (std::size_t i = name.size(); i-- > 1 && name.back() == ')';) {
    depth += name[i] == ')' ? 1 : name[i] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

}  // namespace run
