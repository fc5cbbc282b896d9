#include "capture/process/graphs.hpp"

#include <algorithm>

#include "capture/process/adapter.hpp"
#include "dvrprof/detail/cuda_memory.hpp"
#include "emulator/graph_order.hpp"

namespace run {
namespace {

constexpr const char* reading_graph = "read the graph";

std::vector<cudaGraphNode_t> nodes_of(cudaGraph_t graph) {
  size_t count = 0;
  cudaGraphGetNodes(graph, nullptr, &count);
  std::vector<cudaGraphNode_t> nodes(count);
  if (count != 0) cudaGraphGetNodes(graph, nodes.data(), &count);
  return nodes;
}

std::vector<std::pair<cudaGraphNode_t, cudaGraphNode_t>> edges_of(cudaGraph_t graph) {
  size_t count = 0;
  const auto list = [&](cudaGraphNode_t* from, cudaGraphNode_t* to) {
#if CUDART_VERSION >= 13000
    std::vector<cudaGraphEdgeData> kinds(count);
    return cudaGraphGetEdges(graph, from, to, from == nullptr ? nullptr : kinds.data(), &count);
#else
    return cudaGraphGetEdges(graph, from, to, &count);
#endif
  };
  check_cuda(list(nullptr, nullptr), reading_graph);
  std::vector<cudaGraphNode_t> from(count), to(count);
  if (count != 0) check_cuda(list(from.data(), to.data()), reading_graph);
  std::vector<std::pair<cudaGraphNode_t, cudaGraphNode_t>> edges;
  for (size_t i = 0; i < count; ++i) edges.emplace_back(from[i], to[i]);
  return edges;
}

/// Runs a copy of the node as a graph of its own, so that it does exactly what the node does. A
/// copy in a stream, for one, would read pageable memory before the earlier nodes have run.
template <class Parameters, class Add>
cudaError_t run_alone(cudaGraphNode_t node, cudaError_t (*read)(cudaGraphNode_t, Parameters*),
                      const Add& add, cudaStream_t stream) {
  Parameters parameters{};
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cudaError_t status = read(node, &parameters);
  if (status == cudaSuccess) status = cudaGraphCreate(&graph, 0);
  if (status == cudaSuccess) status = add(&node, graph, nullptr, 0, &parameters);
  if (status == cudaSuccess) status = cudaGraphInstantiate(&runnable, graph, 0);
  if (status == cudaSuccess) status = cudaGraphLaunch(runnable, stream);
  if (runnable != nullptr) cudaGraphExecDestroy(runnable);
  if (graph != nullptr) cudaGraphDestroy(graph);
  return status;
}

}  // namespace

LaunchCall GraphStep::launch(cudaStream_t stream) const {
  // The other attributes of a node are hints.
  std::vector<cudaLaunchAttribute> attributes;
  for (const cudaLaunchAttributeID id :
       {cudaLaunchAttributeCooperative, cudaLaunchAttributeClusterDimension}) {
    cudaLaunchAttribute attribute{.id = id};
    if (cudaGraphKernelNodeGetAttribute(node, id, &attribute.val) != cudaSuccess) {
      cudaGetLastError();
    } else if (id == cudaLaunchAttributeCooperative ? attribute.val.cooperative != 0
                                                    : attribute.val.clusterDim.x != 0) {
      attributes.push_back(attribute);
    }
  }
  LaunchCall call = adapter::launch_of_node(node, stream, attributes);
  call.binds_blocks = !attributes.empty();
  return call;
}

std::optional<Transfer> GraphStep::transfer() const {
  if (cudaMemcpy3DParms copy{};
      type == cudaGraphNodeTypeMemcpy && cudaGraphMemcpyNodeGetParams(node, &copy) == cudaSuccess)
    return transfer_of(copy);
  if (cudaMemsetParams fill{};
      type == cudaGraphNodeTypeMemset && cudaGraphMemsetNodeGetParams(node, &fill) == cudaSuccess)
    return Transfer{.to = fill.dst,
                    .bytes = bytes_of_rows(fill.width * fill.elementSize, fill.pitch, fill.height)};
  return {};
}

cudaError_t GraphStep::run(cudaStream_t stream) const {
  cudaEvent_t event = nullptr;
  switch (type) {
    case cudaGraphNodeTypeMemcpy:
      return run_alone(node, cudaGraphMemcpyNodeGetParams, cudaGraphAddMemcpyNode, stream);
    case cudaGraphNodeTypeMemset:
      return run_alone(node, cudaGraphMemsetNodeGetParams, cudaGraphAddMemsetNode, stream);
    case cudaGraphNodeTypeHost:
      return run_alone(node, cudaGraphHostNodeGetParams, cudaGraphAddHostNode, stream);
    case cudaGraphNodeTypeEventRecord:
      cudaGraphEventRecordNodeGetEvent(node, &event);
      return cudaEventRecord(event, stream);
    default:
      cudaGraphEventWaitNodeGetEvent(node, &event);
      return cudaStreamWaitEvent(stream, event);
  }
}

std::vector<GraphStep> steps_of(cudaGraph_t graph) {  // NOLINT(misc-no-recursion)
  std::vector<GraphStep> steps;
  for (cudaGraphNode_t node : emulator::in_running_order(nodes_of(graph), edges_of(graph))) {
    cudaGraphNodeType type{};
    check_cuda(cudaGraphNodeGetType(node, &type), reading_graph);
    if (type > cudaGraphNodeTypeEventRecord)
      throw dvrprof::Error("it has a node for a condition, a semaphore or an allocation");
    if (type == cudaGraphNodeTypeGraph) {
      cudaGraph_t child = nullptr;
      check_cuda(cudaGraphChildGraphNodeGetGraph(node, &child), reading_graph);
      std::ranges::move(steps_of(child), std::back_inserter(steps));
    } else if (type != cudaGraphNodeTypeEmpty) {
      steps.push_back({node, type});
    }
  }
  return steps;
}

void Graphs::name_last_node(cudaStream_t stream, const std::string& pass) {
  if (pass.empty() && passes_.empty()) return;
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* last = nullptr;
  size_t count = 0;
#if CUDART_VERSION >= 13000
  const cudaGraphEdgeData* kinds = nullptr;
  cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &last, &kinds, &count);
#else
  cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &last, &count);
#endif
  // An empty name is stored too, since the node may have the handle of one that is gone.
  if (count == 1) passes_[*last] = pass;
}

void Graphs::instantiate(cudaGraphExec_t runnable, cudaGraph_t graph) {
  forget(runnable);
  runnables_[runnable].nodes = nodes_of(graph);
  update(runnable, graph);
}

// CUDA pairs the nodes of the two graphs in the order in which they were made.
void Graphs::update(cudaGraphExec_t runnable, cudaGraph_t graph) {
  const auto known = runnables_.find(runnable);
  if (known == runnables_.end()) return;
  Runnable& own = known->second;
  if (own.copy != nullptr) cudaGraphDestroy(own.copy);
  if (cudaGraphClone(&own.copy, graph) != cudaSuccess) {
    cudaGetLastError();
    own.copy = nullptr;
    return;
  }
  own.copies.clear();
  own.passes.clear();
  for (cudaGraphNode_t node : nodes_of(graph)) {
    cudaGraphNodeFindInClone(&own.copies.emplace_back(), node, own.copy);
    own.passes.push_back(passes_.contains(node) ? passes_.at(node) : "");
  }
}

std::optional<size_t> Graphs::find(cudaGraphExec_t runnable, cudaGraphNode_t node) {
  const auto known = runnables_.find(runnable);
  if (known == runnables_.end() || known->second.copy == nullptr) return {};
  const std::vector<cudaGraphNode_t>& nodes = known->second.nodes;
  const auto found = std::ranges::find(nodes, node);
  if (found != nodes.end()) return found - nodes.begin();
  forget(runnable);
  return {};
}

void Graphs::enable(cudaGraphExec_t runnable, cudaGraphNode_t node, bool is_enabled) {
  const std::optional<size_t> index = find(runnable, node);
  if (!index) return;
  std::set<size_t>& disabled = runnables_.at(runnable).disabled;
  disabled.erase(*index);
  if (!is_enabled) disabled.insert(*index);
}

void Graphs::edit(cudaGraphExec_t runnable, cudaGraphNode_t node,
                  const std::function<bool(cudaGraphNode_t)>& change) {
  const std::optional<size_t> index = find(runnable, node);
  if (index && !change(runnables_.at(runnable).copies.at(*index))) forget(runnable);
}

void Graphs::forget(cudaGraphExec_t runnable) {
  const auto known = runnables_.extract(runnable);
  if (!known) return;
  if (known.mapped().copy != nullptr) cudaGraphDestroy(known.mapped().copy);
  if (known.mapped().last_run != nullptr) cudaEventDestroy(known.mapped().last_run);
}

void Graphs::forget_all() {
  while (!runnables_.empty()) forget(runnables_.begin()->first);
}

std::vector<GraphStep> Graphs::steps(cudaGraphExec_t runnable) const {
  const auto known = runnables_.find(runnable);
  if (known == runnables_.end())
    throw dvrprof::Error(
        "it was made or edited through CUDA 11's calls, or edited within a child graph");
  const Runnable& own = known->second;
  if (own.copy == nullptr)
    throw dvrprof::Error("it cannot be copied, as with a conditional node or one that allocates");
  std::map<cudaGraphNode_t, size_t> indices;
  for (cudaGraphNode_t copy : own.copies) indices.emplace(copy, indices.size());
  std::vector<GraphStep> steps;
  for (GraphStep& step : steps_of(own.copy)) {
    if (const auto index = indices.find(step.node); index != indices.end()) {
      if (own.disabled.contains(index->second)) continue;
      step.pass = own.passes[index->second];
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

cudaError_t Graphs::run_in_turn(cudaGraphExec_t runnable, cudaStream_t stream,
                                const std::function<cudaError_t()>& run) {
  cudaEvent_t& last_run = runnables_.at(runnable).last_run;
  if (last_run == nullptr) cudaEventCreateWithFlags(&last_run, cudaEventDisableTiming);
  cudaError_t status = cudaStreamWaitEvent(stream, last_run);
  if (status == cudaSuccess) status = run();
  if (status == cudaSuccess) cudaEventRecord(last_run, stream);
  return status;
}

}  // namespace run
