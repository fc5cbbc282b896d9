// The calls that build, read and edit a graph node by node. A node is made by capturing the call
// that does the same in a stream, so it is checked as that call is.
#include <algorithm>

#include "emulator/runtime/api.hpp"

namespace emulator {
namespace {

// Gives the node the work that enqueue(stream) puts into a stream, which must be of its type.
template <class Enqueue>
cudaError_t capture_into(CUgraphNode_st* node, const Enqueue& enqueue) {
  FAIL_UNLESS(node, cudaErrorInvalidValue);
  cudaStream_t stream = nullptr;
  cudaGraph_t captured = nullptr;
  CHECKED(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  const cudaError_t status = enqueue(stream);
  cudaStreamEndCapture(stream, &captured);
  cudaStreamDestroy(stream);
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(captured, cudaGraphDestroy);
  CHECKED(status);
  FAIL_UNLESS(captured->nodes.size() == 1 && captured->nodes.front().type == node->type,
              cudaErrorInvalidValue);
  CUgraphNode_st& made = captured->nodes.front();
  if (node->work.launch) made.launch().grid_id = node->launch().grid_id;
  node->work = std::move(made.work);
  node->parameters = std::move(made.parameters);
  return cudaSuccess;
}

// Adds a node that waits for those in `after`, if fill(node) succeeds.
template <class Fill>
cudaError_t add_node(cudaGraphNode_t* handle, cudaGraph_t graph, const cudaGraphNode_t* after,
                     size_t count, cudaGraphNodeType type, const Fill& fill) {
  FAIL_UNLESS(handle && is_graph(graph) && (after || count == 0), cudaErrorInvalidValue);
  CUgraphNode_st node{.type = type, .after = {after, after + count}};
  for (const CUgraphNode_st* before : node.after)
    FAIL_UNLESS(std::ranges::count(graph->handles(), before), cudaErrorInvalidValue);
  CHECKED(fill(&node));
  return answer(handle, &graph->nodes.emplace_back(std::move(node)));
}

// The executable graph's copy of a node, or null.
CUgraphNode_st* running(cudaGraphExec_t runnable, cudaGraphNode_t node) {
  return is_graph(runnable) ? runnable->copy_of(node) : nullptr;
}

template <class Parameters>
cudaError_t read_node(cudaGraphNode_t node, Parameters* parameters) {
  FAIL_UNLESS(node && std::holds_alternative<Parameters>(node->parameters), cudaErrorInvalidValue);
  return answer(parameters, std::get<Parameters>(node->parameters));
}

cudaError_t set_event(cudaGraphNode_t node, cudaGraphNodeType type, cudaEvent_t event) {
  Lock lock;
  FAIL_UNLESS(node && node->type == type && is_event(event), cudaErrorInvalidValue);
  return answer(&node->parameters, event);
}

}  // namespace
}  // namespace emulator

using namespace emulator;

extern "C" {

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* given) {
  FAIL_UNLESS(given, cudaErrorInvalidValue);
  return capture_into(node, [&](cudaStream_t stream) {
    return cudaLaunchKernel(given->func, given->gridDim, given->blockDim, given->kernelParams,
                            given->sharedMemBytes, stream);
  });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* given) {
  FAIL_UNLESS(given, cudaErrorInvalidValue);
  return capture_into(node, [&](cudaStream_t stream) { return cudaMemcpy3DAsync(given, stream); });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from,
                                           size_t bytes, cudaMemcpyKind kind) {
  return capture_into(
      node, [&](cudaStream_t stream) { return cudaMemcpyAsync(to, from, bytes, kind, stream); });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* given) {
  FAIL_UNLESS(given && std::has_single_bit(given->elementSize) && given->elementSize <= 4,
              cudaErrorInvalidValue);
  return capture_into(node, [&](cudaStream_t stream) {
    Lock lock;
    return fill({to_address(given->dst), given->pitch}, int(given->value),
                {given->width * given->elementSize, given->height}, find_stream(stream), true,
                given->elementSize);
  });
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* given) {
  FAIL_UNLESS(given, cudaErrorInvalidValue);
  return capture_into(node, [&](cudaStream_t stream) {
    return cudaLaunchHostFunc(stream, given->fn, given->userData);
  });
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t given) {
  return set_event(node, cudaGraphNodeTypeEventRecord, given);
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t given) {
  return set_event(node, cudaGraphNodeTypeWaitEvent, given);
}

// From cudaGraph<kind>Node<setter>, defines the calls that add such a node and that change it in an
// executable graph.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define NODE_CALLS(kind, type, setter, Given)                                                     \
  cudaError_t cudaGraphAdd##kind##Node(cudaGraphNode_t* node, cudaGraph_t graph,                  \
                                       const cudaGraphNode_t* after, size_t count, Given given) { \
    return add_node(                                                                              \
        node, graph, after, count, cudaGraphNodeType##type,                                       \
        [&](cudaGraphNode_t made) { return cudaGraph##kind##Node##setter(made, given); });        \
  }                                                                                               \
  cudaError_t cudaGraphExec##kind##Node##setter(cudaGraphExec_t runnable, cudaGraphNode_t node,   \
                                                Given given) {                                    \
    return cudaGraph##kind##Node##setter(running(runnable, node), given);                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
NODE_CALLS(Kernel, Kernel, SetParams, const cudaKernelNodeParams*)
NODE_CALLS(Memcpy, Memcpy, SetParams, const cudaMemcpy3DParms*)
NODE_CALLS(Memset, Memset, SetParams, const cudaMemsetParams*)
NODE_CALLS(Host, Host, SetParams, const cudaHostNodeParams*)
NODE_CALLS(EventRecord, EventRecord, SetEvent, cudaEvent_t)
NODE_CALLS(EventWait, WaitEvent, SetEvent, cudaEvent_t)
#undef NODE_CALLS

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, size_t count, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
  return add_node(node, graph, after, count, cudaGraphNodeTypeMemcpy, [&](cudaGraphNode_t made) {
    return cudaGraphMemcpyNodeSetParams1D(made, to, from, bytes, kind);
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t runnable, cudaGraphNode_t node,
                                               void* to, const void* from, size_t bytes,
                                               cudaMemcpyKind kind) {
  return cudaGraphMemcpyNodeSetParams1D(running(runnable, node), to, from, bytes, kind);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* after, size_t count) {
  return add_node(node, graph, after, count, cudaGraphNodeTypeEmpty,
                  [](cudaGraphNode_t) { return cudaSuccess; });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* after, size_t count,
                                       cudaGraph_t child) {
  FAIL_UNLESS(is_graph(child), cudaErrorInvalidValue);
  return add_node(node, graph, after, count, cudaGraphNodeTypeGraph, [&](cudaGraphNode_t made) {
    Lock lock;
    return answer(&made->parameters, child_graph(*child));
  });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t runnable, cudaGraphNode_t node,
                                    unsigned is_enabled) {
  CUgraphNode_st* const own = running(runnable, node);
  FAIL_UNLESS(own && own->type <= cudaGraphNodeTypeMemset, cudaErrorInvalidValue);
  return answer(&own->is_enabled, is_enabled != 0);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  FAIL_UNLESS(is_graph(graph) && count, cudaErrorInvalidValue);
  auto node = graph->nodes.begin();
  for (size_t i = 0; nodes && i < *count; i++)
    nodes[i] = node == graph->nodes.end() ? nullptr : &*node++;
  return answer(count, nodes ? std::min(*count, graph->nodes.size()) : graph->nodes.size());
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  FAIL_UNLESS(node, cudaErrorInvalidValue);
  return answer(type, node->type);
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* parameters) {
  FAIL_UNLESS(node && node->type == cudaGraphNodeTypeKernel, cudaErrorInvalidValue);
  Launch& launch = node->launch();
  node->arguments.clear();
  for (Slot slot : launch.kernel->entry->parameters)
    node->arguments.push_back(&launch.parameters[slot.offset]);
  const auto size = [](const std::array<u32, 3>& along) {
    return dim3(along[0], along[1], along[2]);
  };
  return answer(parameters,
                cudaKernelNodeParams{const_cast<void*>(launch.host_function), size(launch.grid),
                                     size(launch.block), launch.dynamic_shared,
                                     node->arguments.data(), nullptr});
}

// The emulator ignores the other attributes of a launch, so a node has none of them.
cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID attribute,
                                            cudaKernelNodeAttrValue* value) {
  FAIL_UNLESS(node && node->type == cudaGraphNodeTypeKernel && value, cudaErrorInvalidValue);
  std::memset(value, 0, sizeof *value);
  if (attribute == cudaLaunchAttributeCooperative)
    value->cooperative = node->launch().grid_workspace != 0;
  return cudaSuccess;
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* parameters) {
  return read_node(node, parameters);
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* parameters) {
  return read_node(node, parameters);
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* parameters) {
  return read_node(node, parameters);
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return read_node(node, event);
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return read_node(node, event);
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* graph) {
  FAIL_UNLESS(node && node->type == cudaGraphNodeTypeGraph, cudaErrorInvalidValue);
  return answer(graph, std::get<std::shared_ptr<CUgraph_st>>(node->parameters).get());
}

}  // extern "C"
