// The subcommands that read reports, on the fixture and on copies of it with one change each.
#include <regex>

#include "harness/shell.hpp"
#include "tools/reports/report_set.hpp"

using namespace testing;

namespace {

/// Holds the fixture as a.json.
struct WithReports : Shell {
  const dvrprof::Report fixture = dvrprof::read_report(TEST_FIXTURES "/report-v1.json");

  WithReports() { fixture.write_json(folder / "a.json"); }

  template <class Change>
  void write_changed(const std::string& name, const Change& change) {
    dvrprof::Report changed = fixture;
    change(changed);
    changed.write_json(folder / name);
  }

  void write_totals(const std::string& name, std::uint64_t requests, std::uint64_t sectors,
                    std::uint64_t l1_hits, std::uint64_t l2_hits) {
    write_changed(name, [&](dvrprof::Report& changed) {
      changed.totals = {requests, requests, sectors, l1_hits, l2_hits, 0, sectors, 0};
      changed.allocations[0].totals = changed.totals;
    });
  }
};

}  // namespace

TEST_SUITE("commands") {
  TEST_CASE("captions name all that differs, but not a label that follows from another") {
    std::vector<tools::NamedReport> reports;
    const auto add = [&](const char* alpha, const char* depth, const char* step) {
      reports.emplace_back().report.labels = {
          {"alpha", alpha}, {"depth", depth}, {"mesh", "part"}, {"step", step}};
    };
    add("0", "6", "1");
    add("1", "5", "2");
    CHECK(tools::captions(reports)[1] == "alpha = 1, depth = 5, step = 2");
    add("0", "6", "2");
    add("1", "5", "1");
    CHECK(tools::captions(reports)[1] == "alpha = 1, step = 2");
  }

  TEST_CASE_FIXTURE(WithReports, "summary gives the causes of misses and other sizes of L1") {
    expect_success("dvrprof summary a.json");
    CHECK(contains(output, "vertices[i]"));
    CHECK(contains(output, "itself 100.0%"));
    const std::string sizes = output.substr(output.find("L1 hit rate if L1 were"));
    CHECK(sizes.find("20.0%") < sizes.find("40.0%"));
    CHECK(sizes.find("60.0%") < sizes.find("70.0%"));
  }

  TEST_CASE_FIXTURE(WithReports, "check fails just past each threshold, and not at it") {
    write_totals("old.json", 1000, 4000, 2000, 1000);
    const auto status = [&](std::array<std::uint64_t, 4> counts, const std::string& options = "") {
      write_totals("new.json", counts[0], counts[1], counts[2], counts[3]);
      return run("dvrprof check new.json --baseline old.json " + options);
    };
    CHECK(status({1050, 4200, 2100, 1050}) == 0);
    CHECK(status({10, 40, 39, 1}) == 0);
    CHECK(status({1051, 4000, 2000, 1000}) == 1);
    CHECK(contains(output, "vertices: requests rose from 1,000 to 1,051 (+5.1%)"));
    CHECK(status({1051, 4000, 2000, 1000}, "--percent 6") == 0);
    CHECK(status({1000, 4204, 2102, 1051}) == 1);
    CHECK(status({1000, 4000, 1920, 1040}) == 0);
    CHECK(status({1000, 4000, 1916, 1042}) == 1);
    CHECK(contains(output, "L1 hit rate fell from 50.0% to 47.9%"));
    CHECK(status({1000, 4000, 2000, 958}) == 1);
    CHECK(status({1000, 4000, 2000, 958}, "--points 3") == 0);
    CHECK(status({1000, 4000, 2000, 1000}, "--percent nan") == 2);
  }

  TEST_CASE_FIXTURE(WithReports, "reports that do not fit are refused, with the difference") {
    write_changed("gpu.json", [](dvrprof::Report& changed) { changed.gpu.sms = 66; });
    write_changed("shape.json",
                  [](dvrprof::Report& changed) { std::swap(changed.width, changed.height); });
    write_changed("cut.json", [](dvrprof::Report& changed) { changed.complete = false; });
    expect_refusal("dvrprof check gpu.json --baseline a.json", "sms 132 and 66");
    expect_refusal("dvrprof merge a.json shape.json -o sum.json", "3x2 and 2x3");
    expect_refusal("dvrprof check cut.json --baseline a.json", "incomplete");
    expect_refusal("dvrprof check none.json --baseline a.json", "none.json");
    expect_refusal("dvrprof view a.json -o ./a.json", "would replace");
    CHECK_FALSE(std::filesystem::exists(folder / "sum.json"));
    expect_success("dvrprof compare a.json gpu.json");
    CHECK(contains(output, "sms 132 and 66"));
  }

  TEST_CASE_FIXTURE(WithReports,
                    "a baseline whose L2 fetched less is refused, even with no times") {
    write_changed("wide.json", [](dvrprof::Report& changed) { changed.gpu.l2_fetch_bytes = 64; });
    expect_refusal("dvrprof check wide.json --baseline a.json", "L2 fetches 32 and 64 bytes");
    expect_success("dvrprof compare a.json wide.json");
    CHECK(output.rfind("Note: L2 fetches 32 and 64 bytes", 0) == 0);
    expect_success("dvrprof merge a.json wide.json -o report.json");
    CHECK(contains(report().warnings.back(), "L2 fetches 32 and 64 bytes"));
  }

  TEST_CASE("a program with hooks fails if its trace was not saved, once its report is written") {
    Shell shell;
    shell.expect_refusal("olbvh_raymarcher_cpu --out ." + small_frame,
                         "but the trace was not saved", "DVRPROF_TRACE=/dev/full");
    CHECK(shell.report().complete);
    CHECK(contains(shell.report().warnings.back(), "No space left on device"));
    CHECK(shell.image(".").size() == 40 * 24);
    shell.expect_success("dvrprof convert report.json -o copy.json");
  }

  TEST_CASE_FIXTURE(WithReports, "compare gives counts in percent and rates in points") {
    write_totals("b.json", 2, 20, 15, 1);
    expect_success("dvrprof compare a.json b.json");
    for (const char* change : {"-50.0%", "+100.0%", "+15.0 ", "-5.0 ", "+25.0%"})
      CHECK_MESSAGE(contains(output, change), output);
    CHECK_MESSAGE(std::regex_search(output, std::regex(R"(totals\.l1_hits +15 +\+150\.0%)")),
                  output);
  }

  TEST_CASE_FIXTURE(WithReports, "merge adds counts by name, and keeps what only one report has") {
    write_changed("b.json", [](dvrprof::Report& changed) {
      changed.labels = {{"alpha", "0"}, {"rank", "1"}};
      changed.complete = false;
      changed.allocations.push_back(changed.allocations[0]);
      changed.allocations[0].name = "cells";
    });
    expect_success("dvrprof merge a.json b.json a.json -o report.json");
    const dvrprof::Report sum = report();
    CHECK(sum.totals.sectors == 30);
    CHECK(sum.pixels.active_lanes[3] == 30);
    CHECK(sum.allocation("vertices").pixels.l1_hits[0] == 9);
    CHECK(sum.allocation("vertices").l1_hits_by_ways[1] == 12);
    CHECK(sum.allocation("cells").totals.sectors == 10);
    CHECK(sum.sites.at(0).allocations.at(0).stores.active_lanes == 15);
    CHECK(sum.labels == fixture.labels);
    CHECK_FALSE(sum.complete);
  }

  TEST_CASE_FIXTURE(WithReports, "a report comes back whole from .json.gz") {
    expect_success("dvrprof convert a.json -o a.json.gz");
    REQUIRE(std::system(("gzip -t " + quote(folder / "a.json.gz")).c_str()) == 0);
    expect_success("dvrprof convert a.json.gz -o b.json");
    CHECK(read_file(folder / "b.json") == read_file(folder / "a.json"));
    const std::string packed = read_file(folder / "a.json.gz");
    folder.write("cut.json.gz", packed.substr(0, packed.size() - 6));
    expect_refusal("dvrprof summary cut.json.gz", "cut.json.gz");
  }
}
