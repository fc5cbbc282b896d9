// Creating and destroying streams and events.
#include <algorithm>
#include <set>

#include "emulator/runtime/api.hpp"

using namespace emulator;

namespace {

constexpr int lowest_priority = 0, highest_priority = -5;

std::set<cudaEvent_t>& events() { return never_destroyed<std::set<cudaEvent_t>>(); }

}  // namespace

bool emulator::is_event(cudaEvent_t handle) { return events().count(handle); }

Stream* emulator::stream_for(cudaStream_t handle, bool per_thread_default) {
  if (!handle) handle = per_thread_default ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return &legacy_stream();
  if (handle != cudaStreamPerThread) return find_stream(handle);
  thread_local Stream& own = new_stream(true, lowest_priority);
  return &own;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  FAIL_UNLESS(stream && flags <= cudaStreamNonBlocking, cudaErrorInvalidValue);
  Lock lock;
  *stream = reinterpret_cast<cudaStream_t>(&new_stream(
      flags != cudaStreamNonBlocking, std::clamp(priority, highest_priority, lowest_priority)));
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  Lock lock;
  Stream* stream = find_stream(handle);
  FAIL_UNLESS(stream, cudaErrorInvalidResourceHandle);
  stream->destroyed = true;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  if (lowest) *lowest = lowest_priority;
  if (highest) *highest = highest_priority;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  constexpr unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
  FAIL_UNLESS(event && (flags & ~known) == 0, cudaErrorInvalidValue);
  Lock lock;
  events().insert(*event = new CUevent_st{flags});
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  Lock lock;
  FAIL_UNLESS(events().erase(event), cudaErrorInvalidResourceHandle);
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  Lock lock;
  FAIL_UNLESS(is_event(event), cudaErrorInvalidResourceHandle);
  CHECKED(check_wait(*event));
  return poll(event->marker) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  Lock lock;
  FAIL_UNLESS(is_event(event), cudaErrorInvalidResourceHandle);
  CHECKED(check_wait(*event));
  wait(event->marker);
  return cudaSuccess;
}

cudaError_t emulator::elapsed_time(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  Lock lock;
  for (cudaEvent_t event : {start, end})
    FAIL_UNLESS(is_event(event) && event->marker && !(event->flags & cudaEventDisableTiming),
                cudaErrorInvalidResourceHandle);
  if (!poll(start->marker) || !poll(end->marker)) return cudaErrorNotReady;
  *milliseconds = float((end->marker->done_at - start->marker->done_at) * 1e3);
  return cudaSuccess;
}
