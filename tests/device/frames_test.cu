// Frames as applications have them: passes, streams, threads, and buffers that come and go.
#include <malloc.h>

#include <csignal>
#include <dvrprof/dvrprof.hpp>
#include <thread>

#include "common/buffer.hpp"
#include "harness/files.hpp"
#include "harness/profile.hpp"

#ifdef __CUDACC__
#include <thrust/device_vector.h>
#endif

using namespace testing;
using examples::Buffer;
using examples::check;

namespace {

/// Each warp takes 4 sectors.
__global__ void read_row(const int* row) {
  DVRPROF_PIXEL(threadIdx.x);
  static_cast<void>(DVRPROF_LOAD(row[blockIdx.x * blockDim.x + threadIdx.x]));
}

__global__ void read_row_named(const int* row) {
  DVRPROF_PASS("own name");
  static_cast<void>(DVRPROF_LOAD(row[threadIdx.x]));
}

__global__ void do_nothing() {}

void read_in_pass(const std::string& pass, const int* row, unsigned warps = 1,
                  cudaStream_t stream = nullptr) {
  dvrprof::launch(read_row, dvrprof::LaunchConfig{warps, 32, 0, stream, pass}, row);
}

/// Each part's name and sectors.
template <class Part>
std::string sectors_by_name(const std::vector<Part>& parts) {
  std::string text;
  for (const Part& part : parts)
    text += part.name + ' ' + std::to_string(part.totals.sectors) + "; ";
  return text;
}

/// Removes tags that a test has made without profile().
struct Untagging {
  std::vector<std::string> names;
  ~Untagging() {
    for (const std::string& name : names) dvrprof::untag(name);
  }
};

}  // namespace

TEST_SUITE("frames") {
  TEST_CASE("passes add up the launches of a name, from the host or from the kernel") {
    const Buffer<int> data(1024);
    const Counts counts = profile_twice(32, 1, {{"data", data.data(), data.bytes()}}, [&] {
      read_in_pass("first", data.data());
      dvrprof::launch(do_nothing, dvrprof::LaunchConfig{1, 1, 0, nullptr, "no hooks"});
      read_in_pass("", data.data(), 2);
      dvrprof::launch(read_row_named, 3, 32, data.data());
      dvrprof::launch(read_row_named, dvrprof::LaunchConfig{4, 32, 0, nullptr, "first"},
                      data.data());
    });
    CHECK(sectors_by_name(counts.passes) == "first 20; unnamed 8; own name 12; ");
    CHECK(counts.passes.at(1).totals.l2_hits == 4);
    CHECK(sectors_by_name(counts.passes.at(2).allocations) == "data 12; ");
    CHECK(counts.launches.size() == 4);
    CHECK(counts.launches.at(3).name == "first");
    CHECK(profile(1, 1, {}, [&] { read_in_pass("", data.data()); }).passes.empty());
  }

  TEST_CASE("host threads launch on non-blocking streams of their own") {
    const Buffer<int> data(1024);
    const Counts counts = profile(32, 1, {}, [&] {
      std::vector<std::thread> threads;
      for (unsigned i = 0; i < 3; ++i) {
        threads.emplace_back([&, i] {
          cudaStream_t stream = nullptr;
          check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
          for (int launch = 0; launch < 10; ++launch)
            read_in_pass(std::string(i, 'x'), data.data(), i + 1, stream);
          check(cudaStreamDestroy(stream));
        });
      }
      for (std::thread& thread : threads) thread.join();
    });
    CHECK(counts.pixels.requests == dvrprof::PixelMap(32, 60));
    REQUIRE(counts.passes.size() == 3);
    for (const dvrprof::PassReport& pass : counts.passes)
      CHECK(pass.totals.requests == 10 * (pass.name == "unnamed" ? 1 : pass.name.size() + 1));
  }

  TEST_CASE("a warm L2 holds the last frame's data, but not that of a buffer which has moved") {
    const Buffer<int> data(8192);
    dvrprof::Options options = quick_options();
    options.gpu = "a100";
    options.warm_l2 = true;
    int frames = 0;
    const auto frame = [&](int offset) {
      // Either simulator takes over from the other.
      options.simulator =
          ++frames % 2 == 0 ? dvrprof::Simulator::cpu : dvrprof::Simulator::automatic;
      const int* const row = data.data() + offset;
      const Counts counts =
          profile(32, 1, {{"data", row, 16384}}, [&] { read_in_pass("", row, 100); }, options);
      return std::to_string(counts.totals.l2_hits) + (counts.replay.warm_l2 ? " warm" : " cold");
    };
    CHECK(frame(0) == "0 cold");
    CHECK(frame(0) == "400 warm");
    CHECK(frame(0) == "400 warm");
    CHECK(frame(4096) == "0 warm");
    options.gpu = "t4";
    CHECK(frame(4096) == "0 cold");
    options.warm_l2 = false;
    CHECK(frame(4096) == "0 cold");
  }

  TEST_CASE("frame after frame takes no more memory") {
    const Buffer<int> data(1024);
    const auto in_use = [&](int frames) {
      for (int i = 0; i < frames; ++i)
        profile(32, 8, {{"data", data.data(), data.bytes()}},
                [&] { read_in_pass("pass", data.data(), 8); });
#ifdef __CUDACC__
      // The device's only, since a CUDA runtime keeps pools of its own on the host.
      std::size_t free = 0, total = 0;
      check(cudaMemGetInfo(&free, &total));
      return total - free;
#else
      const struct mallinfo2 heap = ::mallinfo2();
      return heap.uordblks + heap.hblkhd;
#endif
    };
    // Other processes may take a GPU's memory too. A leak shows in every try.
    bool grows = true;
    for (int attempt = 0; attempt < 3 && grows; ++attempt) {
      const auto before = in_use(5);
      grows = in_use(repetitions(40)) >= before + 16384;
    }
    CHECK_FALSE(grows);
  }

  TEST_CASE("registers come from the launch, the environment or the options, or are assumed") {
    const Buffer<int> data(1024);
    // What the model takes for a launch with no count and one with 128, and their blocks an SM.
    const auto occupancy = [&](dvrprof::Options options) {
      options.gpu = "h100";
      const auto frame = [&] {
        dvrprof::launch(read_row, 1, 256, data.data());
        dvrprof::launch(read_row, {1, 256, 0, nullptr, "", 128}, data.data());
      };
      std::string text;
      for (const dvrprof::LaunchReport& launch : profile(256, 1, {}, frame, options).launches) {
        text += std::to_string(launch.registers_per_thread) +
                (launch.registers_assumed ? "? " : " ") +
                std::to_string(launch.resident_blocks_per_sm) + "; ";
      }
      return text;
    };
    dvrprof::Options options = quick_options();
    CHECK(occupancy(options) == "32? 8; 128 2; ");
    options.registers_known = true;
    CHECK(occupancy(options) == "32 8; 128 2; ");
    options = quick_options();
    options.registers_per_thread = 64;
    CHECK(occupancy(options) == "64 4; 128 2; ");
    {
      const ScopedVariable registers("DVRPROF_REGISTERS", "40");
      CHECK(occupancy(options) == "40 6; 128 2; ");
    }
    for (const char* bad : {"0", "256", "-1", "4x", "many", "99999999999"}) {
      const ScopedVariable registers("DVRPROF_REGISTERS", bad);
      CHECK_FAILS_WITH("from 1 to 255", occupancy(options));
    }
  }

  TEST_CASE("a signal arms one frame, and so does its number") {
    const Buffer<int> data(1024);
    const auto run = [&](int signalled) {
      std::string profiled;
      for (int i = 1; i <= 4; ++i) {
        if (i == signalled) std::raise(SIGUSR1);
        const bool armed = dvrprof::begin_frame_if_armed(32, 1, quick_options());
        read_in_pass("", data.data(), i);
        if (armed) profiled += std::to_string(dvrprof::report().totals.requests);
      }
      return profiled;
    };
    std::signal(SIGUSR1, [](int) { dvrprof::arm(); });
    CHECK(run(3) == "3");
    std::signal(SIGUSR1, SIG_DFL);
    const ScopedVariable sixth("DVRPROF_FRAME", "6");
    CHECK(run(0) == "2");
    const ScopedVariable bad("DVRPROF_FRAME", "6th");
    CHECK_FAILS_WITH("DVRPROF_FRAME", run(0));
  }

  TEST_CASE("a container is tagged as it is now") {
#ifdef __CUDACC__
    thrust::device_vector<int> values(64);
    const auto first = [&] { return values.data().get(); };
#else
    std::vector<int> values(64);
    const auto first = [&] { return values.data(); };
#endif
    for (const std::size_t size : {64, 5000}) {
      values.resize(size);
      dvrprof::tag("values", values);
      const Counts counts = profile(32, 1, {}, [&] { read_in_pass("", first()); });
      REQUIRE(counts.allocations.size() == 1);
      CHECK(counts.allocations[0].bytes == 4 * size);
      CHECK(counts.allocations[0].totals.requests == 1);
    }
    values.clear();
    dvrprof::tag("values", values);
    CHECK(profile(1, 1, {}, [] {}).allocations.empty());
  }

  TEST_CASE("buffers may take the places of those that were freed") {
    const Buffer<int> pool(1024);
    const Untagging untagging{{"a", "b", "c"}};
    const auto frame = [&] {
      return profile(32, 1, {}, [&] { read_in_pass("", pool.data(), 3); });
    };
    dvrprof::tag("a", pool.data(), 128);
    dvrprof::tag("b", pool.data() + 32, 128);
    // Both grow, and the first runs into the old place of the second.
    dvrprof::tag("a", pool.data(), 256);
    dvrprof::tag("b", pool.data() + 64, 256);
    const Counts grown = frame();
    CHECK(sectors_by_name(grown.allocations) == "a 8; b 4; ");
    CHECK(grown.warnings.empty());

    dvrprof::tag("c", pool.data(), 256);
    const Counts replaced = frame();
    CHECK(sectors_by_name(replaced.allocations) == "b 4; c 8; ");
    CHECK(contains(replaced.warnings.at(0), R"("c" took the place of "a", whose tag was dropped)"));
    CHECK(frame().warnings.empty());
  }

  TEST_CASE("what a buffer did keeps its name if it moves or is freed within the frame") {
    const Buffer<int> pool(1024);
    const Untagging untagging{{"rays", "hits"}};
    const Counts counts =
        profile(32, 1, {{"rays", pool.data(), 256}, {"gone", pool.data() + 512, 256}}, [&] {
          read_in_pass("", pool.data(), 2);
          read_in_pass("", pool.data() + 512, 2);
          dvrprof::untag("gone");
          dvrprof::tag("hits", pool.data() + 544, 128);
          dvrprof::tag("rays", pool.data() + 256, 512);
          read_in_pass("", pool.data() + 256, 4);
        });
    CHECK(sectors_by_name(counts.allocations) == "rays 24; hits 4; gone 4; ");
    CHECK(counts.allocations[0].bytes == 256 + 512);
    CHECK(counts.totals.l2_hits == 0);
    CHECK(contains(counts.warnings.at(0), R"("hits" took the place of "gone")"));
  }

  TEST_CASE("an error that the application has not fetched is still there after a frame") {
    const Buffer<int> data(32);
    void* too_much = nullptr;
    REQUIRE(cudaMalloc(&too_much, std::size_t{1} << 60) == cudaErrorMemoryAllocation);
    CHECK(profile(32, 1, {}, [&] { read_in_pass("pass", data.data()); }).totals.sectors == 4);
    CHECK_FAILS_WITH("no texture object", dvrprof::tag_texture("none", 0));
    CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
    CHECK_FAILS_WITH("no texture object", dvrprof::tag_texture("none", 0));
    CHECK(cudaGetLastError() == cudaSuccess);
  }
}
