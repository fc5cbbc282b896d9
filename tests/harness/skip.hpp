// A test skips only when it has found that something it needs is absent.
#pragma once

#include <cstdio>
#include <string>

namespace testing {

/// CTest's SKIP_RETURN_CODE. A program returns it only if none of its tests has failed.
constexpr int skip_status = 77;

inline unsigned skips = 0;

/// The test must then leave out what needs the absent thing.
inline void skip(const std::string& reason) {
  std::printf("SKIPPED: %s\n", reason.c_str());
  ++skips;
}

}  // namespace testing
