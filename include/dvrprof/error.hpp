#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include <stdexcept>

#include "dvrprof/detail/config.hpp"

namespace dvrprof {

/// What every dvrprof call throws. The message says what failed and what to do about it.
class DVRPROF_DETAIL_SHARED Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

constexpr const char* register_advice =
    "Hooks add registers, also outside a frame: give the kernel __launch_bounds__ with its block "
    "size, or launch smaller blocks";

}  // namespace detail
}  // namespace dvrprof

#include "dvrprof/detail/restore_macros.inc"
