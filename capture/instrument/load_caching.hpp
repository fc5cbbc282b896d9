// Which loads of global memory bypass L1. The rules are those that Nsight Compute shows on an H100,
// for each form of load and each option of ptxas. tests/run/rules_test.py has the cases.
#pragma once

#include <string>

#include "ptx/parser.hpp"

namespace instrument {

class LoadCaching {
 public:
  LoadCaching() = default;
  /// Reads -dlcm and -flcm, in any spelling, from the options with which ptxas assembles the unit.
  explicit LoadCaching(std::string ptxas_options);

  /// For an ld, an ldu or a cp.async.
  bool bypasses_l1(const ptx::Statement& load) const;

 private:
  std::string default_, forced_;  ///< Cache operators, such as "cg"; or empty.
};

}  // namespace instrument
