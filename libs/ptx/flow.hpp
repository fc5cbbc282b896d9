// Finds where diverged lanes meet again, and an order of the code in which that is easy to tell.
//
// A branch's lanes meet at its immediate post-dominator, with two refinements that follow what
// ptxas does: lanes that leave a loop (`break`), or head for the function's end on a path of their
// own (`return`), do not keep the others from meeting earlier. To that end the graph is made
// acyclic: each loop gets one added latch node, its back edges go to the latch, and its exit edges
// leave from the latch.
//
// The order is topological, with each loop in one piece. So a lane that is beyond a meeting point
// has left that region, and is no longer waited for.
#pragma once

#include <vector>

#include "ptx/basics.hpp"

namespace ptx {

struct BasicBlock {
  std::vector<int> successors;
  u32 instructions = 0;
  bool only_branches = false;  ///< It is one branch, and nothing else.
};

/// Its nodes are the basic blocks, followed by the latches. -1 is no node.
class FlowGraph {
 public:
  /// The function begins with the first block, and ends with the last.
  explicit FlowGraph(const std::vector<BasicBlock>& blocks);

  int size() const { return static_cast<int>(nodes_.size()); }
  /// The nodes that can be reached. The function's end is last.
  const std::vector<int>& order() const { return order_; }

  bool is_latch(int n) const { return n > last_; }
  int header_of(int latch) const { return nodes_[latch].loop; }
  /// The latch of the loop whose header is block `n`, or -1 if `n` is not a header.
  int latch_of(int n) const { return nodes_[n].latch; }
  /// The node where lanes that diverge at the end of block `n` meet again. For a latch, the node
  /// where the lanes that leave its loop meet.
  int join_of(int n) const { return nodes_[n].join; }
  /// Where the edge from `n` to `s` really goes: a back edge goes to the latch.
  int destination(int n, int s) const {
    return nodes_[s].latch >= 0 && in_loop(n, s) ? nodes_[s].latch : s;
  }

 private:
  struct Node : BasicBlock {
    std::vector<int> predecessors{};
    std::vector<int> forward{};  ///< Successors in the acyclic graph.
    int entered = -1, left = 0;  ///< Depth-first numbering.
    int loop = -1;  ///< The header of the innermost loop around it; for a header, the next one out.
    int latch = -1;  ///< If this node is a loop's header: the loop's latch.
    int rank = -1;   ///< Its index in the order.
    int dominator = -1, post_dominator = -1;
    /// Some path from here meets a path that avoids this node, before the function's end.
    bool rejoins = false;
    u32 weight = 0;  ///< The instructions in the nodes that it dominates.
    int join = -1;
  };

  int innermost(int n) const { return nodes_[n].latch >= 0 ? n : nodes_[n].loop; }
  bool in_loop(int n, int header) const;
  bool is_end(int n) const;

  // The constructor's steps, in order.
  void find_loops();
  void remove_cycles();
  void sort();
  void find_private_tails();
  void find_joins();

  std::vector<Node> nodes_;
  std::vector<int> order_;
  int last_;
};

}  // namespace ptx
