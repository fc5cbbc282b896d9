// The library that `dvrprof run` loads into a program. It stands between the program and the CUDA
// runtime: see interpose.cpp.
#pragma once

#include <set>
#include <string>

#include "capture/settings.hpp"
#include "dvrprof/trace/trace.hpp"

namespace run {

using namespace dvrprof::detail;

/// What the report is to say besides its counts.
struct Remarks {
  std::set<std::string> warnings, assumptions;
  bool is_incomplete = false;

  void note_missing_work(const std::string& warning) {
    warnings.insert(warning);
    is_incomplete = true;
  }
};

}  // namespace run
