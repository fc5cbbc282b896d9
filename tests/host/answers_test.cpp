// From the frame to the line to one ray: the overview, annotate and inspect.
#include <dvrprof/report/sources.hpp>
#include <sstream>

#include "harness/shell.hpp"
#include "harness/sums.hpp"
#include "tools/reports/left_out.hpp"
#include "tools/reports/line_names.hpp"
#include "tools/reports/metrics.hpp"
#include "tools/reports/report_file.hpp"
#include "tools/views/pictures/overview.hpp"

namespace answers_test {

using namespace testing;

struct WithMarcher : Shell {
  WithMarcher() {
    expect_success("olbvh_raymarcher_cpu --out ." + small_frame, "DVRPROF_TRACE=trace");
  }
};

std::string left_out_of(const char* map, const dvrprof::Report& frame) {
  return left_out(tools::Metric(tools::MapChoice(map), frame));
}

struct WithScenes : Shell {
  void make(const std::string& scene) { expect_success("viewer_scenes " + scene); }

  /// Writes it again as the first release would have.
  void make_old(const std::string& scene) const {
    dvrprof::Report frame = dvrprof::read_report(folder / (scene + ".json"));
    frame.trace_digest.clear();
    frame.write_json(folder / "old.json");
  }
};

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

  TEST_CASE_FIXTURE(Shell, "the parts of each example's frame add up, and their sources fit") {
    for (const char* example : {"olbvh_raymarcher_cpu --detail 0.3", "wavefront_cpu --voxels 24",
                                "texture_raycaster_cpu --voxels 24",
                                "raycast_cpu --schedule a-rcvg", "ipsvi_cpu", "pbvr_cpu"}) {
      INFO(std::string(example));
      expect_success(example + std::string(" --out . --size 32x24"), "DVRPROF_GPU=t4");
      dvrprof::Report frame = report();
      check_parts_add_up(frame);
      frame.sources.clear();
      frame.write_json(folder / "old.json");
      expect_success("dvrprof annotate old.json -I " + quote(TEST_FIXTURES "/../.."));
      CHECK_MESSAGE(
          occurrences(output, "\n== ") == occurrences(output, "only its lines were checked"),
          output);
    }
    expect_success("dvrprof merge report.json report.json -o sum.json");
    check_parts_add_up(dvrprof::read_report(folder / "sum.json"));
    expect_success("dvrprof simulate " + quote(TEST_FIXTURES "/run-v2.dvrtrace") +
                   " -o report.json");
    check_parts_add_up(report());
  }

  TEST_CASE_FIXTURE(Shell, "a map says how much it leaves out, and whose that is") {
    expect_success("wavefront_cpu --out . --size 32x24 --voxels 24", "DVRPROF_GPU=t4");
    dvrprof::Report frame = tools::load_folded_report(folder / "report.json");
    const dvrprof::CostReport cost = value_of(frame.cost);
    CHECK(left_out_of("cost", frame) ==
          "Leaves out " + dvrprof::detail::percent(cost.unmapped_seconds / cost.seconds) +
              ": no pixel in shadows");
    for (const char* map : {"dram-bytes", "l1", "requests", "buffer:density", "line:grid.hpp:16"})
      CHECK_MESSAGE(contains(left_out_of(map, frame), "no pixel in shadows"), map);
    // The shadows are the first to read the volume, and L2 keeps it.
    for (const char* map : {"pass:shadows", "dram-bytes:density"})
      CHECK(left_out_of(map, frame) == "Leaves out 100.0%: no pixel in shadows");
    for (const char* map :
         {"pass:generate", "divergence", "branch-lanes", "count:waves", "scope:step"})
      CHECK_MESSAGE(left_out_of(map, frame).empty(), map);
    // Every lane of the shadows is busy.
    CHECK_FALSE(contains(left_out_of("idle", frame), "shadows"));

    // A caption has the work with no pixel too.
    const auto nanoseconds = [&](const char* map) {
      return value_of(tools::Metric(tools::MapChoice(map), frame).overall());
    };
    CHECK(nanoseconds("cost") == doctest::Approx(cost.seconds * 1e9));
    CHECK(nanoseconds("pass:shadows") == doctest::Approx(cost.passes.at(0).seconds * 1e9));

    frame.unmapped_counts.reset();
    CHECK(left_out_of("divergence", frame).empty());
    CHECK(contains(left_out_of("buffer:density", frame), "an older dvrprof"));
  }

  TEST_CASE_FIXTURE(Shell, "a loop's map leaves out nothing if only the queue has no pixel") {
    expect_success("raycast_cpu --schedule a-rcvg --out . --size 32x24", "DVRPROF_GPU=t4");
    const dvrprof::Report frame = tools::load_folded_report(folder / "report.json");
    CHECK(contains(left_out_of("cost", frame), "threads with no pixel"));
    CHECK(contains(left_out_of("idle", frame), "threads with no pixel"));
    REQUIRE_FALSE(frame.loops.empty());
    CHECK(left_out_of("utilisation", frame).empty());
  }

  TEST_CASE("a text fits a report only if its lines can be the compiled ones") {
    using namespace dvrprof::detail;
    const std::vector<std::string> text = lines_of_source(
        "#include <a>\n\n/* one\ntwo */\nx = DVRPROF_LOAD(a[i +  // \"(\n  1]) + ')';\n"
        "y = DVRPROF_LOAD(b[i]);\nz = FETCH(c, i);\n#pragma unroll\nw = fetch(i);");
    const auto fits = [&](u32 line, const std::vector<std::string>& expressions, bool any = false) {
      return first_misfit(BareCode(text), {{line, expressions}}, any) == 0;
    };
    for (const u32 line : {1, 2, 3, 4, 11}) CHECK_FALSE_MESSAGE(fits(line, {}), line);
    CHECK(fits(9, {}));
    CHECK(fits(5, {"a[i + 1]"}));
    CHECK(fits(6, {"a[i + 1]"}));
    CHECK_FALSE(fits(7, {"a[i + 1]"}, true));
    CHECK(fits(8, {"c[i]"}));
    CHECK_FALSE(fits(10, {"c[i]"}));
    CHECK(fits(10, {"c[i]"}, true));
    // Python's zlib.crc32(b"a\nb\n").
    CHECK(digest_of_source(lines_of_source("\xef\xbb\xbf"
                                           "a\r\nb")) == "18572a97");
  }

  TEST_CASE("files of one name stay apart, and so do lines that differ only in a caller") {
    dvrprof::Report frame;
    const std::vector<dvrprof::SourceLocation> one = {{"m.cu", 1}, {"m.cu", 2}, {"m.cu", 4}},
                                               other = {{"m.cu", 1}, {"m.cu", 3}, {"m.cu", 4}};
    frame.cost.emplace().lines = {{"/p/a/x.cuh", 7, {}},
                                  {"/p/b/x.cuh", 7, {}},
                                  {"/p/y.cuh", 7, one},
                                  {"/p/y.cuh", 7, other},
                                  {"/p/y.cuh", 8, other}};
    std::vector<std::string> names;
    for (const dvrprof::LineCost& line : value_of(frame.cost).lines)
      names.push_back(tools::LineNames(frame)(line));
    CHECK(names == std::vector<std::string>{
                       "a/x.cuh:7", "b/x.cuh:7", "y.cuh:7 < m.cu:1 < m.cu:2 < m.cu:4",
                       "y.cuh:7 < m.cu:1 < m.cu:3 < m.cu:4", "y.cuh:8 < m.cu:1 < ... < m.cu:4"});
  }

  TEST_CASE("under dvrprof run, a hook's relative path and the PTX's absolute one are one file") {
    dvrprof::Report frame;
    frame.cost.emplace().lines = {{"/p/src/k.cu", 7, {}}};
    frame.branches.emplace_back().file = "../src/k.cu";
    CHECK(tools::LineNames(frame).file("../src/k.cu") == "../src/k.cu");
    frame.code.emplace();
    for (const char* path : {"/p/src/k.cu", "../src/k.cu"})
      CHECK(tools::LineNames(frame).file(path) == "k.cu");
  }

  TEST_CASE_FIXTURE(WithScenes, "inspect gives a pixel its own cache, and no other lane's offset") {
    make("caches");
    const auto last_load = [&](const char* pixel) {
      expect_success("dvrprof inspect caches.trace --pixel " + std::string(pixel));
      std::istringstream words(output.substr(output.rfind(" load ")));
      std::string row;
      for (std::string word; words >> word;) row += word + ' ';
      return row;
    };
    CHECK(last_load("0,0") == "load data + 0 32 L1 ");
    CHECK(last_load("8,0") == "load data + 4096 32 L2 ");
    CHECK(last_load("19,0") == "load data, in the sector at 8192 32 DRAM ");
    CHECK(contains(output, "modelled cycles of memory time"));
  }

  TEST_CASE_FIXTURE(WithScenes, "view takes only the report's own trace") {
    for (const char* scene : {"whole", "swapped", "half", "caches"}) make(scene);
    make_old("whole");
    const auto view = [](const std::string& report, const std::string& trace) {
      return "dvrprof view " + report + " --trace " + trace + " -o page.html";
    };
    for (const char* report : {"whole.json", "old.json"}) {
      expect_refusal(view(report, "caches.trace"), "is not the trace of");
      expect_refusal(view(report, "half.trace"), "they load from different addresses");
    }
    expect_refusal(view("whole.json", "swapped.trace"), "they load from different addresses");
    CHECK_FALSE(std::filesystem::exists(folder / "page.html"));
    expect_success("dvrprof simulate whole.trace --gpu h100 --registers 90 -o other.json");
    for (const char* report : {"whole.json", "old.json", "other.json"})
      expect_success(view(report, "whole.trace"));
    for (const std::string name : {"all-hooks-v1", "loops-v1"})
      expect_success(view(quote(TEST_FIXTURES "/" + name + ".json"),
                          quote(TEST_FIXTURES "/" + name + ".dvrtrace")));
  }

  TEST_CASE_FIXTURE(WithMarcher, "view refuses the trace of another camera") {
    expect_success("olbvh_raymarcher_cpu --out . --azimuth -39.9" + small_frame);
    dvrprof::Report frame = report();
    frame.trace_digest.clear();
    frame.image = {};
    frame.write_json(folder / "old.json");
    expect_refusal("dvrprof view old.json --trace trace -o page.html", "is not the trace of");
  }

  TEST_CASE_FIXTURE(WithScenes, "neither a sample nor a sum says what is never read") {
    for (const char* scene : {"half", "sampled"}) make(scene);
    expect_success("dvrprof merge half.json half.json -o sum.json");
    const auto use_of_data = [&](const std::string& scene) {
      expect_success("dvrprof summary " + scene + ".json");
      const std::size_t row = output.find("  data ", output.find("never read"));
      return output.substr(row, output.find('\n', row) - row);
    };
    CHECK(contains(use_of_data("half"), " 50.0% "));
    CHECK(contains(use_of_data("sampled"), " unknown "));
    CHECK(contains(use_of_data("sum"), " unknown "));
  }

  TEST_CASE_FIXTURE(Shell, "annotate sets the figures beside the source, wherever that is") {
    dvrprof::Report frame = dvrprof::read_report(TEST_FIXTURES "/report-v1.json");
    frame.sites.resize(1);
    dvrprof::SiteReport& site = frame.sites[0];
    site.file = "/gone/src/march.cu";
    site.line = 2;
    site.code = "two";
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
