// Stream capture, which builds a graph from the calls that put work into streams.
#pragma once

#include <map>
#include <thread>

#include "emulator/runtime/graph.hpp"

namespace emulator {

// A stream capture in progress. Other streams join it by waiting for an event recorded in it.
struct Capture {
  Stream* origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  u64 id;
  bool invalidated = false;
  std::unique_ptr<CUgraph_st> graph = std::make_unique<CUgraph_st>();
  // By stream id: the nodes that the stream's next node will wait for.
  std::map<u64, std::vector<cudaGraphNode_t>> last_nodes{};
};

// Call the functions below with the Lock held.
cudaError_t begin_capture(Stream& stream, cudaStreamCaptureMode mode);
cudaError_t end_capture(Stream& stream, cudaGraph_t* graph);
cudaStreamCaptureStatus capture_status(const Stream& stream);

// Submits the node's work to the stream. If the stream is capturing, adds the node to its graph
// instead and returns null.
WorkPtr enqueue(Stream& stream, CUgraphNode_st node);

void record_event(Stream& stream, CUevent_st& event);
cudaError_t wait_for_event(Stream& stream, const CUevent_st& event);

// Checks for calls that are illegal during a capture. Each returns CUDA's error for the call, and
// invalidates the capture.
cudaError_t check_use(Stream& stream);   // use of the legacy stream while a blocking one captures
cudaError_t check_wait(Stream& stream);  // waiting for a capturing stream
cudaError_t check_wait(const CUevent_st& event);  // waiting for a captured event
cudaError_t check_device_wait();                  // waiting for the whole device
cudaError_t check_unsafe_call();  // a call such as cudaMalloc, if the capture mode forbids it

}  // namespace emulator
