// Stands in for the CUDA header of this name. Only dvrprof::cpu has this folder on its path.
#pragma once

#include "dvrprof/cpu/cuda.hpp"
