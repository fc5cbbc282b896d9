// Sampling, large counts and a full disk.
#include <sys/resource.h>

#include <csignal>
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>

#include "common/buffer.hpp"
#include "harness/files.hpp"
#include "harness/profile.hpp"

using namespace testing;

namespace {

constexpr unsigned rows = 80, row_steps = 30;

/// Two warps for each row. Each lane reads a sector of its own in each step.
__global__ void read_rows(const int* table) {
  DVRPROF_PIXEL(threadIdx.x, blockIdx.x);
#pragma unroll 1
  for (unsigned step = 0; step < row_steps; ++step) {
    static_cast<void>(DVRPROF_LOAD(table[(blockIdx.x * step * 7 + threadIdx.x * 97) % 4096 * 8UL]));
  }
}

Counts profile_rows(const dvrprof::Options& options = quick_options()) {
  const examples::Buffer<int> table(std::size_t{4096} * 8);
  return profile(
      64, rows, {{"table", table.data(), table.bytes()}},
      [&] { dvrprof::launch(read_rows, rows, 64, table.data()); }, options);
}

/// Files may not grow beyond a size, as on a disk that is full.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

}  // namespace

TEST_SUITE("scale") {
  TEST_CASE("a region records the warps that name a pixel in it") {
    dvrprof::Options options = quick_options();
    options.region = {40, 10, 3, 2};
    const Counts counts = profile_rows(options);
    CHECK(counts.sample.region.x == 40);
    CHECK(counts.totals.requests == 2 * row_steps);
    for (unsigned i = 0; i < 64 * rows; ++i) {
      REQUIRE(counts.pixels.requests[i] == (i % 64 >= 32 && i / 128 == 5 ? row_steps : 0));
    }
    options.region = {60, 0, 5, 1};
    CHECK_FAILS_WITH("Options::region", profile_rows(options));
  }

  TEST_CASE("sampled blocks meet the L1 that they would in the whole frame") {
    dvrprof::Options options = quick_options();
    options.block_share = 0.25;
    const Counts sampled = profile_rows(options);
    const Counts whole = profile_rows();
    CHECK(sampled.sample.blocks_taken == 10);
    CHECK(sampled.sample.block_period == 40);
    CHECK(sampled.totals.l1_hits > 0);
    for (unsigned i = 0; i < 64 * rows; ++i) {
      REQUIRE(sampled.allocations[0].pixels.l1_hits[i] ==
              (i / 64 % 40 < 10 ? whole.allocations[0].pixels.l1_hits[i] : 0));
    }
  }

  TEST_CASE("a trace of over 100 times the ring gives the same counts") {
    dvrprof::Options options = quick_options();
    options.ring_bytes = 16 << 10;
    options.window_requests = 5000;
    const Counts counts = profile_rows(options);
    REQUIRE(counts.totals.sectors * 16 > 100 * options.ring_bytes);
    check_same_counts(counts, profile_rows());
  }

  TEST_CASE("a full disk gives an incomplete report and no file, and the next frame works") {
    const ScratchFolder folder;
    dvrprof::Options options = quick_options();
    options.ring_bytes = 16 << 10;
    options.memory_bytes = 0;
    options.spill_directory = folder.path();
    options.trace_path = folder / "trace";
    const Counts counts = [&] {
      const FileSizeLimit limit(50000);
      return profile_rows(options);
    }();
    CHECK_FALSE(counts.complete);
    CHECK(contains(counts.warnings.at(1), "cannot write the spill file"));
    CHECK(contains(counts.warnings.back(), "the trace was not saved"));
    CHECK(folder.entries() == 0);
    CHECK(profile_rows(options).complete);
  }

  TEST_CASE("counts of a pixel carry beyond 2^32, on their way from the device too") {
    const std::vector<std::uint64_t> counts = {0, 255, 256, 65536, 1ULL << 32, ~0ULL};
    std::vector<dvrprof::PixelMap> maps;
    for (const std::uint64_t count : counts) {
      maps.emplace_back(1500).set(1100, count / 2);
      maps.back().add(1100, count - count / 2);
      maps.back().add(1101, 1);
      CHECK(maps.back()[1100] == count);
      CHECK(maps.back()[1101] == 1);
    }
    CHECK(through_device(maps) == maps);
  }

  TEST_CASE("maps that are larger than the pinned buffer come from the device whole") {
    std::vector<dvrprof::PixelMap> maps(2, dvrprof::PixelMap(std::size_t{650} * 1024));
    for (std::uint64_t page = 0; page < 1300; ++page) {
      if (page % 9 != 0) maps[page % 2].set(page / 2 * 1024 + page % 1000, page << 32 | 5);
    }
    CHECK(through_device(maps) == maps);
  }
}
