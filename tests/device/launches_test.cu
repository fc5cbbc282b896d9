// Launches on a GPU: graphs, and what the hooks' registers do to a kernel. CUDA only.
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>

#include "emulator/many_registers.cuh"
#include "harness/stream.hpp"
#include "harness/trips.cuh"

using namespace testing;
using examples::Buffer;
using examples::check;

namespace {

/// Each warp takes 4 sectors of its own.
__global__ void load_row(const int* row) {
  DVRPROF_PIXEL(threadIdx.x % 32, threadIdx.x / 32);
  static_cast<void>(DVRPROF_LOAD(row[threadIdx.x]));
}

__global__ void load_row_named(const int* row) {
  DVRPROF_PASS("from the kernel");
  static_cast<void>(DVRPROF_LOAD(row[threadIdx.x]));
}

class Graph {
 public:
  /// Captures what work(stream) does.
  template <class Work>
  explicit Graph(const Work& work) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
    work(stream.handle);
    check(cudaStreamEndCapture(stream.handle, &graph));
    check(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    check(cudaGraphDestroy(graph));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { cudaGraphExecDestroy(runnable); }

  void run() const { check(::cudaGraphLaunch(runnable, stream.handle)); }
  /// As a file would that has none of dvrprof's headers.
  void run_unseen() const {
#pragma push_macro("cudaGraphLaunch")
#undef cudaGraphLaunch
    check(cudaGraphLaunch(runnable, stream.handle));
#pragma pop_macro("cudaGraphLaunch")
  }

  OwnStream stream;
  cudaGraphExec_t runnable = nullptr;
};

/// One request under a name from the host, and two under the kernel's own.
Graph two_passes(const int* row) {
  return Graph([&](cudaStream_t stream) {
    dvrprof::launch(load_row, dvrprof::LaunchConfig{1, 32, 0, stream, "from the host"}, row);
    load_row_named<<<1, 64, 0, stream>>>(row);
  });
}

std::string warps_of_launches(const Counts& counts) {
  std::string text;
  for (const dvrprof::LaunchReport& launch : counts.launches)
    text += std::to_string(launch.warps_per_block);
  return text;
}

}  // namespace

TEST_SUITE("launches") {
  TEST_CASE("each run of a graph is a launch of its own, in the order of the calls") {
    const Buffer<int> data(256);
    const Graph graph([&](cudaStream_t stream) {
      load_row<<<1, 64, 0, stream>>>(data.data());
      load_row<<<1, 96, 0, stream>>>(data.data());
    });
    const auto frame = [&](const auto& run_graph) {
      return [&, run_graph] {
        load_row<<<1, 32, 0, graph.stream.handle>>>(data.data());
        run_graph();
        load_row<<<1, 128, 0, graph.stream.handle>>>(data.data());
        run_graph();
        run_graph();
        load_row<<<1, 160, 0, graph.stream.handle>>>(data.data());
      };
    };
    const auto as_graph = frame([&] { graph.run(); });
    const auto written_out = frame([&] {
      load_row<<<1, 64, 0, graph.stream.handle>>>(data.data());
      load_row<<<1, 96, 0, graph.stream.handle>>>(data.data());
    });
    const Counts counts = profile_twice(32, 5, {}, as_graph);
    CHECK(warps_of_launches(counts) == "123423235");
    CHECK(counts.warnings.empty());
    check_same_counts(counts, profile(32, 5, {}, written_out));

    dvrprof::Options third_row = quick_options();
    third_row.region = {0, 2, 32, 1};
    const Counts part = profile(32, 5, {}, as_graph, third_row);
    CHECK(part.totals.requests == 5);
    check_same_counts(part, profile(32, 5, {}, written_out, third_row));
  }

  TEST_CASE("a graph keeps its passes, whether captured before the frame or in it") {
    const Buffer<int> data(64);
    const Graph early = two_passes(data.data());
    for (int frame = 0; frame < 2; ++frame) {
      early.run();  // outside the frame
      const Counts counts = profile(32, 1, {}, [&] {
        const Graph late = two_passes(data.data());
        for (const Graph* graph : {&early, &late, &early}) graph->run();
        check(cudaDeviceSynchronize());
      });
      CHECK(counts.totals.requests == 9);
      CHECK(counts.pixels.requests == dvrprof::PixelMap(32, 3));
      CHECK(warps_of_launches(counts) == "121212");
      CHECK(counts.passes.size() == 2);
      for (const dvrprof::PassReport& pass : counts.passes)
        CHECK(pass.totals.requests == (pass.name == "from the host" ? 3 : 6));
    }
  }

  TEST_CASE("runs of a graph that dvrprof does not see merge, with a warning") {
    const Buffer<int> data(64);
    const Graph graph = two_passes(data.data());
    const Counts counts = profile(32, 1, {}, [&] {
      graph.run_unseen();
      graph.run_unseen();
    });
    CHECK(counts.totals.requests == 6);
    // CUDA does not promise that %gridid repeats.
    if (counts.launches.size() == 4) {
      CHECK(counts.warnings.empty());
    } else {
      CHECK(counts.launches.size() == 2);
      CHECK(contains(counts.warnings.at(0), "the file that calls cudaGraphLaunch"));
    }
  }

  TEST_CASE("dvrprof::launch passes a kernel's preferred carve-out on") {
    const Buffer<int> row(32);
    const auto l1_kib_with = [&](int carveout) {
      check(
          cudaFuncSetAttribute(load_row, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
      return profile(32, 1, {}, [&] { dvrprof::launch(load_row, 1, 32, row.data()); })
                 .launches.at(0)
                 .l1_bytes /
             1024;
    };
    // The model is a T4, whose 96 KiB have a carve-out of 32 or 64.
    CHECK(l1_kib_with(100) == 96 - 64 - 7);
    CHECK(l1_kib_with(-1) == 96 - 32 - 7);
  }

  TEST_CASE("a tag in pinned host memory is reached over PCIe, and not from L2 or DRAM") {
    int* pinned = nullptr;
    check(cudaMallocHost(&pinned, 4096));
    const Buffer<int> row(1024);
    const auto frame = [&] {
      for (const int* from : {pinned, pinned, row.data(), row.data()})
        dvrprof::launch(load_row, 1, 256, from);
    };
    const Counts before =
        profile_twice(32, 8, {{"pinned", pinned, 4096}, {"row", row.data(), 4096}}, frame);
    const Counts within = profile(32, 8, {{"pinned", row.data(), 4}}, [&] {
      dvrprof::tag("pinned", pinned, 4096);
      dvrprof::tag("row", row.data(), 4096);
      frame();
      dvrprof::untag("row");
    });
    for (const Counts* counts : {&before, &within}) {
      CHECK(spell(counts->allocations.at(0).totals) ==
            "requests 16, lanes 512, sectors 64, L1 0, L2 0, DRAM 0");
      CHECK(spell(counts->allocations.at(1).totals) ==
            "requests 16, lanes 512, sectors 64, L1 0, L2 32, DRAM 32");
      // A T4 has 16 GB/s, of which 80% are reached.
      CHECK(value_of(counts->cost).units.at("host") * 12.8e9 == doctest::Approx(64 * 32));
    }
    check(cudaFreeHost(pinned));
  }

  TEST_CASE("a launch that fails for registers is explained") {
    const Buffer<float> values(96);
    const unsigned registers = dvrprof::registers_of(stir);
    REQUIRE(registers > 64);
    CHECK_FAILS_WITH("the kernel has " + std::to_string(registers) + " registers",
                     dvrprof::launch(stir, 1, 1024, values.data(), 1));
    CHECK(cudaGetLastError() == cudaSuccess);
    dvrprof::launch(stir, 1, 256, values.data(), 1);

    const Counts counts = profile(1, 1, {}, [&] { stir<<<1, 1024>>>(values.data(), 1); });
    CHECK(contains(counts.warnings.back(), "__launch_bounds__"));
    CHECK_FALSE(counts.complete);
    CHECK(cudaGetLastError() == cudaErrorLaunchOutOfResources);
  }

  TEST_CASE("in a frame, the scheduler has the grid of the kernel without hooks") {
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, 0));
    const TripFrame trips(alternating_trips());
    // An SM has 4 files of 16,384 registers. One holds 9 warps of 56 registers, or 4 of 128.
    for (const auto& [registers, blocks_per_sm] : {std::pair(56U, 9), std::pair(128U, 4)}) {
      dvrprof::SchedulerOptions options;
      options.block_threads = 128;
      options.registers_per_thread = registers;
      dvrprof::Scheduler<TripItem> scheduler(options);
      dvrprof::SchedulerStats stats;
      trips.sums.clear();
      const Counts counts = profile(trips.items(), 1, {}, [&] {
        stats = scheduler.run(TakeTrips{trips.trips.data(), trips.sums.data()}, trips.items(),
                              {10, 0.5});
      });
      CHECK(int(stats.blocks) ==
            device.multiProcessorCount *
                std::min(blocks_per_sm, device.maxThreadsPerMultiProcessor / 128));
      CHECK(counts.launches.at(0).registers_per_thread == registers);
      CHECK(trips.sums.to_host() == trips.expected);
    }
  }
}
