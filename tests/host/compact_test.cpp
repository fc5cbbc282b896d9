// The compact form of a report, and the quick path through the maps of JSON.
#include <random>

#include "harness/shell.hpp"

using namespace testing;

namespace {

/// Stretches of zeros, of one count, and of any counts, of all lengths and widths.
dvrprof::PixelMap patchy_map(std::size_t pixels, std::mt19937_64& random) {
  dvrprof::PixelMap map;
  while (map.size() < pixels) {
    const std::uint64_t kind = random() % 3, shift = random() % 64, same = random() >> shift;
    for (auto left = random() % (2U << random() % 12); left != 0 && map.size() < pixels; --left)
      map.push_back(kind == 0 ? 0 : kind == 1 ? same : random() >> shift);
  }
  return map;
}

std::string as_json(const dvrprof::Report& report) {
  const ScratchFolder folder;
  report.write_json(folder / "report.json");
  return read_file(folder / "report.json");
}

dvrprof::Report from_bytes(const std::string& bytes) {
  std::istringstream stream(bytes);
  return dvrprof::read_report(stream, "bytes");
}

}  // namespace

TEST_SUITE("compact") {
  TEST_CASE("any maps come back from both forms, however the JSON is indented") {
    const ScratchFolder folder;
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 20; ++trial) {
      dvrprof::Report report;
      report.width = 1 + random() % 300;
      report.height = 1 + random() % 60;
      dvrprof::FrameMaps& maps = report.pixels;
      maps.requests = maps.warp_requests =
          patchy_map(std::size_t{report.width} * report.height, random);
      maps.active_lanes = patchy_map(maps.requests.size(), random);
      report.write_compact(folder / "frame");
      check_same_counts(dvrprof::read_report(folder / "frame"), report);
      check_same_counts(from_bytes(as_json(report)), report);
      check_same_counts(from_bytes(nlohmann::json::parse(as_json(report)).dump(1)), report);
    }
  }

  TEST_CASE("what is no JSON stays an error within a map") {
    const std::string good = as_json(dvrprof::read_report(TEST_FIXTURES "/report-v1.json"));
    for (const char* bad : {"[3,2,1,0,0,0,]", "[3,2,01,0,0,0]", "[3,2,,1,0,0,0]", "[3 2,1,0,0,0]"})
      CHECK_FAILS_WITH("not valid JSON at byte", from_bytes(replaced(good, "[3,2,1,0,0,0]", bad)));
    for (const char* bad : {"[3,2,1.5,0,0,0]", "[3,2,18446744073709551616,0,0,0]"})
      CHECK_FAILS_WITH("[2] must be a count", from_bytes(replaced(good, "[3,2,1,0,0,0]", bad)));
  }

  TEST_CASE("every command takes the compact form, and nothing is lost in it") {
    Shell shell;
    shell.expect_success("olbvh_raymarcher_cpu --out ." + small_frame);
    shell.expect_success("dvrprof convert report.json -o report.dvrprof");
    const std::string json = read_file(shell.folder / "report.json");
    CHECK(as_json(dvrprof::read_report(shell.folder / "report.dvrprof")) == json);
    for (const std::string command : {"dvrprof summary report", "dvrprof annotate report"}) {
      shell.expect_success(command + ".json");
      const std::string expected = shell.output;
      shell.expect_success(command + ".dvrprof");
      CHECK(shell.output == expected);
    }
    for (const char* rest : {"plot -o a.png", "view -o a.html", "compare report.json",
                             "check --baseline report.json", "merge -o sum.dvrprof"})
      shell.expect_success(std::string("dvrprof ") + rest + " report.dvrprof");
  }

  TEST_CASE("its size follows the work, and not the tags") {
    dvrprof::Report report;
    report.width = report.height = 256;
    report.allocations.resize(100);
    for (std::size_t tag = 0; tag < 100; ++tag) {
      dvrprof::PixelMap& map = report.allocations[tag].pixels.sectors = dvrprof::PixelMap(65536);
      for (std::size_t pixel = tag; pixel < map.size(); pixel += 100) map.set(pixel, 1 + pixel % 7);
    }
    const ScratchFolder folder;
    report.write_compact(folder / "frame");
    const std::string bytes = read_file(folder / "frame");
    CHECK(bytes.size() - bytes.find('\0') < 65536);
  }

  TEST_CASE("a cut or damaged file is refused") {
    const ScratchFolder folder;
    dvrprof::read_report(TEST_FIXTURES "/report-v1.json").write_compact(folder / "frame");
    const std::string good = read_file(folder / "frame");
    for (std::size_t at = good.find('\0') + 1; at < good.size(); ++at) {
      CHECK_FAILS_WITH("truncated", from_bytes(good.substr(0, at)));
      std::string damaged = good;
      damaged[at] ^= 1;
      CHECK_FAILS_WITH("damaged", from_bytes(damaged));
    }
    CHECK_FAILS_WITH("steps within the frame",
                     from_bytes(replaced(good, "\"width\":3", "\"width\":1")));
  }
}
