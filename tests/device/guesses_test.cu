// Where the CPU back end has to guess, it says so, and nowhere else. CUDA never has to.
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>
#include <dvrprof/report/summary.hpp>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

using namespace testing;

namespace {

constexpr bool has_to_guess = DVRPROF_DETAIL_CUDA == 0;

Counts profile_guessing(void (*kernel)(const int*, int*)) {
  const examples::Buffer<int> data(1 << 16), out(64);
  data.clear();
  return profile(32, 1, {{"data", data.data(), data.bytes()}, {"out", out.data(), out.bytes()}},
                 [&] { dvrprof::launch(kernel, 1, 32, data.data(), out.data()); });
}

__device__ __forceinline__ int get_inlined(const int* data, unsigned i) {
  return DVRPROF_LOAD(data[i]);
}
__device__ __attribute__((noinline)) int get_called(const int* data, unsigned i) {
  return DVRPROF_LOAD(data[i]);
}

template <bool inlined>
__global__ void get_in_both_branches(const int* data, int* out) {
  const unsigned lane = threadIdx.x;
  if (lane % 2 == 0) {
    out[lane] = 3 * (inlined ? get_inlined(data, lane) : get_called(data, lane));
  } else {
    out[lane + 32] = 7 + (inlined ? get_inlined(data, 0) : get_called(data, 0));
  }
}

__global__ void get_once_or_twice(const int* data, int* out) {
  int sum = get_inlined(data, threadIdx.x);
  if (threadIdx.x < 5) sum *= get_inlined(data, 0);
  out[threadIdx.x] = sum;
}

/// All lanes go round the inner loop three times, and then part.
__global__ void even_inner_loop(const int* data, int* out) {
#pragma unroll 1
  for (unsigned step = 0; step <= threadIdx.x % 4; ++step) {
    DVRPROF_SCOPE("step");
#pragma unroll 1
    for (unsigned corner = 0; corner < 3; ++corner) out[threadIdx.x] += DVRPROF_LOAD(data[corner]);
    if (threadIdx.x < 5) out[threadIdx.x] += DVRPROF_LOAD(data[9]);
  }
}

/// Lane i samples from step i on, so that each step's samples lie side by side.
template <bool scoped>
__global__ void skip_empty_space(const int* data, int* out) {
  DVRPROF_PIXEL(threadIdx.x, 0);
  int sum = 0;
#pragma unroll 1
  for (unsigned step = 0; step < 400; ++step) {
    if constexpr (scoped) {
      DVRPROF_SCOPE("step");
      if (step >= threadIdx.x) sum += DVRPROF_LOAD(data[32 * step + threadIdx.x]);
    } else if (step >= threadIdx.x) {
      sum += DVRPROF_LOAD(data[32 * step + threadIdx.x]);
    }
  }
  DVRPROF_STORE(out[threadIdx.x], sum);
}

__device__ int get_unhooked(const int* data, unsigned i) { return data[i]; }

__global__ void wrap_a_call(const int* data, int* out) {
  out[threadIdx.x] = DVRPROF_LOAD(get_unhooked(data, threadIdx.x));
}
constexpr unsigned wrapped_call_line = __LINE__ - 2;

}  // namespace

TEST_SUITE("guesses") {
  TEST_CASE("calls from two branches are apart, or the report says that they are not") {
    for (const auto kernel : {get_in_both_branches<true>, get_in_both_branches<false>}) {
      const Counts counts = profile_guessing(kernel);
      CHECK(counts.totals.requests == (has_to_guess ? 1 : 2));
      CHECK(counts.guesses.size() == (has_to_guess ? 1 : 0));
      CHECK(contains(summarise(counts), "by different calls") == has_to_guess);
    }
  }

  TEST_CASE("exact counts get no warning") {
    const std::pair<void (*)(const int*, int*), unsigned> cases[] = {
        {get_once_or_twice, 2}, {even_inner_loop, 16}, {skip_empty_space<true>, 400}};
    for (const auto& [kernel, requests] : cases) {
      const Counts counts = profile_guessing(kernel);
      CHECK(counts.totals.requests == requests);
      CHECK(counts.warnings.empty());
      CHECK(counts.guesses.empty());
      CHECK_FALSE(contains(summarise(counts), "guessed"));
      CHECK_FALSE(contains(summarise(counts), "a guess"));
    }
  }

  TEST_CASE("a guessed figure is marked, gives no finding, and points to dvrprof run") {
    const Counts counts = profile_guessing(skip_empty_space<false>);
    const std::string summary = summarise(counts);
    CHECK(contains(summary, "data (guessed)") == has_to_guess);
    CHECK_FALSE(contains(summary, "out (guessed)"));
    CHECK(contains(summary.substr(0, summary.find('\n')), "dvrprof run") == has_to_guess);
    if (!has_to_guess) return;
    CHECK(counts.totals.sectors > 5 * profile_guessing(skip_empty_space<true>).totals.sectors);
    for (const dvrprof::Finding& finding : find_all(counts)) {
      CHECK(finding.line != counts.guesses.at(0).line);
      CHECK(finding.allocation != "data");
    }
  }

  TEST_CASE("a load of a function's result gets a warning") {
    const Counts counts = profile_guessing(wrap_a_call);
    CHECK(counts.totals.requests == 0);
    CHECK(contains(counts.warnings.at(0), "guesses_test.cu:" + std::to_string(wrapped_call_line) +
                                              ": DVRPROF_LOAD was given a temporary"));
  }
}
