#include "capture/process/repeats/saved_memory.hpp"

#include <algorithm>

#include "capture/process/repeats/differences.hpp"

namespace run {
namespace {

constexpr const char* copying_memory = "copy the memory that it writes";

void* address_of(const Buffer& buffer) {
  return reinterpret_cast<void*>(buffer.begin);  // NOLINT(*-no-int-to-ptr)
}

/// A copy of a whole CUDA array to linear memory, but for that memory's address.
cudaMemcpy3DParms copy_from_array(const Buffer& buffer) {
  cudaMemcpy3DParms copy{.srcArray = static_cast<cudaArray_t>(const_cast<void*>(buffer.array)),
                         .kind = cudaMemcpyDefault};
  cudaChannelFormatDesc texel{};
  unsigned flags = 0;
  check_cuda(cudaArrayGetInfo(&texel, &copy.extent, &flags, copy.srcArray), copying_memory);
  auto& [width, height, depth] = copy.extent;
  height = std::max<size_t>(height, 1), depth = std::max<size_t>(depth, 1);
  copy.dstPtr = {nullptr, width * (texel.x + texel.y + texel.z + texel.w) / 8, width, height};
  return copy;
}

/// Copies a buffer to `kept`, or back from there.
void copy_buffer(const Buffer& buffer, void* kept, bool is_restoring) {
  if (buffer.array == nullptr) {
    void *to = kept, *from = address_of(buffer);
    if (is_restoring) std::swap(to, from);
    return check_cuda(cudaMemcpyAsync(to, from, buffer.bytes, cudaMemcpyDefault), copying_memory);
  }
  cudaMemcpy3DParms copy = copy_from_array(buffer);
  copy.dstPtr.ptr = kept;
  if (is_restoring) std::swap(copy.srcArray, copy.dstArray), std::swap(copy.srcPtr, copy.dstPtr);
  check_cuda(cudaMemcpy3DAsync(&copy), copying_memory);
}

u8* room_for(DeviceArray<u8>& copy, u64 bytes) try {
  return copy.reserve(bytes);
} catch (const dvrprof::Error&) {
  throw dvrprof::Error("the GPU has no room for a copy of the memory that it may write");
}

void wait_for_copies() { check_cuda(cudaDeviceSynchronize(), copying_memory); }

}  // namespace

SavedMemory::SavedMemory(const std::vector<const Buffer*>& buffers) {
  for (const Buffer* buffer : buffers) {
    Part& part = parts_.emplace_back(Part{*buffer, buffer->bytes});
    if (buffer->array != nullptr) {
      const cudaMemcpy3DParms copy = copy_from_array(*buffer);
      room_for(part.staging,
               part.bytes = copy.dstPtr.pitch * copy.extent.height * copy.extent.depth);
    }
    copy_buffer(*buffer, room_for(part.before, part.bytes), false);
  }
  flags_.reserve(parts_.size());
  wait_for_copies();
}

std::vector<unsigned> SavedMemory::compare(bool with_output) {
  unsigned* flag = flags_.zeroed(parts_.size());
  for (Part& part : parts_) {
    if (part.buffer.array != nullptr) copy_buffer(part.buffer, part.staging.data(), false);
    find_difference(
        part.buffer.array != nullptr ? part.staging.data() : address_of(part.buffer),
        (with_output && part.output.data() != nullptr ? part.output : part.before).data(),
        part.bytes, flag++);
  }
  return download(flags_.data(), parts_.size());
}

void SavedMemory::find_changes() {
  const std::vector<unsigned> differs = compare(false);
  for (size_t i = 0; i < parts_.size(); ++i) parts_[i].is_changed = differs[i] != 0;
}

void SavedMemory::keep_output() {
  for (Part& part : parts_) {
    if (part.is_changed) copy_buffer(part.buffer, room_for(part.output, part.bytes), false);
  }
  wait_for_copies();
}

bool SavedMemory::has_same_output() { return std::ranges::count(compare(true), 1U) == 0; }

void SavedMemory::restore() {
  for (const Part& part : parts_) {
    if (part.is_changed) copy_buffer(part.buffer, part.before.data(), true);
  }
  wait_for_copies();
}

void SavedMemory::restore_all() {
  const std::vector<unsigned> differs = compare(false);
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (differs[i] != 0) copy_buffer(parts_[i].buffer, parts_[i].before.data(), true);
  }
  wait_for_copies();
}

}  // namespace run
