// dvrprof::Error, the exception that every call throws.
#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include "dvrprof/detail/error.hpp"
#include "dvrprof/detail/restore_macros.inc"
