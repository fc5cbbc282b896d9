// Particles are opaque, and the nearest in a sub-pixel wins. With a density of extinction over
// footprint, a ray stays clear as often as the emission-absorption model says. An item is a cell,
// and an iteration is a candidate particle.
#pragma once

#include <dvrprof/scheduler.hpp>

#include "common/optics.hpp"
#include "pbvr/geometry.hpp"

namespace examples {

/// The candidates are the events of a Poisson process that runs for as long as their mean number.
/// So their count takes no loop of its own.
struct CellItem {
  static constexpr float unit = 1 << 24;
  static constexpr long long fresh = -1;

  unsigned cell, particle;
  long long left;  ///< Of that time, after the next candidate, times `unit`.
};

/// A tetrahedron in the camera's space.
struct ViewedCell {
  float3 corners[4];
  float4 scalars;

  /// The least and the greatest image coordinates.
  __host__ __device__ Box bounds(const Projection& projection) const {
    Box box{{INFINITY, INFINITY, 0}, {-INFINITY, -INFINITY, 0}};
    for (const float3 corner : corners) {
      const float2 at = projection.to_image(corner);
      box = {lower(box.low, {at.x, at.y, 0}), upper(box.high, {at.x, at.y, 0})};
    }
    return box;
  }

  __host__ __device__ float volume() const {
    const float3 a = corners[0];
    return fabsf(dot(corners[1] - a, cross(corners[2] - a, corners[3] - a))) / 6;
  }

  __host__ __device__ float3 point_at(float4 w) const {
    return w.x * corners[0] + w.y * corners[1] + w.z * corners[2] + w.w * corners[3];
  }
  __host__ __device__ float scalar_at(float4 w) const {
    return w.x * scalars.x + w.y * scalars.y + w.z * scalars.z + w.w * scalars.w;
  }
};

struct ScatterParticles {
  struct State {
    CellItem item;
    ViewedCell cell;
    float density;  ///< Of candidates.
  };

  const float3* vertices;
  const uint4* tetrahedra;
  const float* scalars;
  /// Element a * entries + b is the greatest extinction of the transfer function's entries a to b,
  /// since a peak can lie between the corners' values. It is per unit of the camera's space.
  const float* extinctions;
  int entries;
  Projection projection;
  int subpixels;
  bool classic;
  RandomKey key;
  unsigned long long* nearest;  ///< By sub-pixel: a depth above an entry, or all ones.

  __host__ __device__ ViewedCell load_cell(unsigned index) const {
    const uint4 t = DVRPROF_LOAD(tetrahedra[index]);
    const float3 a = DVRPROF_LOAD(vertices[t.x]);
    const float3 b = DVRPROF_LOAD(vertices[t.y]);
    const float3 c = DVRPROF_LOAD(vertices[t.z]);
    const float3 d = DVRPROF_LOAD(vertices[t.w]);
    return {{projection.to_view(a), projection.to_view(b), projection.to_view(c),
             projection.to_view(d)},
            {DVRPROF_LOAD(scalars[t.x]), DVRPROF_LOAD(scalars[t.y]), DVRPROF_LOAD(scalars[t.z]),
             DVRPROF_LOAD(scalars[t.w])}};
  }

  /// Of candidates: none in a cell that is out of view.
  __host__ __device__ float density_in(const ViewedCell& cell) const {
    const Box box = cell.bounds(projection);
    if (box.high.x < 0 || box.high.y < 0 || box.low.x > static_cast<float>(projection.width) ||
        box.low.y > static_cast<float>(projection.height)) {
      return 0;
    }
    constexpr float4 middle = {0.25F, 0.25F, 0.25F, 0.25F};
    int low = nearest_entry(cell.scalar_at(middle), entries), high = low;
    float footprint = projection.footprint(cell.point_at(middle));
    if (!classic) {
      const float4 s = cell.scalars;
      low = min(low, nearest_entry(fminf(fminf(s.x, s.y), fminf(s.z, s.w)), entries));
      high = nearest_entry(fmaxf(fmaxf(s.x, s.y), fmaxf(s.z, s.w)), entries);
      // Depth and cosine are each least at a corner.
      float side = INFINITY, cosine = 1;
      for (const float3 corner : cell.corners) {
        side = fminf(side, projection.side_at(corner.z));
        cosine = fminf(cosine, projection.cosine_at(corner));
      }
      footprint = side * side * cosine;
    }
    const float density = DVRPROF_LOAD(extinctions[low * entries + high]) / footprint;
    return classic ? fminf(density, 1) : density;
  }

  __device__ CellItem seed(unsigned long long index) const {
    return {static_cast<unsigned>(index), 0, CellItem::fresh};
  }

  __device__ State resume(CellItem item) const {
    bind_to(item.cell);
    const ViewedCell cell = load_cell(item.cell);
    const float density = density_in(cell);
    if (item.left == CellItem::fresh) {
      // A uniform first gap and then gaps of 1 round the mean up or down at random.
      const float uniform = key.then(item.cell).uniform(0);
      item.left = ticks(density * cell.volume()) - ticks(classic ? uniform : -logf(uniform));
    }
    return {item, cell, density};
  }

  __device__ CellItem suspend(const State& state) const { return state.item; }

  /// Returns whether the cell has more.
  __device__ bool iterate(State& state, unsigned particles) const {
    CellItem& item = state.item;
#pragma unroll 1
    for (; particles != 0 && item.left > 0; --particles, ++item.particle) {
      DVRPROF_LOOP("particle");
      const RandomKey place = place_of(item, 0), fate = place.then(0);
      item.left -= gap_after(fate);
      try_candidate(state, place, fate);
    }
    return item.left > 0;
  }

  // The same iteration in parts, for splitting. The gaps are integers, so their sum is exact in any
  // order, and a split cell has the same particles.
  using Probe = long long;

  __device__ bool is_live(const State& state) const { return state.item.left > 0; }
  __device__ unsigned expected(const State& state) const {
    return is_live(state)
               ? static_cast<unsigned>(state.item.left / static_cast<long long>(CellItem::unit))
               : 0;
  }
  __device__ bool probe(const State& state, unsigned ahead, Probe& gap) const {
    gap = gap_after(place_of(state.item, ahead).then(0));
    return true;
  }
  __device__ Probe combine(Probe earlier, Probe later) const { return earlier + later; }
  __device__ void fold(State& state, Probe gap) const { state.item.left -= gap; }
  __device__ void advance(State& state, unsigned particles) const {
    state.item.particle += particles;
  }
  __device__ void finish(const State& /*state*/) const {}

  __device__ void commit(const State& state, unsigned ahead) const {
    DVRPROF_LOOP("particle");
    const RandomKey place = place_of(state.item, ahead);
    try_candidate(state, place, place.then(0));
  }

 private:
  __device__ RandomKey place_of(const CellItem& item, unsigned ahead) const {
    return key.then(item.cell).then(item.particle + ahead);
  }
  __device__ long long gap_after(RandomKey fate) const {
    return ticks(classic ? 1 : -logf(fate.uniform(0)));
  }

  /// Draws the candidate, unless it is rejected.
  __device__ void try_candidate(const State& state, RandomKey place, RandomKey fate) const {
    const float4 weights = uniform_weights(place);
    const float3 point = state.cell.point_at(weights);
    const int entry = nearest_entry(state.cell.scalar_at(weights), entries);
    const bool kept = classic || fate.uniform(1) * state.density * projection.footprint(point) <
                                     DVRPROF_LOAD(extinctions[entry * entries + entry]);
    if (kept) draw(point, entry);
  }

  static __device__ long long ticks(float time) {
    return static_cast<long long>(time * CellItem::unit);
  }

  /// The cell's work is for the pixels around its projection. That is needed before the first
  /// hooked load, so these loads are the profile's own; without hooks the compiler drops them.
  __device__ void bind_to(unsigned index) const {
    const uint4 t = tetrahedra[index];
    const auto corner = [&](unsigned vertex) { return projection.to_view(vertices[vertex]); };
    const Box box =
        ViewedCell{{corner(t.x), corner(t.y), corner(t.z), corner(t.w)}, {}}.bounds(projection);
    const auto pixel = [&](float at) {
      return static_cast<int>(floorf(fminf(fmaxf(at, -1), 1e6F) / static_cast<float>(subpixels)));
    };
    const int x = pixel(box.low.x), y = pixel(box.low.y);
    const int right = pixel(box.high.x), bottom = pixel(box.high.y);
    if (right < 0 || bottom < 0 || x * subpixels >= projection.width ||
        y * subpixels >= projection.height) {
      return;
    }
    DVRPROF_TILE(x, y, right - x + 1, bottom - y + 1);
  }

  __device__ void draw(float3 point, int entry) const {
    const float2 at = projection.to_image(point);
    if (point.z > projection.nearest() && at.x >= 0 &&
        at.x < static_cast<float>(projection.width) && at.y >= 0 &&
        at.y < static_cast<float>(projection.height)) {
      const int index = static_cast<int>(at.y) * projection.width + static_cast<int>(at.x);
      // Positive floats are ordered as their bits are.
      const unsigned long long depth = __float_as_uint(point.z);
      atomicMin(DVRPROF_ATOMIC(&nearest[index]), depth << 32 | static_cast<unsigned>(entry));
    }
  }
};

}  // namespace examples
