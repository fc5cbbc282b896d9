// Stands in for the CUDA header of this name. Only dvrprof::cpu has this folder on its path.
#pragma once

#error \
    "The CPU back end has no half types. Build with nvcc, and use `dvrprof run`: it needs no GPU."
