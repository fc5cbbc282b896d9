// Whole graphs: making, copying, updating and launching them. As on a GPU, a kernel's node has the
// same %gridid in every launch (seen on hardware in pull request 451 of deepseek-ai/DeepGEMM).
#include "emulator/runtime/graph.hpp"

#include <algorithm>

#include "emulator/graph_order.hpp"
#include "emulator/runtime/api.hpp"

CUgraph_st::CUgraph_st(const CUgraph_st& other) : user_objects(other.user_objects) {
  std::map<const CUgraphNode_st*, CUgraphNode_st*> copies;
  for (const CUgraphNode_st& node : other.nodes)
    (copies[&node] = &nodes.emplace_back(node))->original = &node;
  for (CUgraphNode_st& node : nodes) {
    for (CUgraphNode_st*& before : node.after) before = copies.at(before);
    if (auto* child = std::get_if<std::shared_ptr<CUgraph_st>>(&node.parameters))
      *child = emulator::child_graph(**child);
  }
}

std::vector<CUgraphNode_st*> CUgraph_st::handles() {
  std::vector<CUgraphNode_st*> all;
  for (CUgraphNode_st& node : nodes) all.push_back(&node);
  return all;
}

CUgraph_st::Edges CUgraph_st::edges() {
  Edges all;
  for (CUgraphNode_st& node : nodes)
    for (CUgraphNode_st* before : node.after) all.emplace_back(before, &node);
  return all;
}

CUgraphNode_st* CUgraph_st::copy_of(const CUgraphNode_st* original) {
  for (CUgraphNode_st& node : nodes) {
    if (node.original == original) return &node;
  }
  return nullptr;
}

namespace emulator {
namespace {

std::set<const void*>& graphs() { return never_destroyed<std::set<const void*>>(); }

template <class Handle>
cudaError_t destroy_graph(Handle* handle) {
  Lock lock;
  FAIL_UNLESS(graphs().erase(handle), cudaErrorInvalidValue);
  delete handle;
  return cudaSuccess;
}

// Calls visit(node) in an order in which they can run, with those of child graphs in their place.
// Returns false if the graph has a cycle.
template <class Visit>
bool for_each_node(CUgraph_st& graph, const Visit& visit) {  // NOLINT(misc-no-recursion)
  const std::vector<CUgraphNode_st*> order = in_running_order(graph.handles(), graph.edges());
  bool is_whole = order.size() == graph.nodes.size();
  for (CUgraphNode_st* node : order) {
    if (auto* child = std::get_if<std::shared_ptr<CUgraph_st>>(&node->parameters))
      is_whole &= for_each_node(**child, visit);
    else
      visit(*node);
  }
  return is_whole;
}

bool number_kernels(CUgraph_st& graph) {
  return for_each_node(graph, [](CUgraphNode_st& node) {
    if (node.type == cudaGraphNodeTypeKernel) node.launch().grid_id = next_grid_id();
  });
}

}  // namespace

bool is_graph(const void* handle) {
  Lock lock;
  return graphs().count(handle);
}

cudaGraph_t add_graph(CUgraph_st* graph) {
  graphs().insert(graph);
  return graph;
}

std::shared_ptr<CUgraph_st> child_graph(const CUgraph_st& graph) {
  return {add_graph(new CUgraph_st(graph)), [](CUgraph_st* child) {
            graphs().erase(child);
            delete child;
          }};
}

cudaError_t launch_graph(cudaGraphExec_t graph, Stream& stream) {
  FAIL_UNLESS(graphs().count(graph), cudaErrorInvalidValue);
  CHECKED(check_wait(stream));
  // Launches of one executable graph never overlap, even in different streams.
  if (graph->last_run) submit(stream, {.after = {graph->last_run}});
  for_each_node(*graph, [&](CUgraphNode_st& node) {
    if (node.type == cudaGraphNodeTypeEventRecord) {
      record_event(stream, *std::get<cudaEvent_t>(node.parameters));
    } else if (node.type == cudaGraphNodeTypeWaitEvent) {
      wait_for_event(stream, *std::get<cudaEvent_t>(node.parameters));
    } else if (node.is_enabled) {
      if (node.type == cudaGraphNodeTypeKernel) node.launch().number = next_launch_number();
      graph->last_run = submit(stream, node.work);
    }
  });
  return cudaSuccess;
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) {
  Lock lock;
  FAIL_UNLESS(graph, cudaErrorInvalidValue);
  return answer(graph, add_graph(new CUgraph_st));
}

struct CUuserObject_st {
  void* pointer;
  cudaHostFn_t destroy;
};

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer, cudaHostFn_t destroy,
                                 unsigned references, unsigned) {
  FAIL_UNLESS(object && destroy && references != 0, cudaErrorInvalidValue);
  if (references != 1) unsupported("a user object with several references");
  return answer(object, new CUuserObject_st{pointer, destroy});
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
  Lock lock;
  FAIL_UNLESS(graph && object && count != 0, cudaErrorInvalidValue);
  if (count != 1 || flags != cudaGraphUserObjectMove)
    unsupported("a user object that is not moved into its graph");
  graph->user_objects.emplace_back(object->pointer, object->destroy);
  delete object;
  return cudaSuccess;
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  Lock lock;
  FAIL_UNLESS(clone && graphs().count(graph), cudaErrorInvalidValue);
  return answer(clone, add_graph(new CUgraph_st(*graph)));
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* found, cudaGraphNode_t node,
                                     cudaGraph_t clone) {
  FAIL_UNLESS(node && is_graph(clone) && clone->copy_of(node), cudaErrorInvalidValue);
  return answer(found, clone->copy_of(node));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph, unsigned long long) {
  Lock lock;
  FAIL_UNLESS(runnable && graphs().count(graph), cudaErrorInvalidValue);
  auto made = std::make_unique<CUgraphExec_st>(*graph);
  FAIL_UNLESS(number_kernels(*made), cudaErrorInvalidValue);
  add_graph(*runnable = made.release());
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(runnable, graph, flags);
}

// Nodes are paired in the order in which they were made.
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t runnable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* result) {
  Lock lock;
  FAIL_UNLESS(result && graphs().count(runnable) && graphs().count(graph), cudaErrorInvalidValue);
  const auto is_alike = [](const CUgraphNode_st& a, const CUgraphNode_st& b) {
    return a.type == b.type && a.after.size() == b.after.size();
  };
  const bool fits = std::ranges::equal(runnable->nodes, graph->nodes, is_alike);
  *result = {fits ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged};
  FAIL_UNLESS(fits, cudaErrorGraphExecUpdateFailure);
  CUgraph_st changed(*graph);
  auto old = runnable->nodes.begin();
  for (CUgraphNode_st& node : changed.nodes)
    node.original = old->original, node.is_enabled = old++->is_enabled;
  runnable->nodes.swap(changed.nodes);
  runnable->user_objects = graph->user_objects;
  number_kernels(*runnable);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy_graph(graph); }

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) { return destroy_graph(runnable); }
