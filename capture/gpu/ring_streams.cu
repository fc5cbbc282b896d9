#include "capture/gpu/ring_streams.hpp"
#include "dvrprof/decode/entry.hpp"
#include "dvrprof/detail/cuda_memory.hpp"

namespace run {
namespace {

using namespace dvrprof::detail;

constexpr u32 block_threads = 256;

struct ListedSlot {
  u64 key;
  u32 slot;
};

__global__ void list_slots(ChunkPool pool, ListedSlot* listed, u32* count) {
  const u32 slot = blockIdx.x * block_threads + threadIdx.x;
  if (slot < pool.warp_slots && is_chunk(pool.warps[slot].first))
    listed[atomicAdd(count, 1U)] = {pool.warps[slot].key, slot};
}

/// One warp for each stream: drops it, or fills in the pixel placeholders in its first 32 records.
__global__ void edit_first_records(ChunkPool pool, const RingStream* streams, u32 count) {
  const u64 index = (u64{blockIdx.x} * block_threads + threadIdx.x) / warp_size;
  const u32 i = threadIdx.x % warp_size;
  if (index >= count) return;
  const RingStream& stream = streams[index];
  u32& first = pool.warps[stream.slot].first;
  if (stream.is_dropped) {
    if (i == 0) first = no_chunk;
    return;
  }
  if (i >= pool.headers[first].fill.records()) return;
  Record& record = pool.chunk(first)[i];
  const u32 lane = __ffs(static_cast<int>(record.lanes)) - 1;
  const Record placeholder = pixel_placeholder(lane);
  if (record.info == placeholder.info && record.payload == placeholder.payload)
    record = {stream.pixels[lane], record.lanes, Record::describe(Kind::pixel, 0)};
}

}  // namespace

std::vector<RingStream> list_streams(const ChunkPool& pool) {
  if (pool.chunks == 0) return {};
  DeviceArray<ListedSlot> listed;
  DeviceArray<u32> count;
  list_slots<<<static_cast<u32>(divide_up(pool.warp_slots, block_threads)), block_threads>>>(
      pool, listed.reserve(pool.chunks), count.zeroed(1));
  check_cuda(cudaGetLastError(), "list the streams");
  std::vector<RingStream> streams;
  for (const ListedSlot& slot : download(listed.data(), download(count.data(), 1)[0]))
    streams.push_back({slot.key, slot.slot, false, {}});
  return streams;
}

void edit_streams(const ChunkPool& pool, const std::vector<RingStream>& streams) {
  if (streams.empty()) return;
  DeviceArray<RingStream> uploaded;
  const auto count = static_cast<u32>(streams.size());
  edit_first_records<<<static_cast<u32>(divide_up(u64{count} * warp_size, block_threads)),
                       block_threads>>>(pool, uploaded.upload(streams), count);
  check_cuda(cudaGetLastError(), "give the lanes their pixels");
  check_cuda(cudaDeviceSynchronize(), "give the lanes their pixels");
}

}  // namespace run
