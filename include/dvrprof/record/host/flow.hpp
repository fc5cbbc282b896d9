// The control flow of a warp, as far as its lanes' logs reveal it.
//
// Each vertex gets a *rank*: its position in a topological order that keeps each loop in one piece.
// After each loop comes one more rank, its *latch*, at which lanes wait for the next iteration. If
// the lanes with the lowest rank always go first, lanes meet again after a branch, at the end of an
// iteration and after a loop, as they do on a GPU.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

class FlowGraph {
 public:
  /// Where every lane begins. It is also the header of "no loop".
  static constexpr u32 entry = 0;

  /// Vertices are numbered in the order of their creation, from 1. `line` breaks ties.
  void add_vertex(u32 line, Kind kind) {
    Vertex& vertex = vertices_.emplace_back();
    vertex.line = line;
    vertex.kind = kind;
  }

  void clear_edges() {
    for (const u32 v : seen_) {
      vertices_[v].successors.clear();
      vertices_[v].predecessors.clear();
      vertices_[v].latest = entry;
    }
    seen_.assign(1, entry);
  }

  void add_edge(u32 from, u32 to) {
    Vertex& source = vertices_[from];
    if (source.latest == to) return;
    source.latest = to;
    for (const u32 known : source.successors) {
      if (known == to) return;
    }
    source.successors.push_back(to);
    Vertex& target = vertices_[to];
    if (target.predecessors.empty()) {
      target.discovery = static_cast<u32>(seen_.size());
      seen_.push_back(to);
    }
    target.predecessors.push_back(from);
  }

  /// Call it after the last edge and before the queries below.
  void lay_out() {
    for (const u32 v : seen_) {
      // A depth-first search finishes with the first successor first, which puts that one last.
      std::vector<u32>& successors = vertices_[v].successors;
      std::sort(successors.begin(), successors.end(), [&](u32 a, u32 b) { return earlier(b, a); });
    }
    ranks_ = 0;
    lay_out(seen_, entry);
  }

  /// The rank at which a lane waits when it takes this edge.
  u32 rank(u32 from, u32 to) const {
    const Vertex& target = vertices_[to];
    return target.rank <= vertices_[from].rank ? target.latch : target.rank;
  }

  /// What the logs show of where a loop's iterations end.
  enum class Ends : u8 {
    marked,     ///< A scope spans the body.
    at_header,  ///< They seem to begin there, but lanes may have gone round with no hook.
    open,       ///< Lanes enter the loop at several places.
  };

  /// Calls visit(header, ends) for the loops around `vertex` that are not marked, innermost first.
  template <class Visit>
  void for_each_unmarked_loop(u32 vertex, const Visit& visit) const {
    for (u32 header = vertices_[vertex].loop; header != entry; header = vertices_[header].outer) {
      if (vertices_[header].ends != Ends::marked) visit(header, vertices_[header].ends);
    }
  }

  bool is_in_loop(u32 vertex, u32 header) const {
    const u32 rank = vertices_[vertex].rank;
    return rank >= vertices_[header].rank && rank < vertices_[header].latch;
  }

  const std::vector<u32>& vertices() const { return seen_; }

 private:
  struct Vertex {
    u32 latest = entry;  ///< The successor added last, which saves most searches.
    std::vector<u32> successors, predecessors;
    u32 line = 0;
    Kind kind = Kind::load;
    u32 discovery = 0;
    u32 rank = 0;
    u32 loop = entry;
    u32 visit = 0;  ///< For Tarjan's algorithm.
    // Of a header.
    u32 latch = 0;
    u32 outer = entry;
    Ends ends = Ends::marked;
  };
  using Component = std::vector<u32>;
  static constexpr u32 finished = 0xffffffffU;

  bool earlier(u32 a, u32 b) const {
    return std::tie(vertices_[a].line, vertices_[a].discovery) <
           std::tie(vertices_[b].line, vertices_[b].discovery);
  }

  /// Without the edges into its header, a loop falls apart into vertices and inner loops.
  void lay_out(const Component& members, u32 header) {
    for (const u32 v : members) {
      vertices_[v].loop = header;
      vertices_[v].visit = 0;
    }
    std::vector<Component> components;
    find_components(header, header, components);
    for (auto part = components.rbegin(); part != components.rend(); ++part) {
      const u32 v = part->front();
      const std::vector<u32>& next = vertices_[v].successors;
      if (part->size() == 1 && (v == header || std::count(next.begin(), next.end(), v) == 0)) {
        vertices_[v].rank = ranks_++;
      } else {
        const u32 inner = choose_header(*part);
        vertices_[inner].outer = header;
        lay_out(*part, inner);
        vertices_[inner].latch = ranks_++;
      }
    }
  }

  /// Tarjan's strongly connected components, which come out in reverse topological order. Vertices
  /// outside the loop are all marked as finished.
  u32 find_components(u32 v, u32 header, std::vector<Component>& components) {
    const std::size_t depth = stack_.size();
    stack_.push_back(v);
    const auto visit = static_cast<u32>(stack_.size());
    u32 lowest = vertices_[v].visit = visit;
    for (const u32 next : vertices_[v].successors) {
      if (next == header) continue;
      const u32 seen = vertices_[next].visit;
      lowest = std::min(lowest, seen != 0 ? seen : find_components(next, header, components));
    }
    if (lowest != visit) return lowest;
    components.emplace_back(stack_.begin() + static_cast<std::ptrdiff_t>(depth), stack_.end());
    stack_.resize(depth);
    for (const u32 member : components.back()) vertices_[member].visit = finished;
    return finished;
  }

  /// The earliest vertex at which lanes enter the loop. The iterations are marked if there is no
  /// other entrance, and the only way back leaves a scope or enters one.
  u32 choose_header(const Component& loop) {
    const auto inside = [&](u32 v) { return std::find(loop.begin(), loop.end(), v) != loop.end(); };
    Component entrances;
    for (const u32 v : loop) {
      const std::vector<u32>& from = vertices_[v].predecessors;
      if (!std::all_of(from.begin(), from.end(), inside)) entrances.push_back(v);
    }
    const u32 header = *std::min_element(entrances.begin(), entrances.end(),
                                         [&](u32 a, u32 b) { return earlier(a, b); });
    const std::vector<u32>& from = vertices_[header].predecessors;
    const bool has_scope =
        vertices_[header].kind == Kind::enter_scope ||
        vertices_[*std::find_if(from.begin(), from.end(), inside)].kind == Kind::leave_scope;
    const bool is_marked = has_scope && std::count_if(from.begin(), from.end(), inside) == 1;
    vertices_[header].ends = entrances.size() != 1 ? Ends::open
                             : is_marked           ? Ends::marked
                                                   : Ends::at_header;
    return header;
  }

  std::vector<Vertex> vertices_{1};
  std::vector<u32> seen_;
  std::vector<u32> stack_;
  u32 ranks_ = 0;
};

}  // namespace dvrprof::detail
