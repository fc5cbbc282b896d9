// CUDA graphs, as stream capture makes them.
#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <thread>

#include "emulator/device/device.hpp"

namespace emulator {

// A capture in progress. Streams other than the origin join it by waiting for one of its events.
struct Capture {
  // By a stream's id: how many of the nodes that it added come before some point.
  using Progress = std::map<u64, u64>;

  Stream* origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  u64 id;
  bool invalidated = false;
  std::vector<Work> nodes{};  // in the order of the calls, which is one that the graph allows
  std::map<u64, Progress> progress{};  // at the end of each stream, by its id
};

// All of these need the lock.
cudaError_t begin_capture(Stream& stream, cudaStreamCaptureMode mode);
cudaError_t end_capture(Stream& stream, cudaGraph_t* graph);
cudaError_t launch_graph(cudaGraphExec_t graph, Stream& stream);
cudaStreamCaptureStatus capture_status(const Stream& stream);

// Adds the work to the stream's capture, if it has one, and returns null. Otherwise submits it.
WorkPtr enqueue(Stream& stream, Work work);

void record_event(Stream& stream, CUevent_st& event);
cudaError_t wait_for_event(Stream& stream, const CUevent_st& event);

// These return the error that a GPU gives during a capture, and then invalidate that capture.
cudaError_t check_use(Stream& stream);   // the legacy stream may not depend on a captured one
cudaError_t check_wait(Stream& stream);  // nobody may wait for a captured stream
cudaError_t check_wait(const CUevent_st& event);  // nor for an event in one
cudaError_t check_device_wait();                  // nor for the device
cudaError_t check_unsafe_call();  // such as cudaMalloc, which the capture's mode may forbid

}  // namespace emulator
