// Expands a GPU's deferred records on the host: see deferred.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "dvrprof/decode/coalesce.hpp"
#include "dvrprof/record/cuda/deferred.hpp"

namespace dvrprof::detail {

/// Every texture that has had a tag in the frame, by id. A handle may be destroyed and given out
/// again while the frame is open, so records hold these ids. Any thread may use it.
class FrameTextures {
 public:
  /// Takes a table from make_texture_table(), and returns the id of each slot.
  std::vector<u32> enrol(const std::vector<TextureLayout>& slots) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::vector<u32> ids(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].handle == 0) continue;
      u32& latest = latest_ids_[slots[i].handle];
      if (!(layouts_[latest] == slots[i])) {
        latest = static_cast<u32>(layouts_.size());
        layouts_.push_back(slots[i]);
      }
      ids[i] = latest;
    }
    return ids;
  }

  std::vector<TextureLayout> layouts() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return layouts_;
  }

  /// What each lane of a deferred access touches. The lanes' records follow `header`.
  std::array<Footprint, warp_size> footprints(const Record* header) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::array<Footprint, warp_size> found{};
    const Record* next = header + 1;
    for_each_lane(header->lanes, [&](u32 lane) {
      found[lane] = Deferred::of(*header).footprint(*next++, layouts_.data());
      if (is_trilinear(Deferred::of(*header).kind, found[lane].requests))
        trilinear_sites_[header->site()] = true;
    });
    return found;
  }

  /// Whether footprints() has met a trilinear fetch of that site.
  bool has_met_trilinear(u32 site) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return trilinear_sites_[site];
  }

 private:
  mutable std::mutex mutex_;
  std::vector<TextureLayout> layouts_{1};
  std::map<u64, u32> latest_ids_;  ///< By handle.
  std::vector<bool> trilinear_sites_ = std::vector<bool>(max_sites + 1);
};

/// Passes records on to write(first, count), with bursts in place of each deferred access. No such
/// access may be cut off at either end.
template <class Write>
void expand(const Record* records, u32 count, FrameTextures& textures, const Write& write) {
  struct {
    const Write& write;
  } out{write};
  for (const Record* const end = records + count; records != end;) {
    const Record* const header = std::find_if(
        records, end, [](const Record& record) { return record.kind() == Kind::deferred; });
    if (header != records) write(records, static_cast<u32>(header - records));
    if (header == end) return;
    write_footprints(out, Deferred::of(*header).kind, header->site(), textures.footprints(header));
    records = header + 1 + __builtin_popcount(header->lanes);
  }
}

}  // namespace dvrprof::detail
