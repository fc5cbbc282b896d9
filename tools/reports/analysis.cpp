// The command's only copy of analyse() and of Report's functions. All other files are compiled with
// DVRPROF_EXTERN, so that none of them adds a copy with less optimisation.
#define DVRPROF_IMPLEMENTATION
#include <dvrprof/session/analyse.hpp>
