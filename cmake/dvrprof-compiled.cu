// The only source of dvrprof::compiled. It holds what DVRPROF_EXTERN leaves out of other files.
#define DVRPROF_IMPLEMENTATION
#include <dvrprof/dvrprof.hpp>
