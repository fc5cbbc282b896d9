// Expands a GPU's deferred records on the host: see deferred.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "dvrprof/record/coalesce.hpp"
#include "dvrprof/record/cuda/deferred.hpp"

namespace dvrprof::detail {

/// Every texture that has had a tag in the frame, by id. A handle may be destroyed and given out
/// again while the frame is open, so records hold these ids. Any thread may use it.
class FrameTextures {
 public:
  /// Takes a table as for find_texture(), and returns the id of each slot.
  std::vector<u32> enrol(const std::vector<TextureLayout>& slots) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::vector<u32> ids(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].handle == 0) continue;
      ids[i] = static_cast<u32>(std::find(layouts_.begin(), layouts_.end(), slots[i]) -
                                layouts_.begin());
      if (ids[i] == layouts_.size()) layouts_.push_back(slots[i]);
    }
    return ids;
  }

  std::vector<TextureLayout> layouts() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return layouts_;
  }

  /// What each lane of a deferred access touches. The lanes' records follow `header`.
  std::array<Footprint, warp_size> footprints(const Record* header) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::array<Footprint, warp_size> found{};
    const Record* next = header + 1;
    for_each_lane(header->lanes, [&](u32 lane) {
      found[lane] = Deferred::of(*header).footprint(*next++, layouts_.data());
    });
    return found;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<TextureLayout> layouts_{1};
};

/// Passes records on to write(first, count), with bursts in place of each deferred access. No such
/// access may be cut off at either end.
template <class Write>
void expand(const Record* records, u32 count, const FrameTextures& textures, const Write& write) {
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
