// From the frame to the line to one ray: the overview, annotate and inspect.
#include <numeric>

#include "harness/shell.hpp"
#include "tools/pictures/overview.hpp"
#include "tools/reports/left_out.hpp"
#include "tools/reports/metrics.hpp"
#include "tools/reports/report_file.hpp"

namespace answers_test {

using namespace testing;

struct WithMarcher : Shell {
  WithMarcher() {
    expect_success("olbvh_raymarcher_cpu --out ." + small_frame, "DVRPROF_TRACE=trace");
  }
};

double seconds_in(const dvrprof::PixelMap& map) {
  return std::accumulate(map.begin(), map.end(), 0.0) * 1e-12;
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace answers_test

TEST_SUITE("answers") {
  using namespace answers_test;

  TEST_CASE_FIXTURE(WithMarcher, "the first picture fits a laptop, with the buffers by cost") {
    const dvrprof::Report frame = report();
    std::map<std::string, double> seconds;
    for (const auto& buffer : value_of(frame.cost).buffers)
      seconds["buffer:" + buffer.name] = buffer.seconds;
    const std::vector<std::string> maps = tools::overview_maps(frame);
    REQUIRE(maps.size() > 3);
    CHECK(maps.size() < 12);
    CHECK(maps[0] == "cost");
    CHECK(maps[1] == "idle");
    for (std::size_t i = 3; i < maps.size(); ++i)
      CHECK(seconds.at(maps[i - 1]) >= seconds.at(maps[i]));

    expect_success("dvrprof plot report.json -o first.png");
    expect_success("dvrprof plot report.json --full -o full.png");
    const io::Picture first = io::read_png(folder / "first.png");
    CHECK(first.width <= 1366);
    CHECK(first.height <= 768);
    CHECK(io::read_png(folder / "full.png").height > first.height);
  }

  TEST_CASE_FIXTURE(WithMarcher, "the map of a line, a buffer or a scope adds up to its time") {
    const dvrprof::CostReport cost = value_of(report().cost);
    const auto check = [](const auto& parts) {
      const auto dearest = std::max_element(parts.begin(), parts.end(),
                                            [](auto& a, auto& b) { return a.seconds < b.seconds; });
      CHECK(seconds_in(dearest->pixels.cost) / dearest->seconds ==
            doctest::Approx(1).epsilon(1e-3));
    };
    check(cost.lines);
    check(cost.buffers);
    check(cost.scopes);
  }

  TEST_CASE_FIXTURE(Shell, "a map says how much it leaves out, and whose that is") {
    expect_success("wavefront_cpu --out . --size 32x24 --voxels 24", "DVRPROF_GPU=t4");
    const dvrprof::Report frame = tools::load_folded_report(folder / "report.json");
    const tools::Metric cost(tools::MapChoice("cost"), frame);
    const double share = value_of(frame.cost).unmapped_seconds / value_of(frame.cost).seconds;
    CHECK(left_out(cost) ==
          "Leaves out " + dvrprof::detail::percent(share) + ": no pixel in shadows");
    for (const char* map : {"dram-bytes", "l1", "requests", "idle", "pass:shadows"})
      CHECK_MESSAGE(contains(left_out(tools::Metric(tools::MapChoice(map), frame)), "shadows"),
                    map);
    CHECK(left_out(tools::Metric(tools::MapChoice("pass:generate"), frame)).empty());
  }

  TEST_CASE_FIXTURE(Shell, "annotate sets the figures beside the source, wherever that is") {
    dvrprof::Report frame = dvrprof::read_report(TEST_FIXTURES "/report-v1.json");
    frame.sites.resize(1);
    dvrprof::SiteReport& site = frame.sites[0];
    site.file = "/gone/src/march.cu";
    site.line = 2;
    site.callers = {{site.file, 9}};
    site.totals.sectors = 8;
    site.totals.l1_hits = 6;
    site.totals.l2_hits = 1;
    dvrprof::CostReport& cost = frame.cost.emplace();
    cost.seconds = 4e-6;
    cost.lines = {{site.file, 2, site.callers, 3e-6}};
    frame.write_json(folder / "report.json");
    folder.write("march.cu", "one\r\n\ttwo \x1b\nthree\nfour\nfive\nsix\nseven\neight\nnine\n");

    expect_success("dvrprof annotate report.json");
    CHECK(contains(output, "not found"));
    expect_success("dvrprof annotate report.json -I .");
    CHECK_MESSAGE(contains(output, "75.0%   50.0%      2      two"), output);
    CHECK(contains(output, "^ 75.0% inlined into march.cu:9"));
    CHECK(contains(output, "\n           75.0%                              9  nine\n"));
    CHECK_FALSE(contains(output, "\x1b"));
    CHECK_FALSE(contains(output, "five"));
    expect_success("dvrprof annotate report.json -I . --whole");
    CHECK(contains(output, "five"));
  }

  TEST_CASE_FIXTURE(WithMarcher, "inspect lists the loads that a pixel's maps count") {
    const dvrprof::Report frame = report();
    const auto& requests = frame.pixels.requests;
    for (const unsigned x : {10U, 20U, 30U}) {
      expect_success("dvrprof inspect trace --pixel " + std::to_string(x) + ",12");
      CHECK(contains(output, ": lane " + std::to_string(x % 32) + " of warp "));
      std::size_t listed = occurrences(output, " load ");
      for (const unsigned parts : {2, 3, 4})
        listed += (parts - 1) * occurrences(output, '(' + std::to_string(parts) + " requests)");
      CHECK(listed == requests[12 * 40 + x]);
      CHECK(contains(output, "idle for ") ==
            (requests[12 * 40 + x] < frame.pixels.warp_requests[12 * 40 + x]));
      CHECK(occurrences(output, " store ") == 2);
    }
    expect_refusal("dvrprof inspect trace --pixel 40,0", "outside the frame of 40x24");
    expect_refusal("dvrprof inspect trace --pixel 4", "like 120,45");
    expect_refusal("dvrprof inspect report.json --pixel 4,4", "report.json");
  }

  TEST_CASE_FIXTURE(WithMarcher, "a trace keeps the rendered image") {
    expect_success("dvrprof simulate trace -o again.json");
    REQUIRE_FALSE(report().image.empty());
    CHECK(dvrprof::read_report(folder / "again.json").image == report().image);
    const std::string whole = read_file(folder / "trace");
    folder.write("cut", whole.substr(0, whole.size() - 9));
    expect_refusal("dvrprof simulate cut -o cut.json", "cut");
  }

  TEST_CASE_FIXTURE(Shell, "long and foreign names spoil neither tables nor pictures") {
    dvrprof::Report frame = dvrprof::read_report(TEST_FIXTURES "/report-v1.json");
    frame.allocations.at(0).name = "顶点" + std::string(300, 'x');
    frame.write_json(folder / "report.json");
    expect_success("dvrprof summary report.json");
    CHECK_FALSE(contains(output, std::string(100, ' ')));
    expect_success("dvrprof plot report.json -o first.png");
    CHECK(contains(output, "the font lacks some characters"));
  }
}
