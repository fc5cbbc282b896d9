// Moves the streams of a finished frame from the ring to the host.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "dvrprof/record/cuda/decoder.hpp"
#include "dvrprof/trace/host_trace.hpp"

namespace dvrprof::detail {

/// Calls visit(slab, first) for each part of a device array, which may be too large to copy whole.
template <class T, class Visit>
void for_each_slab(const T* array, u64 size, const Visit& visit) {
  constexpr u64 slab_size = (u64{8} << 20) / sizeof(T);
  for (u64 first = 0; first < size; first += slab_size)
    visit(download(array + first, std::min(slab_size, size - first)), first);
}

class RingReader {
 public:
  RingReader(const Ring& ring, Decoder& decoder, HostTrace& host)
      : ring_(ring), decoder_(decoder), host_(host) {}

  /// Moves all streams to the host. Decodes the extents that the GPU left, and sums their lanes.
  u64 move_all(const RingCounters& counted) {
    for (u32 shard = 0; shard < ring_shards; ++shard) {
      first_index_[shard] = links_.size();
      const u32 first = ring_.shard_begin(shard);
      const u32 end = first + ring_.used_chunks(shard, counted);
      for (u32 id = first; id < end;) id = read_slab(id, end);
    }
    for (const WarpSlot& warp : warps_) {
      std::vector<Page> list;
      for (u32 id = warp.first; is_chunk(id);) {
        const u32 shard = (id - 1) / ring_.shard_chunks;
        const Link& link = links_.at(first_index_[shard] + id - ring_.shard_begin(shard));
        list.insert(list.end(), pages_.data() + link.first_page, pages_.data() + link.end_page);
        id = link.next;
      }
      if (!list.empty()) host_.prepend(WarpKey{warp.key}, list);
    }
    return lanes_;
  }

  /// Receives decoded records: Decoder::decode() uses this object as its sink.
  void write(const Record* records, u32 count) {
    draft_.write_all(records, count);
    if (draft_.bytes() >= HostTrace::page_bytes) store_draft();
  }

 private:
  /// The pages that one chunk or extent has become, and the chunk that follows it in its stream.
  struct Link {
    std::size_t first_page, end_page;
    u32 next;
  };

  /// Moves up to a slab of the chunks [first, end) to the host. Returns the first id not moved.
  u32 read_slab(u32 first, u32 end) {
    constexpr u32 slab_chunks = 4096;
    const u32 count = std::min(end - first, slab_chunks + max_extent_chunks);
    const std::vector<Record> records = download(ring_.chunk(first), u64{count} * chunk_records);
    const std::vector<ChunkHeader> headers = download(ring_.headers + first, count);
    const std::vector<Extent> extents = download(ring_.extents + first, count);
    const std::vector<WarpSlot> warps = download(ring_.warps + first, count);
    u32 i = 0;
    for (u32 size = 0; i < std::min(count, slab_chunks); i += size) {
      const Record* const chunk = &records[std::size_t{i} * chunk_records];
      const std::size_t first_page = pages_.size();
      if (extents[i].chunks != 0) {
        lanes_ += decoder_.decode(*this, reinterpret_cast<const EntryUnit*>(chunk),
                                  used_units(first + i, extents[i]), extents[i].textures);
      } else {
        write(chunk, headers[i].fill.records());
      }
      store_draft();
      size = std::max<u32>(extents[i].chunks, 1);
      links_.resize(links_.size() + size, {first_page, pages_.size(), headers[i].next});
      if (is_chunk(warps[i].first)) warps_.push_back(warps[i]);
    }
    return first + i;
  }

  /// The units that hold entries in extent `id`. The first call downloads the cursors to find out.
  u32 used_units(u32 id, const Extent& extent) {
    if (open_extents_.empty()) {
      open_extents_[no_chunk] = 0;
      for_each_slab(ring_.cursors, ring_.cursor_slots, [&](const std::vector<Cursor>& slab, u64) {
        for (const Cursor& cursor : slab) {
          if (is_chunk(cursor.extent)) open_extents_[cursor.extent] = cursor.used_units();
        }
      });
    }
    const auto open = open_extents_.find(id);
    return std::min(open == open_extents_.end() ? extent.units : open->second,
                    extent.chunks * chunk_records);
  }

  void store_draft() {
    if (draft_.bytes() != 0) pages_.push_back(host_.store(draft_));
    draft_.clear();
  }

  const Ring& ring_;
  Decoder& decoder_;
  HostTrace& host_;
  PageDraft draft_;
  std::vector<Page> pages_;
  std::vector<Link> links_;  ///< For each chunk that was handed out, shard after shard.
  std::size_t first_index_[ring_shards] = {};  ///< Where each shard begins in `links_`.
  std::vector<WarpSlot> warps_;
  std::map<u32, u32> open_extents_;  ///< Units used in each extent that still has a cursor.
  u64 lanes_ = 0;
};

}  // namespace dvrprof::detail
