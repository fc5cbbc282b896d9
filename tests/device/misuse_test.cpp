// The host calls, from a plain .cpp file: each mistake gets an error, and loses nothing.
#include <climits>
#include <cmath>
#include <dvrprof/frame.hpp>
#include <dvrprof/session/settings.hpp>

#include "harness/files.hpp"
#include "harness/stage.hpp"

using namespace testing;

namespace {

Counts empty_frame(const dvrprof::Options& options = quick_options()) {
  return profile(2, 2, {}, [] {}, options);
}

}  // namespace

TEST_SUITE("misuse") {
  TEST_CASE("report without a frame") {
    CHECK_THROWS_AS(dvrprof::report(), dvrprof::Error);
    empty_frame();
    CHECK_FAILS_WITH("begin_frame", dvrprof::report());
  }

  TEST_CASE("a second begin_frame leaves the first frame open") {
    const Counts counts =
        profile(3, 2, {}, [] { CHECK_FAILS_WITH("a frame is open", dvrprof::begin_frame(8, 8)); });
    CHECK(counts.width == 3);
    CHECK(counts.pixels.requests == dvrprof::PixelMap(6));
  }

  TEST_CASE("a zero or absurd size") {
    for (const long long side : {0LL, -1LL, 1LL << 32, LLONG_MAX, LLONG_MIN}) {
      CHECK_FAILS_WITH("each side must be", dvrprof::begin_frame(side, 4));
      CHECK_FAILS_WITH("each side must be", dvrprof::begin_frame(4, side));
    }
    CHECK_FAILS_WITH("100000x100000", dvrprof::begin_frame(100000, 100000));
    CHECK_FAILS_WITH("fewer tags", dvrprof::detail::check_maps_fit(8192, 8192, 4096));
    CHECK(empty_frame().complete);
  }

  TEST_CASE("after a report that fails, the next frame works") {
    const std::vector<char> pool(4000);
    dvrprof::begin_frame(8192, 8192, quick_options());
    for (const char& byte : pool) dvrprof::tag(std::to_string(&byte - pool.data()), &byte, 1);
    CHECK_FAILS_WITH("three quarters of the machine's memory", dvrprof::report());
    for (std::size_t i = 0; i < pool.size(); ++i) dvrprof::untag(std::to_string(i));
    CHECK(empty_frame().allocations.empty());
  }

  TEST_CASE("a bad tag changes nothing") {
    const std::vector<char> pool(100);
    const Counts counts = profile(1, 1, {{"a", pool.data(), 40}, {"b", &pool[40], 20}}, [&] {
      CHECK_FAILS_WITH(R"("c": it overlaps "a" by 1 bytes)", dvrprof::tag("c", &pool[39], 1));
      CHECK_FAILS_WITH("null", dvrprof::tag("c", nullptr, 4));
      CHECK_FAILS_WITH("not 0", dvrprof::tag("c", &pool[80], 0));
      CHECK_FAILS_WITH("the size must be", dvrprof::tag("c", &pool[80], SIZE_MAX));
      CHECK_FAILS_WITH("another name", dvrprof::tag("", &pool[80], 4));
      CHECK_FAILS_WITH("another name", dvrprof::tag("untagged", &pool[80], 4));
      dvrprof::tag("b", &pool[50], 30);  // the same name moves its tag
    });
    REQUIRE(counts.allocations.size() == 2);
    CHECK(counts.allocations[0].bytes == 40);
    CHECK(counts.allocations[1].bytes == 40);  // from 40 to 60, and then from 50 to 80
  }

  TEST_CASE("a bad option") {
    dvrprof::Options options = quick_options();
    options.drift = NAN;
    CHECK_FAILS_WITH("Options::drift", empty_frame(options));
    options = quick_options();
    options.window_requests = (1 << 24) + 1;
    CHECK_FAILS_WITH("Options::window_requests", empty_frame(options));
    options = quick_options();
    options.spill_directory = "/dev/null/nowhere";
    CHECK_FAILS_WITH("/dev/null/nowhere", dvrprof::begin_frame(2, 2, options));
    options = quick_options();
    options.gpu = "voodoo";
    CHECK_FAILS_WITH("h100", empty_frame(options));
#ifndef DVRPROF_CUDA
    options = quick_options();
    options.simulator = dvrprof::Simulator::cuda;
    CHECK_FAILS_WITH("no GPU simulator", empty_frame(options));
#endif
  }

  TEST_CASE("the environment overrides the options, and is checked") {
    const ScopedVariable gpu("DVRPROF_GPU", "RTX4090");
    CHECK(empty_frame().gpu.sms == 128);
    for (const char* text :
         {"lots", "-1", "0", "1.5G", "64MB", "99999999999999999999", "9999999G"}) {
      const ScopedVariable ring("DVRPROF_RING_BYTES", text);
      CHECK_FAILS_WITH("DVRPROF_RING_BYTES", empty_frame());
    }
    CHECK(dvrprof::detail::parse_bytes("3m", "") == 3 << 20);
  }

  TEST_CASE("progress rises to 1") {
    std::vector<double> fractions;
    dvrprof::Options options = quick_options();
    options.window_requests = 100;
    options.progress = [&](const std::string& stage, double done) {
      if (stage == "simulating") fractions.push_back(done);
    };
    Stage(random_script(0)).perform(options);
    REQUIRE(fractions.size() > 1);
    CHECK(std::is_sorted(fractions.begin(), fractions.end()));
    CHECK(fractions.back() == 1);
  }
}
