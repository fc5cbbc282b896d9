// What the units of the test program export, also from a library with hidden visibility.
#pragma once

#include <cuda_runtime.h>

using Kernel = void (*)(int* values, cudaTextureObject_t texture);

#pragma GCC visibility push(default)
extern "C" {
Kernel first_unit();
Kernel second_unit();
void tag_from_library(const int* values);
}
#pragma GCC visibility pop
