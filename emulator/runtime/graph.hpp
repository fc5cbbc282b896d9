// CUDA graphs. Their nodes run one after another.
#pragma once

#include <cuda_runtime_api.h>

#include <list>
#include <variant>

#include "emulator/device/device.hpp"

namespace emulator {

// What a node other than a kernel's was made from, for the calls that read that back.
using NodeParameters = std::variant<std::monostate, cudaMemcpy3DParms, cudaMemsetParams,
                                    cudaHostNodeParams, cudaEvent_t, std::shared_ptr<CUgraph_st>>;

}  // namespace emulator

struct CUgraphNode_st {
  cudaGraphNodeType type;
  emulator::Work work{};  // empty for an event's node and a child graph's
  emulator::NodeParameters parameters{};
  std::vector<CUgraphNode_st*> after{};      // the nodes that it waits for
  const CUgraphNode_st* original = nullptr;  // in a clone or an executable graph: what it copies
  bool is_enabled = true;
  std::vector<void*> arguments{};  // what cudaGraphKernelNodeGetParams has handed out

  // That of a kernel's node, which always has one.
  emulator::Launch& launch() { return *work.launch; }  // NOLINT(*-unchecked-optional-access)
};

struct CUgraph_st {
  using Edges = std::vector<std::pair<CUgraphNode_st*, CUgraphNode_st*>>;

  CUgraph_st() = default;
  CUgraph_st(const CUgraph_st& other);
  CUgraph_st& operator=(const CUgraph_st&) = delete;

  std::vector<CUgraphNode_st*> handles();
  Edges edges();
  // The node that copies one of another graph, or null.
  CUgraphNode_st* copy_of(const CUgraphNode_st* original);

  std::list<CUgraphNode_st> nodes;
  std::vector<std::shared_ptr<void>> user_objects;  // shared with its copies
};

struct CUgraphExec_st : CUgraph_st {
  explicit CUgraphExec_st(const CUgraph_st& graph) : CUgraph_st(graph) {}

  emulator::WorkPtr last_run;
};

namespace emulator {

// Whether it is a graph or an executable graph that has not been destroyed. It takes the Lock.
bool is_graph(const void* handle);

// Call these with the Lock held, which is also needed to destroy a child graph.
std::shared_ptr<CUgraph_st> child_graph(const CUgraph_st& graph);  // a copy, for a node to own
cudaGraph_t add_graph(CUgraph_st* graph);  // takes ownership, and returns the graph
cudaError_t launch_graph(cudaGraphExec_t graph, Stream& stream);

}  // namespace emulator
