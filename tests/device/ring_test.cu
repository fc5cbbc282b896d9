// A full ring. CUDA only.
#include <dvrprof/hooks.hpp>
#include <dvrprof/record/cuda/capture.hpp>

#include "common/buffer.hpp"
#include "harness/files.hpp"
#include "harness/profile.hpp"

using namespace testing;
using examples::Buffer;

namespace {

constexpr int blocks = 8, threads = 64, steps = 60;
constexpr int sectors = blocks * threads * steps;

/// Each lane reads a sector of its own. The halves of a warp take different branches, so that they
/// can be in the recorder at the same time.
__global__ void gather(const int* table, int* sums) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  DVRPROF_PIXEL(threadIdx.x, blockIdx.x);
  int sum = 0;
  if (i % 2 == 0) {
    for (int step = 0; step < steps; ++step) sum += DVRPROF_LOAD(table[(i + step * 32) * 8 % 4096]);
  } else {
    for (int step = steps; step > 0; --step)
      sum += DVRPROF_LOAD(table[(i + step * 64) * 8 % 4096 + 1]);
  }
  sums[i] = sum;
}

/// Loses entries as a warp does that switches branches in the recorder: its cursor goes back to an
/// older value. With `garbage`, that is in the middle of an entry.
__global__ void rewind_cursor([[maybe_unused]] const int* table, [[maybe_unused]] int* sums,
                              [[maybe_unused]] bool garbage) {
#ifdef __CUDA_ARCH__
  using namespace dvrprof::detail;
  DVRPROF_PIXEL(threadIdx.x, 0);
  volatile Cursor& cursor =
      unit_ring.cursors[first_slot<Cursor>(hashed_warp_key(), unit_ring.cursor_slots)];
  const u32 before = cursor.at;
  int sum = DVRPROF_LOAD(table[threadIdx.x]);
  __syncwarp();
  cursor.at = before + (garbage ? 3 : 0);
  __syncwarp();
  for (int step = 1; step < 4; ++step) sum += DVRPROF_LOAD(table[std::size_t{threadIdx.x} * step]);
  sums[threadIdx.x] = sum;
#endif
}

/// The addresses of a warp's lanes differ in their high words.
__global__ void touch_far_apart(const char* first) {
  DVRPROF_RECORD_LOAD(first + (std::size_t{threadIdx.x % 4} << 32), 4);
}

/// Used by one test only, so that its first launch has to load it.
__global__ void launched_late(int* flag) { *flag = 1; }

struct Gather {
  Buffer<int> table{std::vector<int>(std::size_t{512} * 8, 1)};
  Buffer<int> sums{std::size_t{blocks} * threads};

  void start() const { gather<<<blocks, threads>>>(table.data(), sums.data()); }
  void check_result() const { CHECK(sums.to_host() == std::vector<int>(sums.size(), steps)); }
};

void check_whole(const Counts& counts) {
  CHECK(counts.complete);
  CHECK(counts.totals.sectors == sectors);
  CHECK(counts.pixels.requests == dvrprof::PixelMap(std::size_t{blocks} * threads, steps));
}

}  // namespace

TEST_SUITE("ring") {
  TEST_CASE("a trace that fits stays on the device") {
    const Gather work;
    const Counts counts = profile(threads, blocks, {}, [&] { work.start(); });
    check_whole(counts);
    CHECK(counts.simulator == "cuda");
    CHECK(counts.recording.overflow_records == 0);
  }

  TEST_CASE("a tiny ring overflows while the host waits in a first launch and in cudaFree") {
    const ScopedVariable ring("DVRPROF_RING_BYTES", "2K");
    const Gather work;
    const Buffer<int> flag(1);
    const Counts counts = profile(threads, blocks, {}, [&] {
      work.start();
      launched_late<<<1, 1>>>(flag.data());
    });
    check_whole(counts);
    CHECK(counts.recording.overflow_records >= sectors - 128);
    CHECK(flag.at(0) == 1);

    void* spare = nullptr;
    REQUIRE(cudaMalloc(&spare, 1 << 20) == cudaSuccess);
    check_whole(profile(threads, blocks, {}, [&] {
      work.start();
      CHECK(cudaFree(spare) == cudaSuccess);
    }));
    work.check_result();
  }

  TEST_CASE("report waits for a non-blocking stream") {
    const Gather work;
    cudaStream_t stream = nullptr;
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    check_whole(profile(threads, blocks, {}, [&] {
      gather<<<blocks, threads, 0, stream>>>(work.table.data(), work.sums.data());
    }));
    CHECK(cudaStreamDestroy(stream) == cudaSuccess);
  }

  TEST_CASE("if the host stops draining, the kernel still ends and the loss is counted") {
    const Gather work;
    dvrprof::Options options;
    options.ring_bytes = 1;
    options.stall_seconds = 0.05;
    dvrprof::detail::Trace trace(options);
    dvrprof::detail::CudaCapture capture(trace, options);
    capture.stop_draining();
    work.start();
    capture.finish();
    work.check_result();
    CHECK(trace.lost_records == sectors + blocks * threads);  // and a pixel event for each thread
    CHECK(contains(trace.warnings.at(0), "DVRPROF_RING_BYTES"));
  }

  TEST_CASE("on a GPU with a watchdog, a launch waits for the host only so long") {
    int has_watchdog = 0;
    examples::check(cudaDeviceGetAttribute(&has_watchdog, cudaDevAttrKernelExecTimeout, 0));
    const Gather work;
    dvrprof::Options options;
    options.ring_bytes = 1;
    options.stall_seconds = 0.5;
    options.watchdog_seconds = 0.01;
    dvrprof::detail::Trace trace(options);
    dvrprof::detail::CudaCapture capture(trace, options);
    capture.stop_draining();
    work.start();
    capture.finish();
    work.check_result();
    CHECK(trace.lost_records != 0);
    CHECK(contains(trace.warnings.at(0), has_watchdog != 0 ? "watchdog_seconds" : "stall_seconds"));
  }

  TEST_CASE("branches that race for room lose no record, in a ring of any size") {
    const Gather work;
    dvrprof::Options options = quick_options();
    // The entries take 155 KiB, and their records 488 KiB.
    for (const std::uint64_t kib : {16, 150, 250, 480, 520, 700, 1000}) {
      CAPTURE(kib);
      options.ring_bytes = kib << 10;
      check_whole(profile(threads, blocks, {}, [&] { work.start(); }, options));
    }
  }

  TEST_CASE("entries that the recorder loses make the report incomplete, on either simulator") {
    const Gather work;
    for (const auto simulator : {dvrprof::Simulator::cuda, dvrprof::Simulator::cpu}) {
      for (const bool garbage : {false, true}) {
        dvrprof::Options options = quick_options();
        options.simulator = simulator;
        const auto frame = [&] {
          rewind_cursor<<<1, 32>>>(work.table.data(), work.sums.data(), garbage);
        };
        const Counts counts = profile(32, 1, {}, frame, options);
        CHECK_FALSE(counts.complete);
        CHECK(counts.recording.lost_records >= 32);
        CHECK((garbage || counts.recording.lost_records == 32));
        CHECK(std::any_of(counts.warnings.begin(), counts.warnings.end(), [](const auto& warning) {
          return contains(warning, "the trace fails its check");
        }));
      }
    }
  }

  TEST_CASE("lanes whose addresses lie 4 GiB apart keep their own sectors, also in the queues") {
    const Buffer<char> first(4);
    for (const std::uint64_t bytes : {1 << 20, 1}) {
      dvrprof::Options options = quick_options();
      options.ring_bytes = bytes;
      const Counts counts =
          profile(1, 1, {}, [&] { touch_far_apart<<<1, 32>>>(first.data()); }, options);
      CHECK(counts.complete);
      CHECK(counts.totals.sectors == 4);
    }
  }

  TEST_CASE("a ring that cannot be allocated is an error, and the next frame works") {
    const Gather work;
    dvrprof::Options options = quick_options();
    options.ring_bytes = dvrprof::detail::max_chunks * dvrprof::detail::chunk_bytes;
    // The largest ring would fit a large GPU.
    std::size_t free = 0, total = 0;
    examples::check(cudaMemGetInfo(&free, &total));
    const Buffer<char> ballast(free - std::min<std::size_t>(free - 1, options.ring_bytes / 2));
    CHECK_FAILS_WITH("DVRPROF_RING_BYTES", profile(threads, blocks, {}, [] {}, options));
    CHECK(cudaGetLastError() == cudaSuccess);
    check_whole(profile(threads, blocks, {}, [&] { work.start(); }));
  }
}
