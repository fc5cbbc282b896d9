// The driver's calls for OpenGL interop.
#include "emulator/driver/api.hpp"

// cuda_gl_interop.h would need OpenGL's headers.
extern "C" {
cudaError_t cudaGraphicsGLRegisterBuffer(cudaGraphicsResource_t*, unsigned, unsigned);
cudaError_t cudaGraphicsGLRegisterImage(cudaGraphicsResource_t*, unsigned, unsigned, unsigned);
}

// A CUgraphicsResource is the runtime's handle.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
namespace driver {
namespace {

cudaGraphicsResource_t as_resource(CUgraphicsResource resource) {
  return reinterpret_cast<cudaGraphicsResource_t>(resource);
}
cudaGraphicsResource_t* as_resources(CUgraphicsResource* resources) {
  return reinterpret_cast<cudaGraphicsResource_t*>(resources);
}

}  // namespace
}  // namespace driver

using namespace driver;

DRIVER_FORWARD(cuGraphicsGLRegisterBuffer,
               (CUgraphicsResource * resource, unsigned buffer, unsigned flags),
               cudaGraphicsGLRegisterBuffer(as_resources(resource), buffer, flags))
DRIVER_FORWARD(cuGraphicsGLRegisterImage,
               (CUgraphicsResource * resource, unsigned texture, unsigned target, unsigned flags),
               cudaGraphicsGLRegisterImage(as_resources(resource), texture, target, flags))
DRIVER_FORWARD(cuGraphicsUnregisterResource, (CUgraphicsResource resource),
               cudaGraphicsUnregisterResource(as_resource(resource)))
DRIVER_FORWARD(cuGraphicsMapResources,
               (unsigned count, CUgraphicsResource* resources, CUstream stream),
               cudaGraphicsMapResources(static_cast<int>(count), as_resources(resources), stream))
DRIVER_FORWARD(cuGraphicsUnmapResources,
               (unsigned count, CUgraphicsResource* resources, CUstream stream),
               cudaGraphicsUnmapResources(static_cast<int>(count), as_resources(resources), stream))
DRIVER_FORWARD(cuGraphicsResourceGetMappedPointer,
               (CUdeviceptr * address, size_t* bytes, CUgraphicsResource resource),
               cudaGraphicsResourceGetMappedPointer(reinterpret_cast<void**>(address), bytes,
                                                    as_resource(resource)))
DRIVER_FORWARD(cuGraphicsSubResourceGetMappedArray,
               (CUarray * array, CUgraphicsResource resource, unsigned layer, unsigned level),
               cudaGraphicsSubResourceGetMappedArray(reinterpret_cast<cudaArray_t*>(array),
                                                     as_resource(resource), layer, level))
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
