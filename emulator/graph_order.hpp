// An order in which the nodes of a CUDA graph can run one after another.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

namespace emulator {

/// Each edge is a node and one that waits for it. Of the nodes that are ready, the earliest in
/// `nodes` comes first. The nodes of a cycle, and those that wait for them, are left out.
template <class Node>
std::vector<Node> in_running_order(const std::vector<Node>& nodes,
                                   const std::vector<std::pair<Node, Node>>& edges) {
  std::map<Node, std::size_t> index;
  for (const Node& node : nodes) index.emplace(node, index.size());
  std::vector<std::size_t> awaited(nodes.size());
  std::vector<std::vector<std::size_t>> followers(nodes.size());
  for (const auto& [from, to] : edges) {
    followers[index.at(from)].push_back(index.at(to));
    ++awaited[index.at(to)];
  }
  std::set<std::size_t> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (awaited[i] == 0) ready.insert(i);
  }
  std::vector<Node> order;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    order.push_back(nodes[next]);
    for (const std::size_t follower : followers[next]) {
      if (--awaited[follower] == 0) ready.insert(follower);
    }
  }
  return order;
}

}  // namespace emulator
