// The profiler, compiled once for all of this project's programs: see DVRPROF_EXTERN.
#define DVRPROF_IMPLEMENTATION
#include <dvrprof/dvrprof.hpp>
