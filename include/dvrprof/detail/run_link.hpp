// Passes tags, frame sizes and pass names from a program with hooks to `dvrprof run`.
#pragma once

#include <dlfcn.h>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// The functions that `dvrprof run` exports. A change of this layout needs a new symbol name.
struct RunLink {
  void (*tag)(const char* name, u64 begin, u64 bytes);
  void (*tag_texture)(const char* name, u64 handle);
  void (*set_frame_size)(u32 width, u32 height);
  void (*name_next_launch)(const char* pass);  ///< Names the calling thread's next launch.
};

/// The functions that `dvrprof run` exports to the program. Null unless it runs under that command.
inline const RunLink* run_link() {
  static const auto* const link =
      static_cast<const RunLink*>(::dlsym(RTLD_DEFAULT, "dvrprof_run_link_1"));
  return link;
}

}  // namespace dvrprof::detail
