// The report as JSON and as text.
#include <csignal>
#include <dvrprof/detail/output_file.hpp>
#include <dvrprof/read_report.hpp>
#include <dvrprof/report/text.hpp>
#include <regex>

#include "harness/shell.hpp"

using namespace testing;

namespace {

const std::string version_1 = TEST_FIXTURES "/report-v1.json";

dvrprof::Report parse_report(const std::string& json) {
  const ScratchFolder folder;
  return dvrprof::read_report(folder.write("report.json", json));
}

std::string to_text(const dvrprof::Report& report) {
  const ScratchFolder folder;
  report.write_json(folder / "report.json");
  return read_file(folder / "report.json");
}

}  // namespace

TEST_SUITE("report") {
  TEST_CASE("a report of format version 1 opens whole") {
    const dvrprof::Report report = dvrprof::read_report(version_1);
    CHECK(report.width == 3);
    CHECK(report.gpu.sms == 132);
    CHECK(report.labels.at("alpha") == "0");
    CHECK(spell(report.totals) == "requests 4, lanes 16, sectors 10, L1 6, L2 1, DRAM 3");
    CHECK(report.allocation("vertices").pixels.l1_hits == dvrprof::PixelMap{3, 2, 1, 0, 0, 0});
    // Keys may be added, but every value must come back.
    for (const std::string& path : {version_1, std::string(TEST_FIXTURES "/all-hooks-v1.json"),
                                    std::string(TEST_FIXTURES "/loops-v1.json")}) {
      const auto before = nlohmann::json::parse(read_file(path));
      const auto after = nlohmann::json::parse(to_text(dvrprof::read_report(path)));
      for (const auto& change : nlohmann::json::diff(before, after)) {
        const auto place = nlohmann::json::json_pointer(change["path"]);
        CHECK_MESSAGE((change["op"] == "add" && before[place.parent_pointer()].is_object()),
                      change.dump());
      }
    }
    CHECK_FAILS_WITH("it has \"vertices\"", report.allocation("faces"));
  }

  TEST_CASE("rates, and no data") {
    const dvrprof::Totals totals = dvrprof::read_report(version_1).totals;
    CHECK(totals.branching_rate() == 0.125);
    CHECK(totals.l1_hit_rate() == 0.6);
    CHECK(totals.l2_hit_rate() == 0.25);
    CHECK_FALSE(dvrprof::Totals{1, 1, 5, 5, 0, 0}.l2_hit_rate().has_value());
  }

  TEST_CASE("large maps and large counts come back exactly") {
    dvrprof::Report report;
    report.width = 100;
    report.height = 50;
    for (std::uint64_t i = 0; i < 5000; ++i)
      report.pixels.requests.push_back(~std::uint64_t{0} >> i % 64);
    report.pixels.active_lanes = report.pixels.warp_requests = report.pixels.requests;
    report.totals.sectors = ~std::uint64_t{0};
    check_same_counts(parse_report(to_text(report)), report);
  }

  TEST_CASE("names stay text") {
    dvrprof::Report report = dvrprof::read_report(version_1);
    const std::string name = "\"},\\\n\x1b[2J\xc2\x9b%s <é>";
    report.allocations[0].name = report.sites[0].file = report.labels[name] = name;
    report.scopes[0].name = "\xff";
    const dvrprof::Report back = parse_report(to_text(report));
    CHECK(back.allocations[0].name == name);
    CHECK(back.labels.at(name) == name);
    CHECK(back.scopes[0].name == R"(\xff)");
    CHECK(contains(report.summary(), R"("},\\x0a\x1b[2J\x9b%s <é>)"));
    CHECK_FALSE(contains(report.summary(), "\x1b"));
  }

  TEST_CASE("allocations that were saved with one name are numbered") {
    dvrprof::Report report = dvrprof::read_report(version_1);
    report.allocations.assign(4, dvrprof::AllocationReport(report.allocations[0]));
    const char* const names[] = {"\xff", R"(\xff)", R"(\xff (2))", R"(\xff)"};
    for (std::size_t i = 0; i < 4; ++i) report.allocations[i].name = names[i];
    std::string back;
    for (const auto& allocation : parse_report(to_text(report)).allocations)
      back += allocation.name + ';';
    CHECK(back == R"(\xff;\xff (3);\xff (2);\xff (4);)");
  }

  TEST_CASE("names that are not UTF-8 stay apart") {
    dvrprof::Report report = dvrprof::read_report(version_1);
    report.allocations.resize(2, report.allocations.at(0));
    report.allocations[0].name = "caf\xe9";
    report.allocations[1].name = "caf\xe8";
    report.allocations[0].evicted_by = {{"caf\xe9", 1}, {"caf\xe8", 2}};
    const dvrprof::Report back = parse_report(to_text(report));
    CHECK(back.allocation(R"(caf\xe9)").evicted_by.at(back.allocations[1].name) == 2);

    // Each name holds as text what the other has as a byte.
    report.labels = {{"\xff\\xfe", "first"}, {"\\xff\xfe", "second"}};
    CHECK(parse_report(to_text(report)).labels ==
          std::map<std::string, std::string>{{R"(\xff\x5cxfe)", "first"},
                                             {R"(\x5cxff\xfe)", "second"}});
  }

  TEST_CASE("the summary has a row for each allocation, scope and line") {
    dvrprof::Report report = dvrprof::read_report(version_1);
    const std::string figures =
        "         4       10      2.5  25.0%  12.5%   60.0%   25.0%             3       1\n";
    for (const char* row : {"  vertices  ", "  sample    ", "  march.cu:7"})
      CHECK(contains(report.summary(), row + figures));
    CHECK_FALSE(contains(report.summary(), "INCOMPLETE"));
    report.complete = false;
    report.warnings = {"try again"};
    CHECK(contains(report.summary(), "INCOMPLETE"));
    CHECK(contains(report.summary(), "try again"));
    CHECK(dvrprof::detail::grouped(1234567) == "1,234,567");
  }

  TEST_CASE("the summary gives the occupancy, and warns if it rests on a guess") {
    dvrprof::Report report = dvrprof::read_report(version_1);
    report.gpu.max_warps_per_sm = 64;
    report.launches.assign(3, {"march", 100, 4, 64, 0, 8, 200 << 10, false});
    const std::string row = "\n  march +64 +4 +8 +50.0% +200\n";
    CHECK(std::regex_search(report.summary(), std::regex("L1 KiB" + row + "(?!  march)")));
    CHECK_FALSE(contains(report.summary(), "assumed"));
    report.launches[1].registers_assumed = true;
    CHECK(contains(report.summary(), "64 (assumed)"));
    CHECK(contains(report.summary(), "DVRPROF_REGISTERS"));
  }

  TEST_CASE("an unwritable path is an error that loses nothing") {
    const dvrprof::Report report = dvrprof::read_report(version_1);
    const ScratchFolder folder;
    for (const std::string& path :
         {folder / "missing/report.json", folder.path(), std::string(), std::string("/dev/full")}) {
      CHECK_FAILS_WITH("cannot write \"" + path + '"', report.write_json(path));
    }
    CHECK(folder.entries() == 0);
    CHECK(parse_report(to_text(report)).width == 3);
  }

  TEST_CASE("a file is replaced only once the new one is whole, and a link stays a link") {
    const ScratchFolder folder;
    const std::string path = folder.write("report.json", "old");
    dvrprof::detail::OutputFile(path).write("half");
    CHECK(read_file(path) == "old");
    CHECK(folder.entries() == 1);
    std::filesystem::create_symlink(path, folder / "link");
    dvrprof::read_report(version_1).write_json(folder / "link");
    CHECK(std::filesystem::is_symlink(folder / "link"));
    CHECK(dvrprof::read_report(path).height == 2);
  }

  TEST_CASE("writes of any sizes arrive in order, and a failed commit leaves no draft") {
    const ScratchFolder folder;
    std::string all;
    dvrprof::detail::OutputFile file(folder / "large");
    for (const std::size_t size : {1, 0, 300000, 7, 262137, 262144, 1, 1000000, 5}) {
      const std::string piece(size, static_cast<char>('a' + all.size() % 23));
      file.write(piece);
      all += piece;
    }
    CHECK(folder.entries() == 0);
    file.commit();
    CHECK((read_file(folder / "large") == all));

    dvrprof::detail::OutputFile blocked(folder / "taken");
    std::filesystem::create_directory(folder / "taken");
    CHECK_FAILS_WITH("Is a directory", blocked.commit());
    CHECK(folder.entries() == 2);
  }

  TEST_CASE("a link may lead to a file that is not there yet, but not in a circle") {
    const ScratchFolder folder;
    std::filesystem::create_symlink("today.json", folder / "latest");
    dvrprof::read_report(version_1).write_json(folder / "latest");
    CHECK(std::filesystem::is_symlink(folder / "latest"));
    CHECK(dvrprof::read_report(folder / "today.json").height == 2);
    std::filesystem::create_symlink("circle", folder / "circle");
    CHECK_FAILS_WITH("cannot write", dvrprof::read_report(version_1).write_json(folder / "circle"));
  }

  TEST_CASE("a file that is replaced keeps its permissions") {
    namespace fs = std::filesystem;
    const ScratchFolder folder;
    const std::string path = folder.write("report.json", "old");
    for (const int mode : {0600, 0664}) {
      fs::permissions(path, static_cast<fs::perms>(mode));
      dvrprof::read_report(version_1).write_json(path);
      CHECK(static_cast<int>(fs::status(path).permissions()) == mode);
    }
  }

  TEST_CASE("a process that is killed while it writes leaves nothing") {
    const ScratchFolder folder;
    if (::fork() == 0) {
      dvrprof::detail::OutputFile file(folder / "report.json");
      file.write(std::string(1 << 20, 'x'));
      std::raise(SIGKILL);
    }
    int status = 0;
    ::wait(&status);
    CHECK(WTERMSIG(status) == SIGKILL);
    CHECK(folder.entries() == 0);
  }

  TEST_CASE("output that is lost is an error") {
    Shell shell;
    for (const std::string& command : {"summary " + quote(version_1), std::string("--help")}) {
      shell.expect_refusal("dvrprof " + command, "cannot write to the standard output",
                           R"(sh -c '"$@" >/dev/full' sh)");
    }
  }

  TEST_CASE("a bad report is refused, with the place") {
    const std::string good = to_text(dvrprof::read_report(version_1));
    CHECK_FAILS_WITH("No such file", dvrprof::read_report("/no/such.json"));
    CHECK_FAILS_WITH("report.json: the file is not valid JSON", parse_report(good.substr(0, 300)));
    CHECK_FAILS_WITH("is not a report", parse_report("[1]"));
    CHECK_FAILS_WITH("use a newer one",
                     parse_report(replaced(good, "\"version\":1", "\"version\":2")));
    CHECK_FAILS_WITH("pixels.requests must be an array of width * height = 8",
                     parse_report(replaced(good, "\"width\":3", "\"width\":4")));
    CHECK_FAILS_WITH("allocations[0].pixels.l1_hits[0] must be a count",
                     parse_report(replaced(good, "\"l1_hits\":[3", "\"l1_hits\":[-3")));
    CHECK_FAILS_WITH("totals is missing", parse_report(replaced(good, "\"totals\"", "\"sums\"")));
  }
}
