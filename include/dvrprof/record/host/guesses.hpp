// Finds where the logs of a warp's lanes do not say which accesses belong to one request.
#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "dvrprof/record/host/nodes.hpp"

namespace dvrprof::detail {

/// Site ids.
struct Guesses {
  std::set<u32> loops;  ///< The first of each loop whose iterations were guessed.
  std::set<u32> calls;  ///< Where lanes were joined that had come by different calls.
  std::set<u32> sites;  ///< All whose counts rest on one of those.

  void add(const Guesses& more) {
    loops.insert(more.loops.begin(), more.loops.end());
    calls.insert(more.calls.begin(), more.calls.end());
    sites.insert(more.sites.begin(), more.sites.end());
  }
};

/// A lane's place in its log.
struct LogPlace {
  const u64* entry;
  u32 context;
};

class GuessFinder {
 public:
  explicit GuessFinder(NodeTable& nodes) : nodes_(nodes) {}

  const Guesses& found() const { return found_; }

  /// After NodeTable::learn_flow(), with the same arguments.
  void begin_warp(const LaneLog* logs, const u32* contexts, u32 count) {
    starts_.clear();
    settled_.clear();
    for (u32 lane = 0; lane < count; ++lane)
      starts_.push_back({&logs[lane].entries[logs[lane].begin], contexts[lane]});
  }

  __attribute__((noinline)) void note_mixed_calls(u32 site) {
    found_.calls.insert(site);
    found_.sites.insert(site);
  }

  bool is_settled(u32 header) const {
    return std::find(settled_.begin(), settled_.end(), header) != settled_.end();
  }

  /// Whether a lane within the loop comes to its header before it leaves.
  bool goes_round(LogPlace place, u32 header) {
    while (*place.entry != end_mark) {
      const u32 node = step(place);
      if (node == header) return true;
      if (!nodes_.flow().is_in_loop(node, header)) break;
    }
    return false;
  }

  /// For a loop that the lanes repeat unequally often. Marks its sites as guessed, unless it only
  /// looks like a loop: see repeats_a_call().
  __attribute__((noinline)) void note_uneven_loop(u32 header) {
    settled_.push_back(header);
    if (std::none_of(starts_.begin(), starts_.end(),
                     [&](LogPlace start) { return repeats_a_call(start, header); }))
      return;
    found_.loops.insert(nodes_[header].site);
    for (const u32 node : nodes_.flow().vertices()) {
      if (nodes_.flow().is_in_loop(node, header) && has_calls(nodes_[node].kind))
        found_.sites.insert(nodes_[node].site);
    }
  }

 private:
  u32 step(LogPlace& place) {
    const u32 node = nodes_.at(place.context, *place.entry++);
    place.context = nodes_[node].context_after;
    return node;
  }

  /// Whether the lane reaches the header twice by the same call, as in a real loop. Two calls of
  /// one function in a row also make a cycle in the flow graph, but repeat no call.
  bool repeats_a_call(LogPlace place, u32 header) {
    for (u32 calls = 0; *place.entry != end_mark;) {
      const u32 call = 1U << LaneLog::call_of(*place.entry);
      const u32 node = step(place);
      if (node == header && (calls & call) != 0) return true;
      if (node == header) calls |= call;
      if (!nodes_.flow().is_in_loop(node, header)) calls = 0;
    }
    return false;
  }

  NodeTable& nodes_;
  Guesses found_;
  std::vector<LogPlace> starts_;
  std::vector<u32> settled_;  ///< The headers that note_uneven_loop() has seen in this warp.
};

}  // namespace dvrprof::detail
