// Joins the logs of a warp's lanes into the records that a GPU would have written.
#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "dvrprof/cpu/block_memory.hpp"
#include "dvrprof/record/cpu_flow.hpp"
#include "dvrprof/record/cpu_log.hpp"
#include "dvrprof/trace/coalesce.hpp"
#include "dvrprof/trace/host_trace.hpp"
#include "dvrprof/trace/sample.hpp"

namespace dvrprof::detail {

class LogMerger {
 public:
  /// Accesses to `uncached` are left out.
  LogMerger(const BlockMemory& uncached, const Sample& sample)
      : uncached_(uncached), sample_(sample) {}

  /// Empties the logs of `count` lanes, which all began at one point of the program. Returns
  /// whether the warp has entered the sample's region, as `in_region` says that it had before.
  bool merge(LaneLog* logs, u32 count, bool in_region, StreamWriter& out) {
    in_region_ = in_region;
    logs_ = logs;
    count_ = count;
    flow_known_ = false;
    u32 lanes = 0;
    for (u32 lane = 0; lane < count; ++lane) {
      LaneLog& log = logs[lane];
      log.entries[log.size] = end_mark;
      start_contexts_[lane] = log.context;
      next_[lane] = log.entries.data();
      if (log.size != 0) lanes |= 1U << lane;
    }
    if (in_region || enters_region()) regroup(FlowGraph::entry, lanes);
    while (!waiting_.empty()) {
      const Group group = waiting_.back();
      waiting_.pop_back();
      run(group, out);
    }
    for (u32 lane = 0; lane < count; ++lane) logs[lane].size = 0;
    return in_region_;
  }

  /// The first sites of loops in which lanes parted, and whose iterations had to be guessed.
  const std::set<u32>& guessed_sites() const { return guessed_sites_; }

 private:
  static constexpr u64 end_mark = 0;

  /// A site within one chain of scopes. Nodes are the vertices of the flow graph.
  struct Node {
    u32 site;
    Kind kind;
    u32 width, parts;
    u32 context_after;
  };

  /// One chain of scopes.
  struct Context {
    u32 parent;
    std::vector<u32> nodes;  ///< By site; 0 where there is none yet.
  };

  /// Lanes that are about to execute one node together.
  struct Group {
    u32 place, node, lanes;
  };

  u32 node_at(u32 context, u32 site) {
    const std::vector<u32>& nodes = contexts_[context].nodes;
    return site < nodes.size() && nodes[site] != 0 ? nodes[site] : add_node(context, site);
  }

  __attribute__((noinline)) u32 add_node(u32 context, u32 site) {
    const CpuSiteTable::Entry& entry = CpuSiteTable::instance()[site];
    u32 after = entry.kind == Kind::leave_scope ? contexts_[context].parent : context;
    if (entry.kind == Kind::enter_scope) {
      after = static_cast<u32>(contexts_.size());
      contexts_.push_back({context, {}});
    }
    nodes_.push_back({site, entry.kind, entry.width, entry.parts, after});
    flow_.add_vertex(entry.line, entry.kind == Kind::leave_scope);
    std::vector<u32>& nodes = contexts_[context].nodes;
    nodes.resize(std::max<std::size_t>(nodes.size(), site + 1));
    return nodes[site] = static_cast<u32>(nodes_.size() - 1);
  }

  /// The graph comes from these logs alone, so that it is the same whichever thread runs the warp.
  void learn_flow() {
    flow_.clear_edges();
    for (u32 lane = 0; lane < count_; ++lane) {
      u32 context = start_contexts_[lane];
      u32 from = FlowGraph::entry;
      for (const u64* entry = logs_[lane].entries.data(); *entry != end_mark; ++entry) {
        const u32 node = node_at(context, LaneLog::site_of(*entry));
        flow_.add_edge(from, node);
        from = node;
        // A branch, since it is well predicted and so keeps the lookups from forming a chain.
        if (nodes_[node].kind >= Kind::enter_scope) context = changed_context(node);
      }
    }
    flow_.lay_out();
    flow_known_ = true;
  }

  __attribute__((noinline)) u32 changed_context(u32 node) const {
    return nodes_[node].context_after;
  }

  /// Sorts lanes that have executed `from` by what they do next, and adds them to those waiting.
  void regroup(u32 from, u32 lanes) {
    std::array<Group, warp_size> groups;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    u32 count = 0;
    bool any_ended = false;
    for_each_lane(lanes, [&](u32 lane) {
      if (from != FlowGraph::entry) logs_[lane].context = nodes_[from].context_after;
      if (*next_[lane] == end_mark) {
        any_ended = true;
        return;
      }
      const u32 node = node_at(logs_[lane].context, LaneLog::site_of(*next_[lane]));
      u32 i = 0;
      while (i < count && groups[i].node != node) ++i;
      if (i == count) groups[count++] = {0, node, 0};
      groups[i].lanes |= 1U << lane;
    });

    if (count + (any_ended ? 1 : 0) > 1) {
      if (!flow_known_) learn_flow();
      // Lanes that part on entry may already differ in how often they went round a loop unseen.
      for (u32 i = 0; i < (from == FlowGraph::entry ? count : 1); ++i) {
        const u32 loop = flow_.uncertain_loop(from == FlowGraph::entry ? groups[i].node : from);
        if (loop != FlowGraph::entry) guessed_sites_.insert(nodes_[loop].site);
      }
    }
    for (u32 i = 0; i < count; ++i) {
      if (flow_known_) groups[i].place = flow_.place(from, groups[i].node);
      const auto at = std::find_if(waiting_.begin(), waiting_.end(), [&](const Group& other) {
        return other.place <= groups[i].place;
      });
      if (at != waiting_.end() && at->place == groups[i].place) {
        at->lanes |= groups[i].lanes;
      } else {
        waiting_.insert(at, groups[i]);
      }
    }
  }

  /// Runs a group until its lanes part, end, or catch up with others.
  void run(const Group& group, StreamWriter& out) {
    std::array<const u64*, warp_size> entries;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<u32, warp_size> bits;            // NOLINT(cppcoreguidelines-pro-type-member-init)
    u32 count = 0;
    for_each_lane(group.lanes, [&](u32 lane) {
      entries[count] = next_[lane];
      bits[count++] = 1U << lane;
    });

    u32 node = group.node;
    std::size_t steps = 0;
    for (;;) {
      // Neighbouring lanes mostly agree, so joining them first leaves little to coalesce.
      std::array<Share, warp_size> shares;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      u32 last = 0;
      u32 lanes = 0;
      u64 previous = entries[0][steps];
      const u64 next = entries[0][steps + 1];
      u64 differences = 0;
      for (u32 i = 0; i < count; ++i) {
        const u64 entry = entries[i][steps];
        const u32 differs = entry != previous ? 1 : 0;
        last += differs;
        lanes = (lanes & (differs - 1)) | bits[i];
        shares[last] = {entry >> LaneLog::site_bits, lanes};
        previous = entry;
        differences |= entries[i][steps + 1] ^ next;
      }
      write(nodes_[node], shares.data(), last + 1, out);
      ++steps;

      if (LaneLog::site_of(differences) != 0 || next == end_mark) break;
      const u32 to = node_at(nodes_[node].context_after, LaneLog::site_of(next));
      if (!waiting_.empty() && flow_.place(node, to) >= waiting_.back().place) break;
      node = to;
    }
    for_each_lane(group.lanes, [&](u32 lane) { next_[lane] += steps; });
    regroup(node, group.lanes);
  }

  void write(const Node& node, Share* shares, u32 count, StreamWriter& out) {
    if (!in_region_) {
      in_region_ =
          node.kind == Kind::pixel && std::any_of(shares, shares + count, [&](const Share& share) {
            return sample_.takes_pixel(share.payload);
          });
      if (!in_region_) return;
    }
    if (is_access(node.kind)) {
      count = static_cast<u32>(
          std::remove_if(shares, shares + count,
                         [&](const Share& share) { return uncached_.holds(share.payload); }) -
          shares);
      append_access(out.page, node.kind, node.site, shares, count, node.width, node.parts);
    } else {
      append_event(out.page, node.kind, node.kind == Kind::enter_scope ? node.site : 0, shares,
                   count);
    }
    out.flush_if_full();
  }

  /// Whether any lane names a pixel of the sample's region.
  bool enters_region() {
    for (u32 lane = 0; lane < count_; ++lane) {
      for (const u64* entry = logs_[lane].entries.data(); *entry != end_mark; ++entry) {
        if (nodes_[node_at(0, LaneLog::site_of(*entry))].kind == Kind::pixel &&
            sample_.takes_pixel(*entry >> LaneLog::site_bits)) {
          return true;
        }
      }
    }
    return false;
  }

  const BlockMemory& uncached_;
  Sample sample_;
  std::vector<Node> nodes_{1};
  std::vector<Context> contexts_{1};
  FlowGraph flow_;
  std::set<u32> guessed_sites_;

  // Of the merge under way.
  LaneLog* logs_ = nullptr;
  u32 count_ = 0;
  bool flow_known_ = false;
  bool in_region_ = false;
  std::array<u32, warp_size> start_contexts_{};
  std::array<const u64*, warp_size> next_{};
  std::vector<Group> waiting_;  ///< By descending place.
};

}  // namespace dvrprof::detail
