// Decides where the functions that are slow to compile are defined: inline in every file or, with
// DVRPROF_EXTERN, only in the file that defines DVRPROF_IMPLEMENTATION.
#pragma once

#include "dvrprof/detail/config.hpp"

#if defined(DVRPROF_EXTERN) && !defined(DVRPROF_DISABLE) && !defined(DVRPROF_IMPLEMENTATION)
#define DVRPROF_DETAIL_HOLDS_PROFILER 0
#else
#define DVRPROF_DETAIL_HOLDS_PROFILER 1
#endif

#if DVRPROF_DETAIL_DEVICE_PASS && !defined(DVRPROF_DISABLE)
#define DVRPROF_DETAIL_CALL
#define DVRPROF_DETAIL_DEFINES 0
#elif defined(DVRPROF_EXTERN) && !defined(DVRPROF_DISABLE)
#define DVRPROF_DETAIL_CALL DVRPROF_DETAIL_SHARED
#define DVRPROF_DETAIL_DEFINES DVRPROF_DETAIL_HOLDS_PROFILER
#else
#define DVRPROF_DETAIL_CALL inline
#define DVRPROF_DETAIL_DEFINES 1
#endif
