// The program's executable graphs. They are never changed, so they run at full speed. A run that is
// to be recorded is made node by node instead, from a copy of the graph that gets the same edits.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "capture/process/calls.hpp"

namespace run {

/// A node that does something: a kernel, a copy, a clearing, a host function or an event.
struct GraphStep {
  cudaGraphNode_t node;
  cudaGraphNodeType type;
  std::string pass{};  ///< What dvrprof::launch named it while it was captured.

  bool is_kernel() const { return type == cudaGraphNodeTypeKernel; }
  /// Only for a kernel. Throws dvrprof::Error.
  LaunchCall launch(cudaStream_t stream) const;
  /// Empty unless it is a copy or a clearing.
  std::optional<Transfer> transfer() const;
  /// Puts a node that is no kernel into the stream.
  cudaError_t run(cudaStream_t stream) const;
};

/// The steps of a graph and its child graphs, in an order in which they can run. Throws
/// dvrprof::Error if it has a node that cannot run outside a graph.
std::vector<GraphStep> steps_of(cudaGraph_t graph);

class Graphs {
 public:
  /// Call it after a launch has been captured. An empty `pass` is no name.
  void name_last_node(cudaStream_t stream, const std::string& pass);

  // Call these after the program's call has succeeded.
  void instantiate(cudaGraphExec_t runnable, cudaGraph_t graph);
  void update(cudaGraphExec_t runnable, cudaGraph_t graph);
  void enable(cudaGraphExec_t runnable, cudaGraphNode_t node, bool is_enabled);
  /// change(copy) makes the program's edit of `node` in the copy, and returns whether that worked.
  void edit(cudaGraphExec_t runnable, cudaGraphNode_t node,
            const std::function<bool(cudaGraphNode_t)>& change);
  void forget(cudaGraphExec_t runnable);
  /// Call it before the device is reset.
  void forget_all();

  /// The enabled steps. Throws dvrprof::Error, with the reason why the graph cannot be recorded.
  std::vector<GraphStep> steps(cudaGraphExec_t runnable) const;

  /// Calls run(), which runs the graph or its steps in the stream. Runs of one graph must never
  /// overlap, so it waits for the one before.
  cudaError_t run_in_turn(cudaGraphExec_t runnable, cudaStream_t stream,
                          const std::function<cudaError_t()>& run);

 private:
  struct Runnable {
    std::vector<cudaGraphNode_t> nodes;     ///< The program's, by which it names them in edits.
    cudaGraph_t copy = nullptr;             ///< Null if the graph cannot be copied.
    std::vector<cudaGraphNode_t> copies{};  ///< For each of `nodes`.
    std::vector<std::string> passes{};      ///< Likewise.
    std::set<size_t> disabled{};            ///< Indices of `nodes`.
    cudaEvent_t last_run = nullptr;
  };

  /// The index of a node, or nothing if it is unknown. Its graph is then forgotten.
  std::optional<size_t> find(cudaGraphExec_t runnable, cudaGraphNode_t node);

  std::map<cudaGraphExec_t, Runnable> runnables_;
  std::map<cudaGraphNode_t, std::string> passes_;  ///< By the program's captured node.
};

}  // namespace run
