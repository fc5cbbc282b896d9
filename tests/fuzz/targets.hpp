// Each reader of this project as a function of bytes, for libFuzzer and for the property tests.
#pragma once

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

}  // namespace testing
