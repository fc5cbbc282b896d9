// Builds a graph with every kind of node, and edits it between runs. After each run it prints what
// the kernels have summed, which shows whether the nodes ran with their edits and in their order.
#include <cstdio>
#include <cstdlib>
#include <dvrprof/detail/run_link.hpp>

/// Its one warp makes `loads` + 1 loads.
__global__ void add(const int* in, int* sum, int loads) {
  int own = 2 * sum[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < loads; ++i) own += in[i * 32 + threadIdx.x];
  sum[threadIdx.x] = own;
}

namespace {

void require(cudaError_t status) {
  if (status != cudaSuccess) std::printf("%s\n", cudaGetErrorName(status)), std::exit(1);
}

struct Scene {
  int *in = nullptr, *sum = nullptr, *shown = nullptr, loads = 0;
  void* arguments[3] = {static_cast<void*>(&in), static_cast<void*>(&sum), &loads};
  cudaKernelNodeParams call{reinterpret_cast<void*>(add), 1, 32, 0, arguments, nullptr};
  cudaMemsetParams fill{nullptr, 0, 0x101, 4, 1024, 1};
  cudaEvent_t begun = nullptr, ended = nullptr;
  cudaGraphNode_t filling = nullptr, first = nullptr, last = nullptr;

  /// The nodes are added in the reverse of their order.
  cudaGraph_t build(int first_loads) {
    cudaGraph_t graph = nullptr, child = nullptr;
    cudaGraphNode_t nodes[8] = {}, inner = nullptr;
    const cudaHostNodeParams print{[](void* sum) { std::printf("%d\n", *static_cast<int*>(sum)); },
                                   shown};
    require(cudaGraphCreate(&graph, 0));
    require(cudaGraphCreate(&child, 0));
    require(cudaGraphAddEventRecordNode(&nodes[7], graph, nullptr, 0, ended));
    require(cudaGraphAddHostNode(&nodes[6], graph, nullptr, 0, &print));
    require(
        cudaGraphAddMemcpyNode1D(&nodes[5], graph, nullptr, 0, shown, sum, 4, cudaMemcpyDefault));
    loads = 4;
    require(cudaGraphAddKernelNode(&nodes[4], graph, nullptr, 0, &call));
    loads = 2;
    require(cudaGraphAddKernelNode(&inner, child, nullptr, 0, &call));
    require(cudaGraphAddChildGraphNode(&nodes[3], graph, nullptr, 0, child));
    loads = first_loads;
    require(cudaGraphAddKernelNode(&nodes[2], graph, nullptr, 0, &call));
    require(cudaGraphAddMemsetNode(&nodes[1], graph, nullptr, 0, &fill));
    require(cudaGraphAddEventWaitNode(&nodes[0], graph, nullptr, 0, begun));
#if CUDART_VERSION >= 13000
    require(cudaGraphAddDependencies(graph, nodes, nodes + 1, nullptr, 7));
#else
    require(cudaGraphAddDependencies(graph, nodes, nodes + 1, 7));
#endif
    require(cudaGraphDestroy(child));
    filling = nodes[1], first = nodes[2], last = nodes[4];
    return graph;
  }
};

}  // namespace

int main() {
  Scene scene;
  cudaStream_t streams[2] = {};
  for (cudaStream_t& stream : streams) require(cudaStreamCreate(&stream));
  require(cudaMalloc(&scene.in, 4096));
  require(cudaMalloc(&scene.sum, 128));
  require(cudaMemset(scene.sum, 0, 128));
  require(cudaMallocHost(&scene.shown, 4));
  require(cudaEventCreate(&scene.begun));
  require(cudaEventCreate(&scene.ended));
  scene.fill.dst = scene.in;

  cudaGraphExec_t runnable = nullptr;
  require(cudaGraphInstantiate(&runnable, scene.build(1), 0));
  int runs = 0;
  const auto run = [&] {
    require(cudaGraphLaunch(runnable, streams[runs++ % 2]));
    require(cudaEventSynchronize(scene.ended));
  };
  run();  // launches 1 to 3, with 2 + 3 + 5 loads
  scene.loads = 8;
  scene.fill.value = 3;
  require(cudaGraphExecKernelNodeSetParams(runnable, scene.first, &scene.call));
  require(cudaGraphExecMemsetNodeSetParams(runnable, scene.filling, &scene.fill));
  run();  // 4 to 6: 9 + 3 + 5
  require(cudaGraphNodeSetEnabled(runnable, scene.last, 0));
  run();  // 7 and 8: 9 + 3
  cudaGraphExecUpdateResultInfo result{};
  cudaGraph_t changed = scene.build(16);
  require(cudaGraphExecUpdate(runnable, changed, &result));
  require(cudaGraphDestroy(changed));
  run();  // 9 and 10: 17 + 3
  require(cudaGraphExecDestroy(runnable));

  int* scratch = nullptr;
  cudaGraph_t captured = nullptr;
  require(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
  require(cudaMallocAsync(&scratch, 128, streams[0]));
  require(cudaMemsetAsync(scratch, 0, 128, streams[0]));
  // This is how dvrprof::launch names a pass.
  if (const auto* link = dvrprof::detail::run_link()) link->name_next_launch("named");
  add<<<1, 32, 0, streams[0]>>>(scratch, scene.sum, 1);
  require(cudaFreeAsync(scratch, streams[0]));
  require(cudaEventRecordWithFlags(scene.ended, streams[0], cudaEventRecordExternal));
  require(cudaStreamEndCapture(streams[0], &captured));
  require(cudaGraphInstantiate(&runnable, captured, 0));
  run();  // 11: 2
}
