#pragma once

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// The site of an access that no macro wraps. `file` is a literal.
struct SourceLine {
  const char* file;
  u32 line;
};

}  // namespace dvrprof::detail
