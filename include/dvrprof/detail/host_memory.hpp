#pragma once

#include <unistd.h>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// The bytes that maps may take. Linux would hand out more, and kill the process for using them.
inline u64 memory_for_maps() {
  return static_cast<u64>(::sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(::sysconf(_SC_PAGESIZE)) /
         4 * 3;
}

}  // namespace dvrprof::detail
