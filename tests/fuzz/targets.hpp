// Each reader of this project as a function of bytes, for libFuzzer and for the property tests.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace testing {

struct FuzzTarget {
  const char* name;
  std::vector<std::string> seeds;  ///< Files that it accepts.
  /// Reads the bytes and uses the result. Returns false if they were refused as they should be,
  /// and throws for any other error or for a result that is not sound.
  bool (*accepts)(const std::string& bytes);
};

std::vector<FuzzTarget> fuzz_targets();

// Two of them: the readers of PTX, and of fat binaries with their cubins.
FuzzTarget ptx_target();
FuzzTarget fatbin_target();

/// Throws what no target takes for a refusal.
inline void insist(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("violated: ") + property);
}

}  // namespace testing
