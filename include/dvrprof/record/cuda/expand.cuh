// Expands the deferred records of a finished frame on the GPU: see deferred.hpp.
//
// A warp rewrites one chunk of the ring. Bursts mostly take less room than the operands did. Where
// they take more, it links fresh chunks in after its own.
#pragma once

#include <vector>

#include "dvrprof/detail/cuda_memory.hpp"
#include "dvrprof/record/cuda/claim.cuh"
#include "dvrprof/record/cuda/deferred.hpp"
#include "dvrprof/record/cuda/expander.hpp"

namespace dvrprof::detail {

struct ExpandJob {
  static constexpr u32 block_warps = 4;

  Ring ring;
  const TextureLayout* textures;
  u64 rows_taken[ring_shards];  ///< RingCounters::chunks_taken as the frame left it.
};

#ifdef __CUDA_ARCH__

/// Writes over a chunk, and goes on in fresh ones. The whole warp must call each function.
class ChunkRewriter {
 public:
  __device__ ChunkRewriter(const Ring& ring, u32 chunk)
      : ring_(ring), first_(chunk), chunk_(chunk) {}

  /// Whether the ring has had no further chunk. The chunk's header is then as it was.
  __device__ bool has_failed() const { return chunk_ == overflow_chunk; }

  __device__ void write(const Record& record) {
    if (fill_.records() == chunk_records) take_next_chunk();
    if (has_failed()) return;
    if (is_lowest_of(all_lanes)) ring_.chunk(chunk_)[fill_.records()] = record;
    fill_.bits += Fill::make(1, record.starts_burst() ? 1 : 0).bits;
  }

  __device__ void commit() {
    close_chunk(ring_.headers[first_].next);
    if (!is_lowest_of(all_lanes)) return;
    ring_.headers[first_].fill = first_header_.fill;
    ring_.headers[first_].next = first_header_.next;
  }

 private:
  __device__ void take_next_chunk() {
    const u32 taken = is_lowest_of(all_lanes) ? take_chunks(ring_, first_, 1, 0) : no_chunk;
    const u32 next = __shfl_sync(all_lanes, taken, 0);
    close_chunk(next);
    chunk_ = next;
    fill_ = {};
  }

  __device__ void close_chunk(u32 next) {
    if (chunk_ == first_) {
      first_header_ = {fill_, next, 0};
    } else if (is_lowest_of(all_lanes)) {
      ring_.headers[chunk_] = {fill_, next, 0};
    }
  }

  const Ring& ring_;
  u32 first_, chunk_;
  Fill fill_{};
  ChunkHeader first_header_{};
};

/// The bits that any lane of the warp has.
static __device__ inline u32 or_of_lanes(u32 bits) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(all_lanes, bits);
#else
#pragma unroll
  for (int step = 1; step < 32; step *= 2) bits |= __shfl_xor_sync(all_lanes, bits, step);
  return bits;
#endif
}

/// Writes one request of the lanes' footprints as a burst. Each turn of the loop settles a sector:
/// that of the first piece which is left of the lowest lane. `info` is from Record::describe.
static __device__ inline void write_pieces(ChunkRewriter& out, u32 info,
                                           Piece (&pieces)[Footprint::max_pieces]) {
  for (u32 flag = Record::first_flag;; flag = 0) {
    u64 address = 0;
    bool has_piece = false;
#pragma unroll
    for (u32 i = Footprint::max_pieces; i-- != 0;) {
      address = pieces[i].bytes != 0 ? pieces[i].address : address;
      has_piece |= pieces[i].bytes != 0;
    }
    const u32 waiting = __ballot_sync(all_lanes, has_piece);
    if (waiting == 0) return;
    address = __shfl_sync(all_lanes, address, __ffs(static_cast<int>(waiting)) - 1);
    u32 bytes = 0;
#pragma unroll
    for (Piece& piece : pieces) {
      if ((piece.address ^ address) >> sector_shift != 0) continue;
      bytes |= piece.bytes;
      piece.bytes = 0;
    }
    const u32 used = __popc(or_of_lanes(bytes));
    out.write(Record::of_sector(address, __ballot_sync(all_lanes, bytes != 0), info + flag, used));
  }
}

/// The lanes' records follow `header`.
static __device__ inline void expand_access(ChunkRewriter& out, const Record* header,
                                            const ExpandJob& job) {
  const Deferred access = Deferred::of(*header);
  Footprint footprint{};
  if ((header->lanes >> threadIdx.x % warp_size & 1) != 0)
    footprint = access.footprint(header[1 + __popc(header->lanes & lanes_below())], job.textures);
  if (is_trilinear(access.kind, footprint.requests))
    job.ring.sites[header->site()].is_trilinear = 1;
  for (u32 request = 0; !out.has_failed(); ++request) {
    const bool is_active = request < footprint.requests;
    const u32 active = __popc(__ballot_sync(all_lanes, is_active));
    if (active == 0) return;
    Piece pieces[Footprint::max_pieces];
#pragma unroll
    for (u32 i = 0; i < Footprint::max_pieces; ++i)
      pieces[i] = is_active ? footprint.piece(access.kind, request, i) : Piece{0, 0};
    write_pieces(out, Record::describe(access.kind, header->site(), active), pieces);
  }
}

/// `copy` is room for the chunk's records, in shared memory.
static __device__ inline void expand_chunk(const ExpandJob& job, u32 chunk, Record* copy) {
  const u32 lane = threadIdx.x % warp_size;
  const u32 count = job.ring.headers[chunk].fill.records();
  Record* const records = job.ring.chunk(chunk);
  bool any_deferred = false;
  for (u32 i = lane; i < count; i += warp_size) {
    copy[i] = records[i];
    any_deferred |= copy[i].kind() == Kind::deferred;
  }
  __syncwarp();
  if (!__any_sync(all_lanes, any_deferred)) return;

  ChunkRewriter out(job.ring, chunk);
  for (u32 i = 0; i < count; ++i) {
    if (copy[i].kind() != Kind::deferred) {
      out.write(copy[i]);
    } else {
      expand_access(out, &copy[i], job);
      i += __popc(copy[i].lanes);
    }
  }
  __syncwarp();
  if (!out.has_failed()) return out.commit();
  for (u32 i = lane; i < count; i += warp_size) records[i] = copy[i];
  if (lane == 0) atomicOr(&job.ring.counters->notices, u32{deferred_left});
}

#endif  // __CUDA_ARCH__

static __global__ void expand_chunks([[maybe_unused]] const __grid_constant__ ExpandJob job) {
#ifdef __CUDA_ARCH__
  __shared__ Record copies[ExpandJob::block_warps][chunk_records];
  const u32 warp = threadIdx.x / warp_size;
  const u32 index = blockIdx.x * ExpandJob::block_warps + warp;
  // Chunks that are taken during this kernel have other writers, and nothing to expand.
  if (index < job.ring.chunks && index / ring_shards < job.rows_taken[index % ring_shards])
    expand_chunk(job, index + 1, copies[warp]);
#endif
}

/// If the ring runs out of chunks, some stay as they are, and deferred_left is set.
inline void expand_on_gpu(const Ring& ring, const RingCounters& counted,
                          const std::vector<TextureLayout>& textures) {
  const u32 chunks = counted.highest_chunk(ring.chunks);
  if (chunks == 0) return;
  DeviceArray<TextureLayout> layouts;
  ExpandJob job{ring, layouts.upload(textures), {}};
  for (u32 shard = 0; shard < ring_shards; ++shard)
    job.rows_taken[shard] = counted.chunks_taken[shard].value;
  void* arguments[] = {&job};
  const char* const doing = "expand the texture fetches and ranges";
  check_cuda(cudaLaunchKernel(reinterpret_cast<const void*>(expand_chunks),
                              static_cast<u32>(divide_up(chunks, ExpandJob::block_warps)),
                              ExpandJob::block_warps * warp_size, arguments, 0, nullptr),
             doing);
  check_cuda(cudaDeviceSynchronize(), doing);
}

}  // namespace dvrprof::detail
