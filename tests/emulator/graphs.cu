// Capture and replay: nothing runs while it is captured, and each run has the same %gridid.
#include "check.hpp"

__global__ void note_grid(uint64_t* ids, unsigned* count) {
  uint64_t id = 0;
  asm("mov.u64 %0, %%gridid;" : "=l"(id));
  ids[(*count)++] = id;
}

int main() {
  const Dev<uint64_t> ids(8);
  const Dev<unsigned> count(std::vector<unsigned>{0});
  const Dev<unsigned> copy(std::vector<unsigned>{0});
  cudaStream_t stream = nullptr, side = nullptr;
  cudaEvent_t event = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  OK(cudaEventCreate(&event));

  // The second kernel is on a stream that joins the capture.
  cudaGraph_t graph = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  note_grid<<<1, 1, 0, stream>>>(ids.p, count.p);
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(side, event));
  note_grid<<<1, 1, 0, side>>>(ids.p, count.p);
  OK(cudaEventRecord(event, side));
  OK(cudaStreamWaitEvent(stream, event));
  OK(cudaMemcpyAsync(copy.p, count.p, sizeof(unsigned), cudaMemcpyDeviceToDevice, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaDeviceSynchronize());
  CHECK(count.get()[0] == 0);

  cudaGraphExec_t runnable = nullptr;
  OK(cudaGraphInstantiate(&runnable, graph, 0));
  OK(cudaGraphDestroy(graph));
  for (int run = 0; run < 2; ++run) {
    OK(cudaGraphLaunch(runnable, stream));
    note_grid<<<1, 1, 0, stream>>>(ids.p, count.p);
  }
  OK(cudaStreamSynchronize(stream));
  CHECK(count.get()[0] == 6 && copy.get()[0] == 5);
  const std::vector<uint64_t> id = ids.get();
  CHECK(id[0] == id[3] && id[1] == id[4] && id[0] != id[1] && id[2] < id[5]);
  OK(cudaGraphExecDestroy(runnable));

  // A wait spoils a capture.
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaDeviceSynchronize() == cudaErrorStreamCaptureUnsupported);
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  CHECK(graph == nullptr);
  return 0;
}
