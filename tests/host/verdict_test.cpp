// What compare, check and merge make of time and traffic, and the findings on the marcher.
#include <numeric>

#include "harness/shell.hpp"

namespace verdict_test {

using namespace testing;

/// Holds a small frame of the marcher as a.json.
struct WithFrame : Shell {
  dvrprof::Report frame;

  WithFrame() {
    expect_success("olbvh_raymarcher_cpu --out ." + small_frame);
    frame = report();
    frame.write_json(folder / "a.json");
  }

  /// Checks a changed copy, b.json, against it.
  template <class Change>
  int check(const Change& change) {
    dvrprof::Report changed = frame;
    change(changed);
    changed.write_json(folder / "b.json");
    return run("dvrprof check b.json --baseline a.json");
  }
};

}  // namespace verdict_test

TEST_SUITE("verdict") {
  using namespace verdict_test;
  using dvrprof::Report;

  TEST_CASE_FIXTURE(WithFrame, "check fails on more time or traffic, with stores") {
    CHECK(check([](Report& b) { b.cost.value().seconds *= 1.04; }) == 0);
    CHECK(check([](Report& b) { b.cost.value().seconds *= 1.06; }) == 1);
    CHECK(contains(output, "the modelled time rose"));
    CHECK(check([](Report& b) { b.totals.dram_sectors *= 2; }) == 1);
    CHECK(contains(output, "bytes to and from DRAM rose"));
    CHECK(check([](Report& b) { b.cost.value().written_sectors *= 64; }) == 1);
    CHECK(check([](Report& b) { b.stores.sectors *= 64; }) == 1);
    CHECK(contains(output, "bytes to and from L2 rose"));
    expect_success("dvrprof compare a.json b.json");
    CHECK(output.rfind("Time: ", 0) == 0);
    CHECK(contains(output.substr(0, output.find("Count")), "+6300.0%"));
  }

  TEST_CASE_FIXTURE(WithFrame,
                    "check passes a hit rate that fell with the traffic, with or without a cost") {
    const auto improve = [](Report& b) {
      b.totals.l1_hits += b.totals.l2_hits;
      b.totals.l2_hits = 0;
    };
    CHECK(check(improve) == 0);
    CHECK(check([&](Report& b) {
            improve(b);
            b.cost.reset();
          }) == 0);
    CHECK(contains(output, "Time: not compared"));
  }

  TEST_CASE_FIXTURE(WithFrame, "unlike reports get a refusal or a note") {
    CHECK(check([](Report& b) { b.replay.drift = 1; }) == 2);
    CHECK(check([](Report& b) { b.gpu.clock_mhz = 1; }) == 2);
    CHECK(check([](Report& b) { b.launches.at(0).registers_assumed = true; }) == 0);
    CHECK(contains(output, "only assumed in b.json"));
    CHECK(check([](Report& b) {
            b.backend = "emulator";
            b.cost.value().unseen.clear();
            b.cost.value().seconds *= 3;
          }) == 0);
    CHECK(contains(output, "captured in different ways: cpu and emulator"));

    CHECK(check([](Report& b) { b.replay.warm_l2 = true; }) == 2);
    expect_success("dvrprof compare a.json b.json");
    CHECK(contains(output, "Note: L2 began cold in one and warm in the other"));
    expect_success("dvrprof merge b.json a.json -o report.json");
    CHECK_FALSE(report().replay.warm_l2);
    CHECK(contains(report().warnings.at(0), "L2 began warm in one and cold"));
  }

  TEST_CASE_FIXTURE(WithFrame, "merged times add up, and are unknown if one report has none") {
    expect_success("dvrprof merge a.json a.json -o report.json");
    const Report twice = report();
    CHECK(value_of(twice.cost).seconds == 2 * value_of(frame.cost).seconds);
    CHECK(value_of(twice.cost).lines.at(0).seconds == 2 * value_of(frame.cost).lines.at(0).seconds);
    CHECK(twice.pixels.cost[500] == 2 * frame.pixels.cost[500]);
    CHECK(twice.findings().at(0).share == frame.findings().at(0).share);
    check([](Report& b) { b.cost.reset(); });
    expect_success("dvrprof merge a.json b.json -o report.json");
    CHECK_FALSE(report().cost);
    CHECK(report().pixels.cost.empty());
    expect_refusal("dvrprof plot report.json --map cost -o cost.png", "needs a report with a cost");
  }

  TEST_CASE("the marcher's remedies gain what its findings say, and pass the check") {
    Shell shell;
    shell.folder.write("gpu.json",
                       R"({"compute_capability": "9.0", "sms": 4, "l2_bytes": 2621440})");
    const auto profile = [&](const std::string& out, const std::string& remedies) {
      shell.expect_success(
          "olbvh_raymarcher_cpu --detail 0.4 --size 128x128 --gpu gpu.json --out " + out +
          remedies);
      return shell.report(out);
    };
    const Report plain = profile("plain", ""), tiled = profile("tiled", " --tile 16x8"),
                 padded = profile("padded", " --tile 16x8 --pad-vertices");
    const auto check_gain = [](const Report& before, const Report& after, const char* rule,
                               const char* allocation) {
      double predicted = 0;
      for (const dvrprof::Finding& finding : before.findings()) {
        if (finding.rule == rule && finding.allocation == allocation) predicted = finding.share;
      }
      const double gain = 1 - value_of(after.cost).seconds / value_of(before.cost).seconds;
      INFO(rule << ": " << predicted << " predicted, " << gain << " gained");
      CHECK(predicted > 0);
      CHECK(std::abs(predicted - gain) <= 0.1);
    };
    check_gain(plain, tiled, "tile", "");
    check_gain(tiled, padded, "split", "vertices");
    shell.expect_success("dvrprof check padded/report.json --baseline plain/report.json");
    CHECK(plain.summary().rfind("Time:   at least ", 0) == 0);
  }
}
