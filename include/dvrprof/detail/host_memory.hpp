#pragma once

#include <unistd.h>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// The most bytes that a report's maps may take: 3/4 of physical memory. Linux would grant more,
/// and then kill the process for using it.
inline u64 memory_for_maps() {
  return static_cast<u64>(::sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(::sysconf(_SC_PAGESIZE)) /
         4 * 3;
}

}  // namespace dvrprof::detail
