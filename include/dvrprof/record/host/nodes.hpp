// Names the points of a program that lanes' logs pass through, and finds the edges between them.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "dvrprof/decode/host_warp.hpp"
#include "dvrprof/record/host/flow.hpp"
#include "dvrprof/record/host/log.hpp"

namespace dvrprof::detail {

/// The sentinel that follows the last entry of a log.
constexpr u64 end_mark = 0;

class NodeTable {
 public:
  /// A vertex of the flow graph: a site in one *context*, which is a chain of open scopes.
  struct Node : Access {
    u32 context_after;
  };

  const Node& operator[](u32 node) const { return nodes_[node]; }
  const FlowGraph& flow() const { return flow_; }

  /// The node of a log's entry.
  u32 at(u32 context, u64 entry) {
    const u32 site = LaneLog::site_of(entry);
    const std::vector<u32>& nodes = contexts_[context].nodes;
    return site < nodes.size() && nodes[site] != 0 ? nodes[site] : add_node(context, site);
  }

  /// Rebuilds the flow graph from these logs alone, so that it is the same on any host thread.
  __attribute__((noinline)) void learn_flow(const LaneLog* logs, const u32* contexts, u32 count) {
    flow_.clear_edges();
    for (const u32 index : taken_) steps_[index] = {};
    taken_.clear();

    // Each step through a log depends on the last, so walk four logs at once to hide the latency.
    std::array<Walk, 4> walks{};
    u32 busy = 0;
    for (u32 lane = 0; lane < count; ++lane) {
      const LaneLog& log = logs[lane];
      if (log.begin == log.end) continue;
      const u32 first = at(contexts[lane], log.entries[log.begin]);
      flow_.add_edge(FlowGraph::entry, first);
      walks[busy++] = {&log.entries[log.begin + 1], log.end - log.begin - 1, state_of(first)};
      if (busy != walks.size()) continue;
      std::sort(walks.begin(), walks.end(),
                [](const Walk& a, const Walk& b) { return a.left > b.left; });
      advance<4>(walks.data(), walks[--busy].left);
    }
    for (u32 i = 0; i < busy; ++i) advance<1>(&walks[i], walks[i].left);
    flow_.lay_out();
  }

 private:
  struct Context {
    u32 parent;
    std::vector<u32> nodes;  ///< Indexed by site id; 0 where there is no node yet.
  };

  struct Walk {
    const u64* next;
    std::size_t left;
    u64 state;
  };

  /// Caches an edge of the graph. The key is the state before the edge plus the next site id.
  struct Step {
    u64 key, state;
  };
  static constexpr u32 step_slots = 4096;

  /// A walk's state: the node in the high half, and a hash of it in the low half.
  static u64 state_of(u32 node) { return u64{node} << 32 | node * 61 % step_slots; }

  template <u32 count>
  void advance(Walk* walks, std::size_t steps) {
    const Step* const known = steps_.data();
    u64 states[count];
    for (u32 w = 0; w < count; ++w) states[w] = walks[w].state;
    for (std::size_t i = 0; i < steps; ++i) {
      DVRPROF_DETAIL_UNROLL
      for (u32 w = 0; w < count; ++w) {
        const u64 key = states[w] + LaneLog::site_of(walks[w].next[i]);
        const Step& step = known[key % step_slots];
        states[w] = __builtin_expect(step.key == key, 1) ? step.state : add_step(states[w], key);
      }
    }
    for (u32 w = 0; w < count; ++w)
      walks[w] = {walks[w].next + steps, walks[w].left - steps, states[w]};
  }

  __attribute__((noinline)) u64 add_step(u64 state, u64 key) {
    const auto from = static_cast<u32>(state >> 32);
    const u32 to = at(nodes_[from].context_after, key - state);
    flow_.add_edge(from, to);
    Step& step = steps_[key % step_slots];
    if (step.key == 0) taken_.push_back(key % step_slots);
    step = {key, state_of(to)};
    return step.state;
  }

  __attribute__((noinline)) u32 add_node(u32 context, u32 site) {
    const CpuSiteTable::Entry& entry = CpuSiteTable::instance()[site];
    u32 after = entry.kind == Kind::leave_scope ? contexts_[context].parent : context;
    if (entry.kind == Kind::enter_scope) {
      after = static_cast<u32>(contexts_.size());
      contexts_.push_back({context, {}});
    }
    nodes_.push_back({{entry.kind, site, entry.width, entry.parts}, after});
    flow_.add_vertex(entry.line, entry.kind);
    std::vector<u32>& nodes = contexts_[context].nodes;
    nodes.resize(std::max<std::size_t>(nodes.size(), site + 1));
    return nodes[site] = static_cast<u32>(nodes_.size() - 1);
  }

  std::vector<Node> nodes_{1};
  std::vector<Context> contexts_{1};
  FlowGraph flow_;
  std::vector<Step> steps_{step_slots};
  std::vector<u32> taken_;
};

}  // namespace dvrprof::detail
