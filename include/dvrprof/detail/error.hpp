#pragma once

#include <stdexcept>

#include "dvrprof/detail/config.hpp"

namespace dvrprof {

/// What every dvrprof call throws. The message says what failed and what to do about it.
class DVRPROF_DETAIL_SHARED Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace dvrprof
