// Joins the logs of a warp's lanes into the records that a GPU would have written.
#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "dvrprof/cpu/block_memory.hpp"
#include "dvrprof/record/cpu_flow.hpp"
#include "dvrprof/record/cpu_log.hpp"
#include "dvrprof/trace/host_trace.hpp"

namespace dvrprof::detail {

/// Gathers one warp's records into pages.
struct StreamWriter {
  HostTrace* trace = nullptr;
  WarpKey key{};
  std::vector<Record> page;

  void flush() {
    trace->append(key, page);
    page.clear();
  }
};

class LogMerger {
 public:
  /// Accesses to `uncached` are left out.
  explicit LogMerger(const BlockMemory& uncached) : uncached_(uncached) {}

  /// Empties the logs of `count` lanes, which all began at one point of the program.
  void merge(LaneLog* logs, u32 count, StreamWriter& out) {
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
    regroup(FlowGraph::entry, lanes);
    while (!waiting_.empty()) {
      const Group group = waiting_.back();
      waiting_.pop_back();
      run(group, out);
    }
    for (u32 lane = 0; lane < count; ++lane) logs[lane].size = 0;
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

  /// Lanes with the same payload.
  struct Share {
    u64 payload;
    u32 lanes;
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

  void write(const Node& node, Share* shares, u32 count, StreamWriter& out) const {
    const bool access = node.kind <= Kind::store;
    u32 active = 0;
    u32 kept = 0;
    for (u32 i = 0; i < count; ++i) {
      if (access && uncached_.holds(shares[i].payload)) continue;
      active |= shares[i].lanes;
      shares[kept++] = shares[i];
    }
    const auto lanes = static_cast<u32>(__builtin_popcount(active));
    const u32 shift = access ? sector_shift : 0;
    std::vector<Record>& page = out.page;
    for (u32 part = 0; part < node.parts; ++part) {
      const std::size_t begin = page.size();
      u64 seen = 0;  // a filter on the low bits of the sectors, which saves most searches
      for (u32 i = 0; i < kept; ++i) {
        const u64 payload = shares[i].payload + u64{part} * node.width;
        const u64 bit = u64{1} << (payload >> shift & 63);
        std::size_t at = (seen & bit) != 0 ? begin : page.size();
        seen |= bit;
        while (at != page.size() && (page[at].payload ^ payload) >> shift != 0) ++at;
        if (at != page.size()) {
          page[at].lanes |= shares[i].lanes;
        } else {
          Record& record = page.emplace_back();  // in place: copying a fresh record stalls the CPU
          record.payload = payload;
          record.lanes = shares[i].lanes;
          record.info = Record::describe(node.kind, node.site, lanes, access && i == 0);
        }
      }
      if (page.size() >= HostTrace::page_records) out.flush();
    }
  }

  const BlockMemory& uncached_;
  std::vector<Node> nodes_{1};
  std::vector<Context> contexts_{1};
  FlowGraph flow_;
  std::set<u32> guessed_sites_;

  // Of the merge under way.
  LaneLog* logs_ = nullptr;
  u32 count_ = 0;
  bool flow_known_ = false;
  std::array<u32, warp_size> start_contexts_{};
  std::array<const u64*, warp_size> next_{};
  std::vector<Group> waiting_;  ///< By descending place.
};

}  // namespace dvrprof::detail
