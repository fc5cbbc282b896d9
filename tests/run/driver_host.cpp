// driver_host HOW FILE: draws three frames through the driver's API alone, and prints the sum of
// the last image and the count of rays. HOW is the way in which it loads driver_kernels.cu.
#include <cuda.h>
#include <nvrtc.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr size_t width = 64, height = 32, pixels = width * height;

void check(int status) {
  if (status == 0) return;
  const char* name = "unknown";
  cuGetErrorName(static_cast<CUresult>(status), &name);
  std::printf("%s\n", name);
  std::exit(1);
}

std::string read_file(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

std::string compile(const char* path, bool to_cubin) {
  nvrtcProgram program = nullptr;
  const char* const option = to_cubin ? "-arch=sm_90" : "-arch=compute_90";
  check(nvrtcCreateProgram(&program, read_file(path).c_str(), path, 0, nullptr, nullptr));
  check(nvrtcCompileProgram(program, 1, &option));
  size_t bytes = 0;
  check((to_cubin ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, &bytes));
  std::string code(bytes, 0);
  check((to_cubin ? nvrtcGetCUBIN : nvrtcGetPTX)(program, code.data()));
  return code;
}

CUmodule load(const std::string& how, const char* path) {
  CUmodule module = nullptr;
  if (how == "nvrtc_ptx" || how == "nvrtc_cubin") {
    check(cuModuleLoadData(&module, compile(path, how == "nvrtc_cubin").c_str()));
  } else if (how == "library") {
    CUlibrary library = nullptr;
    check(cuLibraryLoadFromFile(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0));
    check(cuLibraryGetModule(&module, library));
  } else if (how == "link") {
    CUlinkState link = nullptr;
    void* image = nullptr;
    check(cuLinkCreate(0, nullptr, nullptr, &link));
    check(cuLinkAddFile(link, CU_JIT_INPUT_PTX, path, 0, nullptr, nullptr));
    check(cuLinkComplete(link, &image, nullptr));
    check(cuModuleLoadData(&module, image));
    check(cuLinkDestroy(link));
  } else {
    check(cuModuleLoad(&module, path));
  }
  return module;
}

/// Its texels are bytes of 255, which a fetch reads as 1.
CUtexObject make_texture() {
  const CUDA_ARRAY_DESCRIPTOR shape{width, height, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  CUDA_RESOURCE_DESC resource{};
  check(cuArrayCreate(&resource.res.array.hArray, &shape));
  const std::vector<unsigned char> texels(pixels, 255);
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = texels.data(), copy.srcPitch = width;
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY, copy.dstArray = resource.res.array.hArray;
  copy.WidthInBytes = width, copy.Height = height;
  check(cuMemcpy2D(&copy));
  const CUDA_TEXTURE_DESC sampling{};
  CUtexObject texture = 0;
  check(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
  return texture;
}

/// Makes the launch through a graph that was captured with 1 step, and whose node is then given
/// `kernel` and the arguments.
void launch_as_graph(CUfunction march, CUfunction kernel, void** arguments) {
  int one = 1;
  void* first_arguments[] = {arguments[0], arguments[1], arguments[2], &one};
  CUstream stream = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec runnable = nullptr;
  check(cuStreamCreate(&stream, 0));
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CUdeviceptr scratch = 0;
  check(cuMemAllocAsync(&scratch, 64, stream));
  check(cuLaunchKernel(march, 4, 4, 1, 16, 8, 1, 0, stream, first_arguments, nullptr));
  check(cuMemFreeAsync(scratch, stream));
  check(cuStreamEndCapture(stream, &graph));
  check(cuGraphInstantiateWithFlags(&runnable, graph, 0));
  CUgraphNode nodes[8] = {};
  size_t count = 8;
  check(cuGraphGetNodes(graph, nodes, &count));
  for (size_t i = 0; i < count; ++i) {
    CUDA_KERNEL_NODE_PARAMS node{};
    if (cuGraphKernelNodeGetParams(nodes[i], &node) != CUDA_SUCCESS || node.func != march) continue;
    node.func = kernel;
    node.kernelParams = arguments;
    check(cuGraphExecKernelNodeSetParams(runnable, nodes[i], &node));
  }
  check(cuGraphLaunch(runnable, stream));
}

size_t free_bytes() {
  size_t bytes = 0, total = 0;
  check(cuMemGetInfo(&bytes, &total));
  return bytes;
}

/// Captures and destroys graphs that allocate, and returns whether their memory comes back.
bool has_memory_of_graphs_again() {
  constexpr size_t bytes = 32 << 20;
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, 0));
  const size_t before = free_bytes();
  for (int i = 0; i < 16; ++i) {
    CUdeviceptr scratch = 0;
    CUgraph graph = nullptr;
    CUgraphExec runnable = nullptr;
    check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    check(cuMemAllocAsync(&scratch, bytes, stream));
    check(cuMemsetD32Async(scratch, 0, 1, stream));
    check(cuMemFreeAsync(scratch, stream));
    check(cuStreamEndCapture(stream, &graph));
    check(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    check(cuGraphDestroy(graph));
    // The executable graph alone must keep its memory through another capture.
    check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    check(cuStreamEndCapture(stream, &graph));
    check(cuGraphDestroy(graph));
    check(cuGraphLaunch(runnable, stream));
    check(cuStreamSynchronize(stream));
    check(cuGraphExecDestroy(runnable));
  }
  return before - free_bytes() <= 4 * bytes;
}

/// Makes the launch from a child graph, after a node that is edited to fill the volume with 2.0,
/// and one that would clear it if it were not disabled.
void launch_as_nodes(CUcontext context, CUfunction march, void** arguments) {
  CUgraph graph = nullptr, child = nullptr;
  CUgraphExec runnable = nullptr;
  CUgraphNode nodes[4] = {};
  CUDA_MEMSET_NODE_PARAMS fill{*static_cast<CUdeviceptr*>(arguments[0]), 0, 0, 4, 8 * width, 1};
  const CUDA_KERNEL_NODE_PARAMS call{march, 4, 4, 1, 16, 8, 1, 0, arguments};
  check(cuGraphCreate(&graph, 0));
  check(cuGraphCreate(&child, 0));
  check(cuGraphAddKernelNode(&nodes[3], child, nullptr, 0, &call));
  check(cuGraphAddMemsetNode(&nodes[0], graph, nullptr, 0, &fill, context));
  check(cuGraphAddMemsetNode(&nodes[1], graph, &nodes[0], 1, &fill, context));
  check(cuGraphAddChildGraphNode(&nodes[2], graph, &nodes[1], 1, child));
  check(cuGraphInstantiateWithFlags(&runnable, graph, 0));
  check(cuGraphExecUpdate(runnable, graph, std::array<CUgraphExecUpdateResultInfo, 1>().data()));
  fill.value = 0x40000000;
  check(cuGraphExecMemsetNodeSetParams(runnable, nodes[0], &fill, context));
  check(cuGraphNodeSetEnabled(runnable, nodes[1], 0));
  check(cuGraphLaunch(runnable, nullptr));
  check(cuGraphExecDestroy(runnable));
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string how = words[1];
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  if (how == "many_graphs" && !has_memory_of_graphs_again()) return 3;
  CUmodule module = load(how, words[2]);
  CUfunction march = nullptr;
  if (cuModuleGetFunction(&march, module, "absent") != CUDA_ERROR_NOT_FOUND) return 2;
  check(cuModuleGetFunction(&march, module, "march"));
  CUdeviceptr gain = 0, rays = 0;
  check(cuModuleGetGlobal(&gain, nullptr, module, "gain"));
  check(cuModuleGetGlobal(&rays, nullptr, module, "rays"));
  constexpr float half = 0.5F;
  check(cuMemcpyHtoD(gain, &half, sizeof half));

  struct {
    CUdeviceptr volume;
    CUtexObject texture;
    CUdeviceptr image;
    int steps;
  } job{0, make_texture(), 0, 0};
  check(cuMemAlloc(&job.volume, 8 * width * sizeof(float)));
  check(cuMemsetD32(job.volume, 0x40000000, 8 * width));  // 2.0
  check(cuMemAlloc(&job.image, pixels * sizeof(float)));
  auto* launch = &cuLaunchKernel;
  if (how == "library")
    check(cuGetProcAddress("cuLaunchKernel", reinterpret_cast<void**>(&launch), CUDA_VERSION, 0,
                           nullptr));
  void* arguments[] = {&job.volume, &job.texture, &job.image, &job.steps};
  size_t bytes = sizeof job - 4;
  // NOLINTNEXTLINE(*-no-int-to-ptr)
  void* packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &job, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                    CU_LAUNCH_PARAM_END};
  std::vector<float> image(pixels);
  for (job.steps = 2; job.steps <= 6; job.steps += 2) {
    if (how == "graph") {
      launch_as_graph(march, march, arguments);
    } else if (how == "nodes") {
      launch_as_nodes(context, march, arguments);
    } else if (how == "other_kernel") {
      CUfunction march_job = nullptr;  // its one argument begins where the first of `march` does
      check(cuModuleGetFunction(&march_job, module, "march_job"));
      launch_as_graph(march, march_job, arguments);
    } else {
      check(launch(march, 4, 4, 1, 16, 8, 1, 0, nullptr, how == "link" ? nullptr : arguments,
                   how == "link" ? packed : nullptr));
    }
    check(cuMemcpyDtoH(image.data(), job.image, pixels * sizeof(float)));
  }
  unsigned count = 0;
  check(cuMemcpyDtoH(&count, rays, sizeof count));
  std::printf("%g %u\n", std::accumulate(image.begin(), image.end(), 0.0), count);
  check(cuModuleUnload(module));
}
