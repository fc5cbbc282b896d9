// What only CUDA has: launches that return at once, and several devices.
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>

#include "common/buffer.hpp"
#include "harness/profile.hpp"
#include "harness/skip.hpp"
#include "harness/stream.hpp"

using namespace testing;
using examples::Buffer;
using examples::check;

namespace {

__global__ void touch_row(const int* row) {
  DVRPROF_PIXEL(threadIdx.x);
  static_cast<void>(DVRPROF_LOAD(row[threadIdx.x]));
}

/// Gives up after 10 seconds, so that a test which never sets the flag fails and does not hang.
__global__ void await_host(const volatile int* flag) {
  const auto now = [] {
    unsigned long long nanoseconds = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
  };
  for (const auto end = now() + 10'000'000'000; *flag == 0 && now() < end;) __nanosleep(1000);
}

}  // namespace

TEST_SUITE("streams") {
  TEST_CASE("a named launch waits for nothing") {
    const Buffer<int> data(64);
    const OwnStream stream;
    int* flag = nullptr;
    check(cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped));
    // Loading a kernel may wait, with or without dvrprof.
    touch_row<<<1, 32>>>(data.data());
    const Counts counts = profile(32, 1, {}, [&] {
      *flag = 0;
      await_host<<<1, 1, 0, stream.handle>>>(flag);
      for (const char* pass : {"a", "b", "a"})
        dvrprof::launch(touch_row, dvrprof::LaunchConfig{1, 32, 0, stream.handle, pass},
                        data.data());
      CHECK(cudaStreamQuery(stream.handle) == cudaErrorNotReady);
      *static_cast<volatile int*>(flag) = 1;
    });
    CHECK(counts.passes.at(0).totals.requests == 2);
    CHECK(cudaStreamQuery(stream.handle) == cudaSuccess);
    check(cudaFreeHost(flag));
  }
}

TEST_SUITE("two devices") {
  TEST_CASE("a frame is of one device, and leaves the current one alone") {
    int devices = 0;
    check(cudaGetDeviceCount(&devices));
    if (devices < 2) return skip("there is no second GPU");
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
