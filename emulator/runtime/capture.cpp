#include "emulator/runtime/capture.hpp"

#include <algorithm>
#include <list>
#include <ranges>
#include <set>

#include "emulator/runtime/api.hpp"

namespace emulator {
namespace {

struct Captures {
  std::list<std::shared_ptr<Capture>> open;
  u64 next_id = 1;
};

Captures& captures() { return never_destroyed<Captures>(); }

thread_local cudaStreamCaptureMode own_mode = cudaStreamCaptureModeGlobal;

template <class Forbids>
cudaError_t invalidate_if(cudaError_t error, const Forbids& forbids) {
  bool any = false;
  for (auto& capture : captures().open)
    if (forbids(*capture)) any = capture->invalidated = true;
  return any ? fail(error) : cudaSuccess;
}

// Whether the origin stream has waited for every node. A node follows those that it waits for.
bool is_joined(Capture& capture) {
  const std::vector<cudaGraphNode_t>& last = capture.last_nodes[capture.origin->id];
  std::set<const CUgraphNode_st*> awaited(last.begin(), last.end());
  for (const CUgraphNode_st& node : std::views::reverse(capture.graph->nodes)) {
    if (!awaited.contains(&node)) return false;
    awaited.insert(node.after.begin(), node.after.end());
  }
  return true;
}

}  // namespace

cudaError_t begin_capture(Stream& stream, cudaStreamCaptureMode mode) {
  FAIL_UNLESS(&stream != &legacy_stream(), cudaErrorStreamCaptureUnsupported);
  FAIL_UNLESS(stream.capture.expired(), cudaErrorIllegalState);
  stream.capture = captures().open.emplace_back(std::make_shared<Capture>(
      Capture{&stream, mode, std::this_thread::get_id(), captures().next_id++}));
  return cudaSuccess;
}

cudaError_t end_capture(Stream& stream, cudaGraph_t* graph) {
  const std::shared_ptr<Capture> capture = stream.capture.lock();
  FAIL_UNLESS(graph, cudaErrorInvalidValue);
  FAIL_UNLESS(capture, cudaErrorIllegalState);
  *graph = nullptr;
  capture->invalidated |= capture->origin != &stream;
  FAIL_UNLESS(capture->origin == &stream, cudaErrorStreamCaptureUnmatched);
  captures().open.remove(capture);
  FAIL_UNLESS(capture->mode == cudaStreamCaptureModeRelaxed ||
                  capture->thread == std::this_thread::get_id(),
              cudaErrorStreamCaptureWrongThread);
  FAIL_UNLESS(!capture->invalidated, cudaErrorStreamCaptureInvalidated);
  FAIL_UNLESS(is_joined(*capture), cudaErrorStreamCaptureUnjoined);
  return answer(graph, add_graph(capture->graph.release()));
}

cudaStreamCaptureStatus capture_status(const Stream& stream) {
  const std::shared_ptr<Capture> capture = stream.capture.lock();
  return !capture               ? cudaStreamCaptureStatusNone
         : capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                : cudaStreamCaptureStatusActive;
}

WorkPtr enqueue(Stream& stream, CUgraphNode_st node) {
  if (const std::shared_ptr<Capture> capture = stream.capture.lock()) {
    CUgraphNode_st& added = capture->graph->nodes.emplace_back(std::move(node));
    added.after = std::exchange(capture->last_nodes[stream.id], {&added});
    return nullptr;
  }
  if (node.type == cudaGraphNodeTypeKernel)
    node.launch().number = next_launch_number(), node.launch().grid_id = next_grid_id();
  return submit(stream, std::move(node.work));
}

void record_event(Stream& stream, CUevent_st& event) {
  const std::shared_ptr<Capture> capture = stream.capture.lock();
  event.capture = capture;
  event.marker = capture ? nullptr : submit(stream, {});
  if (capture) event.last_nodes = capture->last_nodes[stream.id];
}

cudaError_t wait_for_event(Stream& stream, const CUevent_st& event) {
  const std::shared_ptr<Capture> own = stream.capture.lock(), other = event.capture.lock();
  if (!other) {
    if (!event.marker) return cudaSuccess;
    CHECKED(invalidate_if(cudaErrorStreamCaptureIsolation,
                          [&](const Capture& capture) { return &capture == own.get(); }));
    submit(stream, {.after = {event.marker}});
    return cudaSuccess;
  }
  if (own && own != other) {
    own->invalidated = other->invalidated = true;
    return fail(cudaErrorStreamCaptureMerge);
  }
  stream.capture = other;
  std::vector<cudaGraphNode_t>& last = other->last_nodes[stream.id];
  for (cudaGraphNode_t node : event.last_nodes)
    if (std::ranges::count(last, node) == 0) last.push_back(node);
  return cudaSuccess;
}

cudaError_t check_use(Stream& stream) {
  FAIL_UNLESS(capture_status(stream) != cudaStreamCaptureStatusInvalidated,
              cudaErrorStreamCaptureInvalidated);
  if (&stream != &legacy_stream()) return cudaSuccess;
  return invalidate_if(cudaErrorStreamCaptureImplicit,
                       [](const Capture& capture) { return capture.origin->blocking; });
}

cudaError_t check_wait(Stream& stream) {
  return invalidate_if(cudaErrorStreamCaptureUnsupported, [&](const Capture& capture) {
    return &capture == stream.capture.lock().get();
  });
}

cudaError_t check_wait(const CUevent_st& event) {
  return invalidate_if(cudaErrorCapturedEvent, [&](const Capture& capture) {
    return &capture == event.capture.lock().get();
  });
}

cudaError_t check_device_wait() {
  return invalidate_if(cudaErrorStreamCaptureUnsupported, [](const Capture&) { return true; });
}

cudaError_t check_unsafe_call() {
  return invalidate_if(cudaErrorStreamCaptureUnsupported, [](const Capture& capture) {
    if (own_mode == cudaStreamCaptureModeRelaxed || capture.mode == cudaStreamCaptureModeRelaxed)
      return false;
    return capture.thread == std::this_thread::get_id() ||
           (own_mode == cudaStreamCaptureModeGlobal && capture.mode == cudaStreamCaptureModeGlobal);
  });
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, own_mode);
  return cudaSuccess;
}
