#pragma once

#include <cuda_runtime_api.h>

namespace run {

/// Sets `*differs`, on the device, if two ranges of device memory differ in any byte.
void find_difference(const void* a, const void* b, size_t bytes, unsigned* differs);

}  // namespace run
