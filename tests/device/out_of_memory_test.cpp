// For the CPU back end only. It replaces operator new, so that any one allocation can be refused.
#include <atomic>
#include <cstdlib>
#include <dvrprof/frame.hpp>
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>

#include "harness/profile.hpp"

namespace {

/// The allocation that finds this at 1 fails.
std::atomic<long> allocations_left{0};

__global__ void read_and_meet(const int* table) {
  DVRPROF_PIXEL(threadIdx.x, blockIdx.x);
  for (unsigned step = 0; step < 20 + threadIdx.x % 3; ++step) {
    DVRPROF_SCOPE("step");
    static_cast<void>(DVRPROF_LOAD(table[(step * 331 + threadIdx.x * 97) % 4096 * 8UL]));
  }
  __syncthreads();
}

}  // namespace

// Out of line, or GCC takes them for a mismatched pair.
__attribute__((noinline)) void* operator new(std::size_t bytes) {
  const bool refused = allocations_left.fetch_sub(1) == 1;
  void* const memory = refused ? nullptr : std::malloc(bytes + (bytes == 0 ? 1 : 0));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
__attribute__((noinline)) void operator delete(void* memory) noexcept { std::free(memory); }
__attribute__((noinline)) void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

TEST_SUITE("scale") {
  TEST_CASE("whichever allocation fails, the frame says so and the next one works") {
    const std::vector<int> table(std::size_t{4096} * 8);
    dvrprof::Options options = testing::quick_options();
    options.threads = 3;
    dvrprof::tag("table", table.data(), table.size() * sizeof(int));
    int errors = 0;
    const auto succeeds = [&](const auto& call) {
      try {
        call();
        return true;
      } catch (const dvrprof::Error& error) {
        allocations_left = 0;
        CHECK(testing::contains(error.what(), "out of memory"));
        ++errors;
        return false;
      }
    };

    dvrprof::Report whole;
    for (long failing = 0, unused = 0; unused <= 0; ++failing) {
      CAPTURE(failing);
      dvrprof::Report report;
      const int errors_before = errors;
      allocations_left = failing;
      bool reported = false;
      if (succeeds([&] { dvrprof::begin_frame(33, 3, options); })) {
        succeeds([&] { dvrprof::launch(read_and_meet, 3, 33, table.data()); });
        reported = succeeds([&] { report = dvrprof::report(); });
      }
      unused = allocations_left.exchange(0);
      if (failing == 0) whole = report;
      if (failing == 0 || unused > 0) REQUIRE(report.complete);
      if (!reported || !report.complete) continue;
      CHECK(errors == errors_before);
      testing::check_same_counts(report, whole);
    }
    CHECK(errors > 100);
    dvrprof::untag("table");
  }
}
