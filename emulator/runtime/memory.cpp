// The runtime calls that allocate memory, and the validation and ordering of copies and fills.
#include <algorithm>

#include "emulator/runtime/api.hpp"

namespace emulator {
namespace {

constexpr u64 pitch_alignment = 512;

u64 span(Rows rows, Box box) {
  return ((box.depth - 1) * rows.rows + box.height - 1) * rows.pitch + box.width;
}

// Calls f(byte offset in a, byte offset in b) for each row of `box`.
template <class F>
void for_rows(Rows a, Rows b, Box box, F f) {
  for (u64 z = 0; z < box.depth; z++)
    for (u64 y = 0; y < box.height; y++) f((z * a.rows + y) * a.pitch, (z * b.rows + y) * b.pitch);
}

enum class Side { invalid, pageable, pinned, device };

Side classify(Rows rows, Box box) {
  const Allocation* a = memory().find(rows.address);
  if (!a) return rows.address && !memory().in_arena(rows.address) ? Side::pageable : Side::invalid;
  if (!a->holds(rows.address, span(rows, box)) || (box.height > 1 && rows.pitch < box.width))
    return Side::invalid;
  return a->host_visible() ? Side::pinned : Side::device;
}

// The host pointer to one end of a copy or fill. Call it only when the work runs, since the memory
// may be freed while the work is queued.
u8* bytes_at(Rows rows, Side side) {
  if (side == Side::pageable) return static_cast<u8*>(to_pointer(rows.address));
  const Allocation* a = memory().find(rows.address);
  if (!a)
    die(exit_fault, format("a queued copy or fill uses 0x%lx: %s", rows.address,
                           memory().describe(rows.address).c_str()));
  return a->host(rows.address);
}

cudaError_t release(void* pointer, std::initializer_list<Allocation::Kind> kinds,
                    cudaError_t error = cudaErrorInvalidValue) {
  if (!pointer) return cudaSuccess;
  Lock lock;
  CHECKED(check_unsafe_call());
  wait_for_device();  // as cudaFree does, so a kernel that waits for this thread deadlocks
  if (graph_allocations().contains(pointer)) return cudaSuccess;
  Allocation* a = memory().find(to_address(pointer));
  FAIL_UNLESS(a && a->begin == to_address(pointer) && !a->freeing &&
                  std::count(kinds.begin(), kinds.end(), a->kind),
              error);
  memory().release(*a);
  return cudaSuccess;
}

}  // namespace

std::set<const void*>& graph_allocations() { return never_destroyed<std::set<const void*>>(); }

cudaError_t allocate(void** pointer, Allocation::Kind kind, size_t size, u32 flags) {
  FAIL_UNLESS(pointer, cudaErrorInvalidValue);
  *pointer = nullptr;
  CHECKED(check_unsafe_call());
  if (!size) return cudaSuccess;
  Allocation* a = memory().allocate(kind, size);
  FAIL_UNLESS(a, cudaErrorMemoryAllocation);
  a->flags = flags;
  *pointer = to_pointer(a->begin);
  return cudaSuccess;
}

cudaError_t copy(Rows to, Rows from, Box box, cudaMemcpyKind kind, Stream* stream, bool async) {
  FAIL_UNLESS(stream, cudaErrorInvalidResourceHandle);
  FAIL_UNLESS(unsigned(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (!box.width || !box.height || !box.depth) return cudaSuccess;
  FAIL_UNLESS(box.height == 1 || (to.pitch >= box.width && from.pitch >= box.width),
              cudaErrorInvalidPitchValue);
  Side to_side = classify(to, box), from_side = classify(from, box);
  auto agrees = [&](Side side, bool on_device) {
    return side != Side::invalid &&
           (kind == cudaMemcpyDefault || side != (on_device ? Side::pageable : Side::device));
  };
  FAIL_UNLESS(
      agrees(to_side, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice) &&
          agrees(from_side, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice),
      cudaErrorInvalidValue);

  // As in CUDA, pageable memory is never used after the call returns: the call either waits for the
  // copy or stages the source now.
  bool waits =
      async ? to_side == Side::pageable : to_side != Side::device || from_side != Side::device;
  if (!async) CHECKED(check_wait(*stream));
  std::vector<u8> staged;
  // A captured copy is not staged, since a graph rereads its source on each launch.
  if (from_side == Side::pageable && !waits && stream->capture.expired())
    staged.assign(bytes_at(from, from_side), bytes_at(from, from_side) + span(from, box));
  auto action = [=, staged = std::move(staged)] {
    u8* target = bytes_at(to, to_side);
    const u8* source = staged.empty() ? bytes_at(from, from_side) : staged.data();
    for_rows(to, from, box, [&](u64 a, u64 b) { std::memmove(target + a, source + b, box.width); });
  };
  const auto pitched = [&](Rows rows) {
    return cudaPitchedPtr{to_pointer(rows.address), std::max(rows.pitch, box.width), box.width,
                          std::max(rows.rows, box.height)};
  };
  const cudaMemcpy3DParms described{.srcPtr = pitched(from),
                                    .dstPtr = pitched(to),
                                    .extent = {box.width, box.height, box.depth},
                                    .kind = cudaMemcpyDefault};
  WorkPtr work = enqueue(*stream, {cudaGraphNodeTypeMemcpy, {std::move(action)}, described});
  if (waits) wait(work);
  return cudaSuccess;
}

cudaError_t fill(Rows to, int value, Box box, Stream* stream, bool async, u32 value_bytes) {
  FAIL_UNLESS(stream, cudaErrorInvalidResourceHandle);
  if (!box.width || !box.height || !box.depth) return cudaSuccess;
  if (!async) CHECKED(check_wait(*stream));
  Side side = classify(to, box);
  FAIL_UNLESS(side == Side::device || side == Side::pinned, cudaErrorInvalidValue);
  WorkPtr work;
  // A graph's node fills only one slice.
  for (u64 slice = 0; slice < box.depth; slice++, to.address += to.rows * to.pitch) {
    const auto action = [=] {
      u8* row = bytes_at(to, side);
      for (u64 y = 0; y < box.height; y++, row += to.pitch) {
        if (value_bytes == 1) std::memset(row, value, box.width);
        for (u64 x = 0; value_bytes > 1 && x < box.width; x += value_bytes)
          std::memcpy(row + x, &value, value_bytes);
      }
    };
    const cudaMemsetParams described{to_pointer(to.address),  to.pitch,
                                     unsigned(value),         value_bytes,
                                     box.width / value_bytes, box.height};
    work = enqueue(*stream, {cudaGraphNodeTypeMemset, {action}, described});
  }
  if (!async && side == Side::pinned) wait(work);
  return cudaSuccess;
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaMalloc(void** pointer, size_t size) {
  Lock lock;
  return allocate(pointer, Allocation::device, size);
}

cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned flags) {
  FAIL_UNLESS(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, cudaErrorInvalidValue);
  Lock lock;
  return allocate(pointer, Allocation::managed, size);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned flags) {
  constexpr unsigned known =
      cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
  FAIL_UNLESS((flags & ~known) == 0, cudaErrorInvalidValue);
  Lock lock;
  return allocate(pointer, Allocation::pinned, size, flags);
}

cudaError_t cudaMallocHost(void** pointer, size_t size) {
  return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  FAIL_UNLESS(pitch && (u128{width} + pitch_alignment) * height <= UINT64_MAX,
              cudaErrorInvalidValue);
  *pitch = round_up(width, pitch_alignment);
  return cudaMalloc(pointer, *pitch * height);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
  FAIL_UNLESS(pointer && u128{extent.height} * extent.depth <= UINT64_MAX, cudaErrorInvalidValue);
  pointer->xsize = extent.width, pointer->ysize = extent.height;
  return cudaMallocPitch(&pointer->ptr, &pointer->pitch, extent.width,
                         extent.height * extent.depth);
}

cudaError_t cudaFree(void* pointer) {
  return release(pointer, {Allocation::device, Allocation::managed});
}

cudaError_t cudaFreeHost(void* pointer) { return release(pointer, {Allocation::pinned}); }

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags) {
  Lock lock;
  FAIL_UNLESS(pointer && size && !memory().in_arena(to_address(pointer)), cudaErrorInvalidValue);
  Allocation* a = memory().register_host(to_address(pointer), size);
  FAIL_UNLESS(a, cudaErrorHostMemoryAlreadyRegistered);
  a->flags = flags;
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* pointer) {
  return release(pointer, {Allocation::registered}, cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned) {
  Lock lock;
  Allocation* a = memory().find(to_address(host_pointer));
  FAIL_UNLESS(a && a->host_visible(), cudaErrorInvalidValue);
  *device_pointer = host_pointer;
  return cudaSuccess;
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  Lock lock;
  Allocation* a = memory().find(to_address(pointer));
  FAIL_UNLESS(a && a->on_host(), cudaErrorInvalidValue);
  *flags = a->flags | cudaHostAllocMapped;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  Lock lock;
  void* p = const_cast<void*>(pointer);
  // Write member by member, since the struct is larger in CUDA 13 than in 12.
  const Allocation* a = memory().find(to_address(p));
  attributes->type = !a                  ? cudaMemoryTypeUnregistered
                     : a->on_host()      ? cudaMemoryTypeHost
                     : a->host_visible() ? cudaMemoryTypeManaged
                                         : cudaMemoryTypeDevice;
  attributes->device = a ? 0 : cudaInvalidDeviceId;
  attributes->devicePointer = a ? p : nullptr;
  attributes->hostPointer = !a || a->host_visible() ? p : nullptr;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  Lock lock;
  if (free) *free = options().memory - memory().used();
  if (total) *total = options().memory;
  return cudaSuccess;
}

// The emulator has no memory pools, so these calls only need to succeed.
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaSuccess; }

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int) {
  *pool = reinterpret_cast<cudaMemPool_t>(&memory());
  return cudaSuccess;
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return cudaDeviceGetDefaultMemPool(pool, device);
}
