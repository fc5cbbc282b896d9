// Measured time: dvrprof::profile, and how the clocks of warps become a map.
#include <dvrprof/dvrprof.hpp>
#include <dvrprof/report/measured.hpp>
#include <numeric>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

#ifdef __CUDACC__
#include <dvrprof/record/cuda/stopwatch.hpp>
#endif

namespace measured_test {

/// Each block is one warp, and draws one row. Only the left half of the first row loads twice.
__global__ void draw_rows(const int* data, int* image) {
  const unsigned pixel = blockIdx.x * 32 + threadIdx.x;
  DVRPROF_PIXEL(threadIdx.x, blockIdx.x);
  int sum = DVRPROF_LOAD(data[pixel]);
  if (pixel < 16) sum += DVRPROF_LOAD(data[1024 + 8 * pixel]);
  DVRPROF_STORE(image[pixel], sum);
}

struct TwoRows {
  examples::Buffer<int> data{2048}, image{64};
  int frames = 0;

  TwoRows() { data.clear(); }

  dvrprof::Report profile() {
    const auto render = [&] {
      ++frames;
      dvrprof::launch(draw_rows, dvrprof::LaunchConfig{2, 32, 0, nullptr, "rows"}, data.data(),
                      image.data());
    };
    return dvrprof::profile(32, 2, render, testing::quick_options());
  }
};

double picoseconds_in_row(const dvrprof::PixelMap& map, std::size_t row) {
  double sum = 0;
  for (std::size_t x = 0; x < 32; ++x) sum += static_cast<double>(map[32 * row + x]);
  return sum;
}

}  // namespace measured_test

TEST_SUITE("measured") {
  using namespace measured_test;

  TEST_CASE_FIXTURE(TwoRows, "a launch's time goes to its warps by their cycles") {
    dvrprof::Report report = profile();
    dvrprof::MeasuredReport given;
    given.seconds = 8e-6;
    dvrprof::detail::TimedLaunch launch{8e-6, {}};
    launch.warps[{0, 0}] = {1000, 1100, 500, 600, 0};
    launch.warps[{1, 0}] = {7000, 7300, 600, 900, 1};
    dvrprof::detail::add_measured(report, given, {launch});

    const dvrprof::MeasuredReport measured = testing::value_of(report.measured);
    const dvrprof::PixelMap& map = measured.pixels.time;
    CHECK(picoseconds_in_row(map, 0) == 2e6);
    CHECK(picoseconds_in_row(map, 1) == 6e6);
    CHECK(map[0] > map[31]);
    CHECK(measured.divided_seconds == 0);
    // Of a T4's 40 SMs, one is busy for 2 us and one for 8.
    CHECK(measured.empty_seconds * 1e6 == doctest::Approx(8 - (2 + 8) / 40.0));
    REQUIRE(measured.last_warps.size() == 2);
    CHECK(measured.last_warps[0].region.y == 1);
    CHECK(measured.last_warps[0].seconds * 1e6 == doctest::Approx(6));
  }

  TEST_CASE("timings are repeated after a warm-up, unless they are long") {
    const std::vector<double> times{0.04, 0.003, 0.001, 0.009, 0.002, 0.004};
    std::size_t calls = 0;
    const auto timed = dvrprof::detail::time_repeatedly([&] { return times.at(calls++); });
    CHECK(calls == 6);
    CHECK(timed.seconds == 0.003);
    CHECK(timed.spread == doctest::Approx(0.008));
    CHECK(dvrprof::detail::time_repeatedly([&] { return static_cast<double>(++calls); }).seconds ==
          7);
  }

  TEST_CASE_FIXTURE(TwoRows, "profile records one frame, and times it only with real clocks") {
    const dvrprof::Report report = profile();
    CHECK(report.totals.requests == 3);
#ifdef __CUDACC__
    CHECK(frames >= 3);
    CHECK(report.measured.has_value() == dvrprof::detail::has_real_clocks());

    setenv("DVRPROF_TEST_CLOCKS", "1", 1);
    const dvrprof::Report timed = profile();
    unsetenv("DVRPROF_TEST_CLOCKS");
    const dvrprof::MeasuredReport measured = testing::value_of(timed.measured);
    const dvrprof::PixelMap& map = measured.pixels.time;
    CHECK(timed.totals.requests == 3);
    CHECK(measured.passes.at(0).name == "rows");
    CHECK(picoseconds_in_row(map, 0) > 0);
    CHECK(picoseconds_in_row(map, 1) > 0);
    CHECK(picoseconds_in_row(map, 0) + picoseconds_in_row(map, 1) ==
          doctest::Approx(1e12 * (measured.seconds - measured.unmapped_seconds)));
    CHECK(timed.summary().find(", measured") != std::string::npos);
#else
    CHECK(frames == 1);
    CHECK(!report.measured);
#endif
  }

  TEST_CASE_FIXTURE(TwoRows, "a frame that throws leaves the profiler ready for the next") {
    CHECK_THROWS_WITH(dvrprof::profile(
                          1, 1, [] { throw std::runtime_error("lost"); }, testing::quick_options()),
                      "lost");
    CHECK(profile().totals.requests == 3);
  }
}
