// What compare, check and merge make of time and traffic, and the findings on the marcher.
#include <numeric>

#include "harness/shell.hpp"

namespace verdict_test {

using namespace testing;

std::string head_of(const std::string& text, int lines) {
  std::size_t end = 0;
  while (lines-- > 0) end = text.find('\n', end) + 1;
  return text.substr(0, end);
}

/// What value_of() gives, for changing.
template <class T>
T& inside(std::optional<T>& part) {
  if (!part) throw std::runtime_error("the report lacks that part");
  return *part;
}

void as_if_run(dvrprof::Report& report) {
  report.backend = "emulator";
  inside(report.cost).unseen.clear();
}

void remove_counts(dvrprof::Report& report) { static_cast<dvrprof::Traffic&>(report) = {}; }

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

  TEST_CASE_FIXTURE(WithFrame, "measured times decide where both reports have one") {
    dvrprof::MeasuredReport& measured = frame.measured.emplace();
    measured.seconds = 1e-3;
    measured.spread_seconds = 4e-5;
    measured.passes = {{"march", 1e-3}};
    measured.pixels.time = frame.pixels.cost;
    frame.write_json(folder / "a.json");

    CHECK(check([](Report& b) { inside(b.measured).seconds = 1.07e-3; }) == 0);
    expect_success("dvrprof compare a.json b.json");
    CHECK(contains(output, "1.00 ms to 1.07 ms (no change beyond the spread), measured"));
    CHECK(check([](Report& b) { inside(b.cost).seconds *= 2; }) == 0);
    CHECK(check([](Report& b) { inside(b.measured).seconds = 1.09e-3; }) == 1);
    CHECK(contains(output, "the measured time rose from 1.00 ms to 1.09 ms"));

    expect_success("dvrprof merge a.json b.json -o sum.json");
    const dvrprof::MeasuredReport sum =
        value_of(dvrprof::read_report(folder / "sum.json").measured);
    CHECK(sum.seconds * 1e3 == doctest::Approx(2.09));
    CHECK(sum.passes.at(0).seconds * 1e3 == doctest::Approx(2));
    CHECK(sum.pixels.time[100] == 2 * frame.pixels.cost[100]);

    CHECK(check([](Report& b) { b.measured.reset(), inside(b.cost).seconds *= 2; }) == 1);
    expect_success("dvrprof merge a.json b.json -o sum.json");
    CHECK(!dvrprof::read_report(folder / "sum.json").measured);
  }

  TEST_CASE_FIXTURE(WithFrame, "check fails on more time or traffic, with stores") {
    CHECK(check([](Report& b) { b.cost.value().seconds *= 1.04; }) == 0);
    CHECK(check([](Report& b) { b.cost.value().seconds *= 1.06; }) == 1);
    CHECK(contains(output, "the modelled memory time rose"));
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
                    "check passes a hit rate that fell with the traffic, with or without costs") {
    const auto improve = [](Report& b) {
      b.totals.l1_hits += b.totals.l2_hits;
      b.totals.l2_hits = 0;
    };
    CHECK(check(improve) == 0);
    frame.cost.reset();
    frame.write_json(folder / "a.json");
    CHECK(check(improve) == 0);
    CHECK(contains(output, "Time: not compared"));
    CHECK(contains(output, "No regression in the counts."));
  }

  TEST_CASE_FIXTURE(WithFrame, "unlike reports get a refusal or a note") {
    CHECK(check([](Report& b) { b.replay.drift = 1; }) == 2);
    CHECK(check([](Report& b) { b.gpu.clock_mhz = 1; }) == 2);
    CHECK(check([](Report& b) { b.launches.at(0).registers_assumed = true; }) == 0);
    CHECK(contains(output, "only assumed in b.json"));
    CHECK(check([](Report& b) { b.backend = "cuda"; }) == 0);
    CHECK(contains(output, "captured in different ways: cpu and cuda"));

    CHECK(check([](Report& b) { b.replay.warm_l2 = true; }) == 2);
    expect_success("dvrprof compare a.json b.json");
    CHECK(contains(output, "Note: L2 began cold in one and warm in the other"));
    expect_success("dvrprof merge b.json a.json -o report.json");
    CHECK_FALSE(report().replay.warm_l2);
    CHECK(contains(report().warnings.at(0), "L2 began warm in one and cold"));
  }

  TEST_CASE_FIXTURE(WithFrame, "check refuses what it cannot judge, whichever is the baseline") {
    const std::pair<const char*, void (*)(Report&)> cases[] = {
        {"(cpu and emulator) see different units", as_if_run},
        {"see different units", [](Report& b) { b.cost.value().unseen.emplace_back("texture"); }},
        {"l2_fetch_bytes", [](Report& b) { b.gpu.l2_fetch_bytes *= 2; }},
        {"versions 2 and 1 of dvrprof's model", [](Report& b) { b.model = 1; }},
        {"only one report has a modelled time", [](Report& b) { b.cost.reset(); }},
        {"host_gb_per_s unset and 450", [](Report& b) { b.gpu.host_gb_per_s = 450; }},
        {"they cover", [](Report& b) { b.sample.block_period = 2; }},
        {"only assumes", [](Report& b) { b.launches.at(0) = {"", 1, 4, 32, 0, 1, 0, true}; }},
        {"b.json is incomplete", [](Report& b) { b.complete = false; }},
        {"b.json has no counts", remove_counts}};
    for (const auto& [cause, change] : cases) {
      CHECK(check(change) == 2);
      CHECK_MESSAGE(contains(output, cause), output);
      CHECK_MESSAGE(contains(output, " again"), output);
      CHECK(run("dvrprof check a.json --baseline b.json") == 2);
      CHECK_FALSE(contains(output, "No regression"));
    }

    check([](Report& b) { b.gpu.l2_fetch_bytes *= 2; });
    expect_success("dvrprof merge a.json b.json -o sum.json");
    expect_refusal("dvrprof check sum.json --baseline sum.json", "a sum of unlike reports");
    // The fact has a key of its own. In the reports of older releases, only a warning states it.
    const std::string sum = read_file(folder / "sum.json");
    folder.write("reworded.json", replaced(sum, "this is a sum", "here is a total"));
    CHECK(dvrprof::read_report(folder / "reworded.json").is_unlike_sum);
    folder.write("old.json", replaced(sum, R"("unlike_sum":true,)", ""));
    CHECK(dvrprof::read_report(folder / "old.json").is_unlike_sum);
    CHECK_FALSE(dvrprof::read_report(TEST_FIXTURES "/run-v1.json").is_unlike_sum);
    CHECK(dvrprof::read_report(TEST_FIXTURES "/run-v1.json").model == 1);

    // PTX alone has no spills, which can be most of a frame's time.
    frame = dvrprof::read_report(TEST_FIXTURES "/run-v1.json");
    inside(frame.code).machine_instructions = 1000;
    frame.write_json(folder / "a.json");
    CHECK(check([](Report&) {}) == 0);
    CHECK(contains(output, "No regression.\n"));
    CHECK(check([](Report& b) { b.code.value().machine_instructions.reset(); }) == 2);
    CHECK(contains(output, "nvdisasm"));
  }

  TEST_CASE_FIXTURE(WithFrame, "a capture that sees no instructions has memory time and no limit") {
    dvrprof::CostReport& cost = inside(frame.cost);
    cost.passes.push_back(cost.passes.at(0));
    cost.passes[1].name = "shadows";
    cost.findings = {{"split", "Split", "", "", 0.25, "", "march.cu", 7, "", {}, ""}};
    frame.image = {};
    frame.write_json(folder / "a.json");
    const std::string time = dvrprof::detail::duration(cost.seconds);
    CHECK(head_of(frame.summary(), 3) ==
          "Time:   " + time +
              " of memory time, modelled for t4; the frame can take much longer\n"
              "Limit:  unknown, since this capture sees no instructions; dvrprof run finds it\n"
              "Change: Split, at march.cu:7; estimated gain: about 25% of the memory time\n");
    CHECK(contains(frame.summary(), "1. Split (estimated gain: about 25% of the memory time)"));
    CHECK(contains(frame.summary(), "  shadows  "));

    expect_success("dvrprof merge a.json a.json -o sum.json");
    for (const char* command : {"summary a.json", "summary sum.json", "compare a.json sum.json",
                                "check a.json --baseline a.json"}) {
      expect_success(std::string("dvrprof ") + command);
      CHECK_MESSAGE(contains(head_of(output, 1), "of memory time"), output);
      for (const char* claim : {"odelled time", "the limit", "shadows: "})
        CHECK_MESSAGE(!contains(output, claim), output);
    }

    cost.findings.clear();
    CHECK(contains(frame.summary(), "Change: nothing found in the memory accesses"));
    as_if_run(frame);
    CHECK(contains(frame.summary(), "Time:   " + time + ", modelled for t4\nLimit:  " +
                                        dvrprof::detail::unit_title(cost.limit)));
    CHECK(contains(frame.summary(), "Change: nothing worth changing"));
    CHECK(contains(frame.summary(), "  shadows: "));

    frame.write_json(folder / "run.json");
    expect_success("dvrprof merge a.json run.json -o report.json");
    CHECK_FALSE(report().cost);
  }

  TEST_CASE_FIXTURE(WithFrame, "a report that lacks counts says so first, and gives no verdict") {
    as_if_run(frame);
    frame.image = {};
    Report cut = frame;
    cut.complete = false;
    cut.warnings = {"the disk was full"};
    REQUIRE_FALSE(cut.findings().empty());
    CHECK(head_of(cut.summary(), 2) ==
          "INCOMPLETE: these counts cover only part of the frame.\nWarning: the disk was full\n");
    for (const char* text : {"for the recorded part alone", "Limit:  unknown, since the report is",
                             "Change: unknown, since the report is incomplete",
                             "% of the time of the recorded part)\n"})
      CHECK_MESSAGE(contains(cut.summary(), text), cut.summary());
    cut.recording.lost_records = 1;
    CHECK(cut.findings().empty());

    remove_counts(cut);
    CHECK(cut.summary() == "INCOMPLETE: this report has no counts.\nWarning: the disk was full\n");
    remove_counts(frame);
    for (const std::string line : {"Time:   ", "Limit:  ", "Change: "})
      CHECK(contains(frame.summary(), line + "unknown, since the report has no counts"));
  }

  TEST_CASE_FIXTURE(WithFrame, "compare shows no change that would mean nothing") {
    const std::pair<const char*, void (*)(Report&)> cases[] = {
        {"INCOMPLETE: b.json", [](Report& b) { b.complete = false; }},
        {"b.json has no counts", remove_counts},
        {"The reports are different samples", [](Report& b) { b.sample.block_period = 2; }}};
    for (const auto& one : cases) {
      check([&](Report& b) {
        b.totals = {};
        one.second(b);
      });
      for (const std::string order : {"a.json b.json", "b.json a.json"}) {
        expect_success("dvrprof compare " + order);
        CHECK_MESSAGE(output.rfind(one.first, 0) == 0, output);
        CHECK_MESSAGE(!contains(output, "%"), output);
        CHECK(contains(output, dvrprof::detail::grouped(frame.totals.sectors)));
      }
    }
  }

  TEST_CASE_FIXTURE(WithFrame, "a stored regrouping finding is kept, but never recommended") {
    frame.image = {};
    inside(frame.cost).findings = {{"regrouping",
                                    "Regrouping would fill it",
                                    "",
                                    "Use the Scheduler",
                                    0.5,
                                    "",
                                    "",
                                    0,
                                    "",
                                    {},
                                    "sample"}};
    frame.write_json(folder / "old.json");
    expect_success("dvrprof convert old.json -o new.json");
    CHECK(read_file(folder / "new.json") == read_file(folder / "old.json"));
    CHECK(dvrprof::read_report(folder / "old.json").findings().empty());
    expect_success("dvrprof summary old.json");
    CHECK(contains(output, "advice has been withdrawn"));
    CHECK_FALSE(contains(output, "Regrouping would"));
    expect_success("dvrprof merge old.json old.json -o report.json");
    CHECK(value_of(report().cost).findings.empty());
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
    const auto predicted = [](const Report& report, const char* rule) {
      for (const dvrprof::Finding& finding : report.findings()) {
        if (finding.rule == rule) return finding.share;
      }
      return 0.0;
    };
    const auto gain = [](const Report& before, const Report& after) {
      return 1 - value_of(after.cost).seconds / value_of(before.cost).seconds;
    };
    CHECK(predicted(plain, "tile") > 0);
    CHECK(std::abs(predicted(plain, "tile") - gain(plain, tiled)) <= 0.1);
    // On an H100, padding took the tiled marcher from 1.31 to 1.34 ms.
    CHECK(predicted(tiled, "split") == 0);
    CHECK(std::abs(gain(tiled, padded)) < 0.03);
    shell.expect_success("dvrprof check padded/report.json --baseline plain/report.json");
  }
}
