// A program whose first argument picks how it allocates, launches and ends.
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <thread>

struct Grid {
  int size;
  const int* cells;
};
struct Scene {
  const int* nodes;
  Grid grid;
};

__device__ int weights[32];
__constant__ Grid coarse;

/// The nth buffer is read n times.
__global__ void gather(Scene scene, const int* managed, const int* pitched, const int* pooled,
                       const Grid* indirect, int* sum) {
  const int* const buffers[] = {scene.nodes, scene.grid.cells, managed,      pitched,
                                pooled,      indirect->cells,  coarse.cells, weights};
  int total = 0;
#pragma unroll
  for (int n = 1; n <= 8; ++n) {
#pragma unroll
    for (int i = 0; i < n; ++i) total += buffers[n - 1][(threadIdx.x + i) % 32];
  }
  *sum = total;
}

/// Its one warp makes `loads` loads.
__global__ void repeat(const int* in, int* out, int loads) {
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < loads; ++i) sum += in[i * 32 + threadIdx.x];
  out[threadIdx.x] = sum;
}

__global__ void other(const int* in, int* out) { out[threadIdx.x] = in[threadIdx.x]; }

/// Red grows with x, and green with y.
__global__ void paint(uchar4* packed, float* planes, float4* rows, size_t pitch) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x,
                 y = blockIdx.y * blockDim.y + threadIdx.y;
  const float red = static_cast<float>(x * 8) / 255, green = static_cast<float>(y * 16) / 255;
  packed[y * 24 + x] = make_uchar4(x * 8, y * 16, 255, 255);
  planes[y * 24 + x] = red;
  planes[(16 + y) * 24 + x] = green;
  planes[(32 + y) * 24 + x] = 1;
  rows[y * pitch / sizeof(float4) + x] = {red, green, 1, 1};
}

/// Thread n makes n % 5 + 1 loads, in blocks that are as large as any can be.
__global__ void __launch_bounds__(1024) linear(const int* in, int* out) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = 0;
#pragma unroll 1
  for (unsigned i = 0; i <= thread % 5; ++i) sum += in[i];
  out[thread] = sum;
}

/// CUDA C++ has no such fetch, and no probe records it.
__global__ void fetch_at_integers(cudaTextureObject_t texture) {
  asm volatile("{ .reg .s32 t<4>; tex.2d.v4.s32.s32 {t0, t1, t2, t3}, [%0, {%1, %1}]; }"
               :
               : "l"(texture), "r"(threadIdx.x));
}

template <class T = int>
static T* zeros(size_t count = 4096) {
  T* pointer = nullptr;
  cudaMalloc(&pointer, count * sizeof(T));
  cudaMemset(pointer, 0, count * sizeof(T));
  return pointer;
}

static void allocate() {
  int *managed = nullptr, *pitched = nullptr, *pooled = nullptr;
  size_t pitch = 0;
  cudaMallocManaged(&managed, 1000);
  cudaMallocPitch(&pitched, &pitch, 512, 2);
  cudaMallocAsync(&pooled, 3000, nullptr);
  const Grid inner{1, zeros(100)}, constant{1, zeros(200)};
  Grid* const indirect = zeros<Grid>(1);
  cudaMemcpy(indirect, &inner, sizeof inner, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(coarse, &constant, sizeof constant);
  gather<<<1, 32>>>({zeros(300), {1, zeros(400)}}, managed, pitched, pooled, indirect, zeros(1));
  cudaFreeAsync(pooled, nullptr);
  cudaFree(indirect);
}

/// `repeat` makes 1, 2, 4 and 8 loads.
static void launch() {
  int *const in = zeros(), *const out = zeros();
  for (const int loads : {1, 2, 4, 8}) {
    repeat<<<1, 32>>>(in, out, loads);
    other<<<1, 32>>>(in, out);
  }
}

/// A graph of the launches that enqueue(stream) makes.
template <class Enqueue>
static cudaGraphExec_t capture(const Enqueue& enqueue) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  enqueue(stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph, 0);
  return runnable;
}

/// With `fails_once`, the second of four launches is into a stream that is gone. Only the emulator
/// is sure to refuse that.
template <bool fails_once>
static void launch_graph() {
  int *const in = zeros(), *const out = zeros();
  cudaGraphExec_t graph = capture([&](cudaStream_t stream) {
    for (const int loads : {1, 10}) repeat<<<1, 32, 0, stream>>>(in, out, loads);
  });
  cudaStream_t stream = nullptr, gone = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamCreate(&gone);
  cudaStreamDestroy(gone);
  for (int frame = 0; frame < 3; ++frame) {
    if (fails_once && frame == 1 && cudaGraphLaunch(graph, gone) == cudaSuccess) std::abort();
    cudaGraphLaunch(graph, stream);
  }
  cudaGetLastError();
}

static void launch_nodes() {
  int *in = zeros(), *out = zeros(), loads = 1;
  void* arguments[] = {static_cast<void*>(&in), static_cast<void*>(&out), &loads};
  const cudaKernelNodeParams call{reinterpret_cast<void*>(repeat), 1, 32, 0, arguments, nullptr};
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cudaGraphNode_t first = nullptr, second = nullptr;
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(&first, graph, nullptr, 0, &call);
  cudaGraphAddKernelNode(&second, graph, &first, 1, &call);
  loads = 10;
  cudaGraphKernelNodeSetParams(second, &call);
  cudaGraphInstantiate(&runnable, graph, 0);
  cudaGraphLaunch(runnable, nullptr);
  loads = 5;
  cudaGraphExecKernelNodeSetParams(runnable, first, &call);
  cudaGraphLaunch(runnable, nullptr);
}

/// One launch runs while another stream is being captured.
static void launch_beside_capture() {
  int *const in = zeros(), *const out = zeros();
  cudaStream_t beside = nullptr;
  cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking);
  cudaGraphExec_t graph = capture([&](cudaStream_t stream) {
    repeat<<<1, 32, 0, stream>>>(in, out, 10);
    other<<<1, 32, 0, beside>>>(in, out + 32);
  });
  if (cudaGraphLaunch(graph, beside) != cudaSuccess) std::abort();
}

static void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

/// Prints how many interrupts come within half a second of the first.
static void count_interrupts() {
  static std::atomic<int> count;
  std::signal(SIGINT, [](int) { ++count; });
  say_ready();
  for (int hundredths = 0; hundredths < 50; hundredths += count != 0 ? 1 : 0) usleep(10000);
  std::printf("%d\n", count.load());
}

__device__ __noinline__ int descend(const int* in, int depth) {  // NOLINT(misc-no-recursion)
  return depth == 0 ? *in : descend(in, depth - 1) ^ descend(in + 1, depth - 1);
}

__global__ void recurse(const int* in, int* out, int depth) { *out = descend(in, depth); }

/// Prints the size of a thread's stack, after a graph with a recursive kernel.
static void recurse_in_graph() {
  int *const in = zeros(), *const out = zeros();
  cudaGraphLaunch(capture([&](cudaStream_t stream) { recurse<<<1, 32, 0, stream>>>(in, out, 2); }),
                  nullptr);
  size_t bytes = 0;
  cudaDeviceGetLimit(&bytes, cudaLimitStackSize);
  std::printf("%zu\n", bytes);
}

static void draw() {
  float4* rows = nullptr;
  size_t pitch = 0;
  cudaMallocPitch(&rows, &pitch, 24 * sizeof(float4), 16);
  uchar4* const packed = zeros<uchar4>(size_t{24} * 16);
  paint<<<dim3(3, 2), dim3(8, 8)>>>(packed, zeros<float>(size_t{3} * 24 * 16), rows, pitch);
  cudaFree(packed);
}

static void fetch_unseen() {
  const cudaChannelFormatDesc channel = cudaCreateChannelDesc<int>();
  cudaResourceDesc resource{};
  cudaMallocArray(&resource.res.array.array, &channel, 32, 32);
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  fetch_at_integers<<<1, 32>>>(texture);
}

/// Gets a signal, and ends before any other thread has had a turn to see to that.
static void outrun_signal() {
  cpu_set_t one_core;
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t thread = std::stoi(task.path().filename());
    const sched_param priority{};
    sched_setaffinity(thread, sizeof one_core, &one_core);
    if (thread != getpid()) sched_setscheduler(thread, SCHED_IDLE, &priority);
  }
  std::raise(SIGTERM);
  _exit(0);
}

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> steps = {
      {"allocate", allocate},
      {"launch", launch},
      {"graph", launch_graph<false>},
      {"failing_graph", launch_graph<true>},
      {"recursive_graph", recurse_in_graph},
      {"draw", draw},
      {"unseen", fetch_unseen},
      {"nodes", launch_nodes},
      {"limit_files",  // as a disk does that is nearly full
       [] {
         std::signal(SIGXFSZ, SIG_IGN);
         const rlimit limit{200 << 10, 200 << 10};
         setrlimit(RLIMIT_FSIZE, &limit);
       }},
      {"long", [] { repeat<<<64, 32>>>(zeros(size_t{32} * 2000), zeros(), 2000); }},
      {"linear", [] { linear<<<2, 1024>>>(zeros(), zeros()); }},
      {"too_large",
       [] {
         other<<<1, 2048>>>(zeros(), zeros());
         cudaGetLastError();
       }},
      {"fault", [] { other<<<1, 32>>>(nullptr, nullptr); }},
      {"reset", [] { cudaDeviceReset(); }},
      {"exit", [] { std::exit(3); }},
      {"wait",  // for the report to appear
       [] {
         for (int tenths = 0; access("frame.json", F_OK) != 0; ++tenths) {
           if (tenths == 600) std::exit(4);
           usleep(100000);
         }
       }},
      {"abort", [] { std::abort(); }},
      {"quick_exit", [] { std::quick_exit(0); }},
      {"pthread_exit",
       [] {
         std::thread([] { usleep(100000), std::puts("last"); }).detach();
         pthread_exit(nullptr);
       }},
      {"exec", [] { execlp("echo", "echo", "replaced", nullptr); }},
      {"beside_capture", launch_beside_capture},
      {"count_interrupts", count_interrupts},
      {"idle", [] { say_ready(), sleep(600); }},
      {"outrun", outrun_signal},
      {"kill", [] { std::raise(SIGKILL); }},
      {"interrupt", [] {
         kill(getppid(), SIGINT);
         sleep(600);
       }}};
  for (int i = 1; i < count; ++i) {
    steps.at(arguments[i])();
    if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) return 1;
  }
  std::puts("done");
}
