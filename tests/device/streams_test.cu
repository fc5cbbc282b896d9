// What only CUDA has: launches that return at once, graphs, and several devices.
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

using namespace testing;
using examples::Buffer;
using examples::check;

namespace {

__global__ void touch_row(const int* row) {
  DVRPROF_PIXEL(threadIdx.x);
  static_cast<void>(DVRPROF_LOAD(row[threadIdx.x]));
}

__global__ void touch_row_named(const int* row) {
  DVRPROF_PASS("from the kernel");
  static_cast<void>(DVRPROF_LOAD(row[threadIdx.x]));
}

__global__ void await_host(const volatile int* flag) {
  while (*flag == 0) __nanosleep(1000);
}

struct OwnStream {
  OwnStream() { check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { cudaStreamDestroy(handle); }

  cudaStream_t handle = nullptr;
};

/// One request under a name from the host, and two under the kernel's own.
cudaGraphExec_t capture_two_passes(cudaStream_t stream, const int* row) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  dvrprof::launch(touch_row, dvrprof::LaunchConfig{1, 32, 0, stream, "from the host"}, row);
  touch_row_named<<<1, 64, 0, stream>>>(row);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
  check(cudaGraphDestroy(graph));
  return runnable;
}

}  // namespace

TEST_SUITE("streams") {
  TEST_CASE("a named launch waits for nothing, and allocates nothing") {
    const Buffer<int> data(64);
    const OwnStream stream;
    int* flag = nullptr;
    check(cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped));
    // Loading a kernel may wait, with or without dvrprof.
    touch_row<<<1, 32>>>(data.data());
    const Counts counts = profile(32, 1, {}, [&] {
      *flag = 0;
      await_host<<<1, 1, 0, stream.handle>>>(flag);
      std::size_t before = 0, after = 0, total = 0;
      check(cudaMemGetInfo(&before, &total));
      // If these waited for the stream or the device, the flag would never be set.
      for (const char* pass : {"a", "b", "a"})
        dvrprof::launch(touch_row, dvrprof::LaunchConfig{1, 32, 0, stream.handle, pass},
                        data.data());
      check(cudaMemGetInfo(&after, &total));
      CHECK(cudaStreamQuery(stream.handle) == cudaErrorNotReady);
      CHECK(after == before);
      *static_cast<volatile int*>(flag) = 1;
    });
    CHECK(counts.passes.at(0).totals.requests == 2);
    CHECK(cudaStreamQuery(stream.handle) == cudaSuccess);
    check(cudaFreeHost(flag));
  }
}

// No launcher runs these, so they need --no-skip.
TEST_SUITE("hardware only" * doctest::skip()) {
  TEST_CASE(
      "a graph is recorded each time that it runs, whether captured before the frame or in it") {
    const Buffer<int> data(64);
    const OwnStream stream;
    cudaGraphExec_t early = capture_two_passes(stream.handle, data.data());
    for (int frame = 0; frame < 2; ++frame) {
      check(cudaGraphLaunch(early, stream.handle));  // outside the frame
      cudaGraphExec_t late = nullptr;
      const Counts counts = profile(32, 1, {}, [&] {
        late = capture_two_passes(stream.handle, data.data());
        for (cudaGraphExec_t graph : {early, late, early})
          check(cudaGraphLaunch(graph, stream.handle));
      });
      CHECK(counts.totals.requests == 9);
      CHECK(counts.pixels.requests == dvrprof::PixelMap(32, 3));
      CHECK(counts.launches.size() == 6);
      CHECK(counts.passes.size() == 2);
      for (const dvrprof::PassReport& pass : counts.passes)
        CHECK(pass.totals.requests == (pass.name == "from the host" ? 3 : 6));
      check(cudaGraphExecDestroy(late));
    }
    check(cudaGraphExecDestroy(early));
  }

  TEST_CASE("a frame is of one device, and leaves the current one alone") {
    int devices = 0;
    check(cudaGetDeviceCount(&devices));
    if (devices < 2) {
      std::puts("NOT TESTED: a second device, since there is none");
      return;
    }
    const Buffer<int> data(64);
    Buffer<int> elsewhere;
    const Counts counts = profile(32, 1, {}, [&] {
      dvrprof::launch(touch_row, 1, 32, data.data());
      check(cudaSetDevice(1));
      elsewhere = Buffer<int>(64);
      dvrprof::launch(touch_row, 2, 32, elsewhere.data());
      CHECK_FAILS_WITH("several devices in turn", profile(1, 1, {}, [] {}));
    });
    int current = 0;
    check(cudaGetDevice(&current));
    CHECK(current == 1);
    CHECK(counts.totals.requests == 1);
    CHECK(contains(counts.warnings.at(0), "only launches on device 0"));
    CHECK(profile(32, 1, {}, [&] {
            dvrprof::launch(touch_row, 2, 32, elsewhere.data());
          }).totals.requests == 2);
    check(cudaSetDevice(0));
  }
}
