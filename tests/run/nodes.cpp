// Stands in for the runtime's graph nodes, which the emulator lacks. There is one node, and it
// holds the function that cudaLaunchKernel was last given.
#include <dlfcn.h>

#include <cstdio>

namespace {

struct Size {
  unsigned x, y, z;
};
void* launched = nullptr;

int report_update(void* const* parameters) {
  std::puts(*parameters == launched ? "same function" : "other function");
  return 0;
}

}  // namespace

// A cudaKernelNodeParams begins with its function.
extern "C" {
int cudaLaunchKernel(void* function, Size grid, Size block, void** arguments, size_t shared,
                     void* stream) {
  if (block.x == 32) launched = function;
  return reinterpret_cast<decltype(&cudaLaunchKernel)>(dlsym(RTLD_NEXT, "cudaLaunchKernel"))(
      function, grid, block, arguments, shared, stream);
}
int cudaGraphKernelNodeGetParams(void*, void** parameters) { return *parameters = launched, 0; }
int cudaGraphKernelNodeSetParams(void*, void** parameters) { return report_update(parameters); }
int cudaGraphExecKernelNodeSetParams(void*, void*, void** parameters) {
  return report_update(parameters);
}
}
