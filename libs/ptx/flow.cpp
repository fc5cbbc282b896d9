#include "ptx/flow.hpp"

#include <algorithm>
#include <queue>

namespace ptx {

FlowGraph::FlowGraph(const std::vector<BasicBlock>& blocks)
    : last_(static_cast<int>(blocks.size()) - 1) {
  for (const BasicBlock& block : blocks) nodes_.push_back({block});
  find_loops();
  remove_cycles();
  sort();
  find_private_tails();
  find_joins();
}

bool FlowGraph::in_loop(int n, int header) const {
  for (int loop = innermost(n); loop >= 0; loop = nodes_[loop].loop)
    if (loop == header) return true;
  return false;
}

void FlowGraph::find_loops() {
  std::vector<int> preorder{0};
  std::vector<std::pair<int, size_t>> stack{{0, 0}};
  nodes_[0].entered = 0;
  while (!stack.empty()) {
    auto [n, i] = stack.back();
    if (i == nodes_[n].successors.size()) {
      nodes_[n].left = int(preorder.size());
      stack.pop_back();
      continue;
    }
    stack.back().second++;
    int s = nodes_[n].successors[i];
    nodes_[s].predecessors.push_back(n);
    if (nodes_[s].entered >= 0) continue;
    nodes_[s].entered = int(preorder.size());
    preorder.push_back(s);
    stack.push_back({s, 0});
  }
  // Outer loops first, so that inner ones overwrite `loop`.
  std::vector<int> seen_for(nodes_.size(), -1);
  for (int header : preorder) {
    auto below = [&](int n) {
      return nodes_[n].entered >= nodes_[header].entered && nodes_[n].entered < nodes_[header].left;
    };
    std::vector<int> work = nodes_[header].predecessors;
    if (std::none_of(work.begin(), work.end(), below)) continue;
    nodes_[header].latch = int(nodes_.size());
    Node& latch = nodes_.emplace_back();
    latch.entered = 0;
    latch.loop = header;
    while (!work.empty()) {
      int n = work.back();
      work.pop_back();
      if (n == header || !below(n) || seen_for[n] == header) continue;
      seen_for[n] = nodes_[n].loop = header;
      work.insert(work.end(), nodes_[n].predecessors.begin(), nodes_[n].predecessors.end());
    }
  }
}

void FlowGraph::remove_cycles() {
  for (int n = 0; n <= last_; n++) {
    if (nodes_[n].entered < 0) continue;
    for (int s : nodes_[n].successors) {
      int from = n, to = destination(n, s);
      for (int loop = innermost(n); loop >= 0 && !in_loop(to, loop); loop = nodes_[loop].loop)
        from = nodes_[loop].latch;
      std::vector<int>& forward = nodes_[from].forward;
      if (std::find(forward.begin(), forward.end(), to) == forward.end()) forward.push_back(to);
    }
  }
}

// Topological order that finishes the deepest loop first and otherwise keeps the written order.
void FlowGraph::sort() {
  std::vector<int> waiting(nodes_.size());
  for (Node& node : nodes_)
    for (int s : node.forward) waiting[s]++;
  std::priority_queue<std::pair<int, int>> ready;
  auto add = [&](int n) {
    int depth = 0;
    for (int loop = nodes_[n].loop; loop >= 0; loop = nodes_[loop].loop) depth++;
    if (n != last_) ready.push({depth, -n});
  };
  auto place = [&](int n) {
    nodes_[n].rank = int(order_.size());
    order_.push_back(n);
  };
  for (add(0); !ready.empty();) {
    int n = -ready.top().second;
    ready.pop();
    place(n);
    for (int s : nodes_[n].forward)
      if (--waiting[s] == 0) add(s);
  }
  // Irreducible code can leave nodes over. They run correctly in any order, only with less
  // reconvergence.
  for (int n = 0; n < int(nodes_.size()); n++)
    if (nodes_[n].entered >= 0 && nodes_[n].rank < 0 && n != last_) place(n);
  place(last_);
  for (Node& node : nodes_)
    std::erase_if(node.forward, [&](int s) { return nodes_[s].rank <= node.rank; });
}

// True for the function's end, and for a `ret` on its own.
bool FlowGraph::is_end(int n) const {
  const Node& node = nodes_[n];
  return n == last_ || (node.only_branches && node.successors == std::vector{last_});
}

void FlowGraph::find_private_tails() {
  for (int n : order_)
    for (int s : nodes_[n].forward) {
      int a = n, b = nodes_[s].dominator < 0 ? n : nodes_[s].dominator;
      while (a != b && a >= 0 && b >= 0) {
        int& later = nodes_[a].rank > nodes_[b].rank ? a : b;
        later = nodes_[later].dominator;
      }
      nodes_[s].dominator = a == b ? a : 0;
    }
  // NOLINTNEXTLINE(*-loop-convert): Clang 14 cannot compile libstdc++'s ranges
  for (auto it = order_.rbegin(); it != order_.rend(); ++it) {
    Node& node = nodes_[*it];
    node.weight += node.instructions;
    if (node.dominator >= 0) nodes_[node.dominator].weight += node.weight;
    for (int s : node.forward) {
      if (is_end(s) || *it == nodes_[s].dominator) continue;
      nodes_[s].rejoins = true;
      for (int n = *it; n >= 0 && n != nodes_[s].dominator; n = nodes_[n].dominator)
        nodes_[n].rejoins = true;
    }
  }
}

void FlowGraph::find_joins() {
  for (auto it = order_.rbegin() + 1; it != order_.rend(); ++it) {
    Node& node = nodes_[*it];
    std::vector<int> onward;
    for (int s : node.forward)
      if (!is_end(s) && (nodes_[s].rejoins || nodes_[s].loop >= 0)) onward.push_back(s);
    // If every way on is a private tail, the longest is taken for the main line.
    if (onward.empty() && !node.forward.empty())
      onward.push_back(
          *std::max_element(node.forward.begin(), node.forward.end(),
                            [&](int a, int b) { return nodes_[a].weight < nodes_[b].weight; }));
    int a = onward.empty() ? last_ : onward[0];
    for (int b : onward)
      while (a != b) {
        int& earlier = nodes_[a].rank < nodes_[b].rank ? a : b;
        earlier = nodes_[earlier].post_dominator;
      }
    node.post_dominator = a;
    if (onward.size() > 1 || is_latch(*it)) node.join = a;
  }
}

}  // namespace ptx
