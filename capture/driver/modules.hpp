// The modules and libraries that the program has loaded through the driver, and their kernels.
#pragma once

#include <cuda.h>

#include <functional>

#include "capture/driver/entries.hpp"
#include "capture/process/profile.hpp"

/// A function of the real driver, by the name that cuda.h gives it.
#define REAL(name) REAL_SYMBOL(name)
#define REAL_SYMBOL(symbol) \
  reinterpret_cast<decltype(&::symbol)>(run::driver::driver_function(#symbol))

namespace run::driver {

/// Calls load(image), or with the image that replaces it, and notes the handle that it leaves.
int load_image(Profile& profile, void** handle, const void* image, bool is_library,
               const std::function<int(const void*)>& load);
void unload_image(Profile& profile, void* handle);

/// `module` is what cuLibraryGetModule gave for the library.
void add_module_of_library(void* module, void* library);
/// `handle` is a CUkernel if `is_kernel`, and else a CUfunction.
void add_kernel(Profile& profile, const void* handle, bool is_kernel, void* module,
                const char* name);

/// What a launch with these arguments passed. start(function) makes it.
LaunchCall describe_launch(CUfunction function, const CUlaunchConfig& config, void** arguments,
                           void** extra, const std::function<int(CUfunction)>& start);

/// Whether destroying that context ends the frame.
bool is_kept_context(CUcontext context);

}  // namespace run::driver
