#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace tools {

/// Throws if writing `output` would destroy `other`.
inline void check_output(const std::string& output, const std::string& other) {
  std::error_code unlike;
  if (output == other || std::filesystem::equivalent(other, output, unlike)) {
    throw std::runtime_error("the output would replace " + other + "; choose another name for it");
  }
}

}  // namespace tools
