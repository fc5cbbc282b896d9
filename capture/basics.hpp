// Declarations for the whole library that `dvrprof run` preloads into a program. The library
// intercepts the program's calls of the CUDA runtime: see runtime/interpose.cpp.
#pragma once

#include <set>
#include <string>

#include "capture/settings.hpp"
#include "dvrprof/trace/trace.hpp"

namespace run {

using namespace dvrprof::detail;

/// The warnings and assumptions that the capture gathers for the report.
struct Remarks {
  std::set<std::string> warnings, assumptions;
  bool is_incomplete = false;

  void note_missing_work(const std::string& warning) {
    warnings.insert(warning);
    is_incomplete = true;
  }
};

}  // namespace run
