// The driver's calls that capture, build, edit and launch graphs.
#include "emulator/driver/api.hpp"

namespace driver {
namespace {

/// The driver's parameters of a node, as a pointer to the runtime's.
template <class Parameters>
struct ForRuntime {
  Parameters parameters;

  operator const Parameters*() const { return &parameters; }  // NOLINT(*-explicit-*)
};

ForRuntime<cudaKernelNodeParams> for_runtime(const CUDA_KERNEL_NODE_PARAMS* node) {
  return {{node->func != nullptr ? static_cast<void*>(node->func) : node->kern,
           {node->gridDimX, node->gridDimY, node->gridDimZ},
           {node->blockDimX, node->blockDimY, node->blockDimZ},
           node->sharedMemBytes,
           node->kernelParams,
           nullptr}};
}

ForRuntime<cudaMemsetParams> for_runtime(const CUDA_MEMSET_NODE_PARAMS* node) {
  return {{pointer_of(node->dst), node->pitch, node->value, node->elementSize, node->width,
           node->height}};
}

}  // namespace
}  // namespace driver

using namespace driver;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
DRIVER_FORWARD(cuStreamBeginCapture, (CUstream stream, CUstreamCaptureMode mode),
               cudaStreamBeginCapture(stream, static_cast<cudaStreamCaptureMode>(mode)))
DRIVER_FORWARD(cuStreamEndCapture, (CUstream stream, CUgraph* graph),
               cudaStreamEndCapture(stream, graph))
DRIVER_FORWARD(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus* status),
               cudaStreamIsCapturing(stream, reinterpret_cast<cudaStreamCaptureStatus*>(status)))

DRIVER_FORWARD(cuGraphCreate, (CUgraph * graph, unsigned flags), cudaGraphCreate(graph, flags))
DRIVER_FORWARD(cuGraphInstantiateWithFlags,
               (CUgraphExec * runnable, CUgraph graph, unsigned long long flags),
               cudaGraphInstantiateWithFlags(runnable, graph, flags))
DRIVER_FORWARD(cuGraphExecUpdate,
               (CUgraphExec runnable, CUgraph graph, CUgraphExecUpdateResultInfo* result),
               cudaGraphExecUpdate(runnable, graph,
                                   reinterpret_cast<cudaGraphExecUpdateResultInfo*>(result)))
DRIVER_FORWARD(cuGraphLaunch, (CUgraphExec runnable, CUstream stream),
               cudaGraphLaunch(runnable, stream))
DRIVER_FORWARD(cuGraphDestroy, (CUgraph graph), cudaGraphDestroy(graph))
DRIVER_FORWARD(cuGraphExecDestroy, (CUgraphExec runnable), cudaGraphExecDestroy(runnable))

DRIVER_FORWARD(cuGraphGetNodes, (CUgraph graph, CUgraphNode* nodes, size_t* count),
               cudaGraphGetNodes(graph, nodes, count))
DRIVER_FORWARD(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType* type),
               cudaGraphNodeGetType(node, reinterpret_cast<cudaGraphNodeType*>(type)))
DRIVER_FORWARD(cuGraphNodeSetEnabled, (CUgraphExec runnable, CUgraphNode node, unsigned is_enabled),
               cudaGraphNodeSetEnabled(runnable, node, is_enabled))
DRIVER_FORWARD(cuGraphAddChildGraphNode,
               (CUgraphNode * node, CUgraph graph, const CUgraphNode* after, size_t count,
                CUgraph child),
               cudaGraphAddChildGraphNode(node, graph, after, count, child))

DRIVER_FORWARD(cuGraphAddKernelNode,
               (CUgraphNode * node, CUgraph graph, const CUgraphNode* after, size_t count,
                const CUDA_KERNEL_NODE_PARAMS* given),
               cudaGraphAddKernelNode(node, graph, after, count, for_runtime(given)))
DRIVER_FORWARD(cuGraphKernelNodeSetParams, (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* given),
               cudaGraphKernelNodeSetParams(node, for_runtime(given)))
DRIVER_FORWARD(cuGraphExecKernelNodeSetParams,
               (CUgraphExec graph, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* given),
               cudaGraphExecKernelNodeSetParams(graph, node, for_runtime(given)))
DRIVER_CALL(cuGraphKernelNodeGetParams, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters)) {
  cudaKernelNodeParams own{};
  if (const cudaError_t error = cudaGraphKernelNodeGetParams(node, &own)) return result_of(error);
  return answer(parameters, CUDA_KERNEL_NODE_PARAMS{static_cast<CUfunction>(own.func),
                                                    own.gridDim.x, own.gridDim.y, own.gridDim.z,
                                                    own.blockDim.x, own.blockDim.y, own.blockDim.z,
                                                    own.sharedMemBytes, own.kernelParams});
}

DRIVER_FORWARD(cuGraphAddMemsetNode,
               (CUgraphNode * node, CUgraph graph, const CUgraphNode* after, size_t count,
                const CUDA_MEMSET_NODE_PARAMS* given, CUcontext),
               cudaGraphAddMemsetNode(node, graph, after, count, for_runtime(given)))
DRIVER_FORWARD(cuGraphMemsetNodeSetParams, (CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* given),
               cudaGraphMemsetNodeSetParams(node, for_runtime(given)))
DRIVER_FORWARD(cuGraphExecMemsetNodeSetParams,
               (CUgraphExec graph, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* given,
                CUcontext),
               cudaGraphExecMemsetNodeSetParams(graph, node, for_runtime(given)))
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
