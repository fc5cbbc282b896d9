// The hooks against what nvcc makes of the same source.
#include <dvrprof/trace/record.hpp>
#include <set>

#include "compiler/structs.hpp"
#include "harness/shell.hpp"

using namespace testing;

namespace {

using Lines = std::vector<std::string>;

/// The instructions and labels of a kernel in build/bin/<file>.ptx.
Lines instructions_of(const std::string& file, const std::string& kernel) {
  const std::string ptx = read_file(TEST_PROGRAMS "/" + file + ".ptx");
  const std::size_t begin = ptx.find('{', ptx.find(".entry " + kernel + '('));
  REQUIRE(begin != std::string::npos);
  std::istringstream body(ptx.substr(begin, ptx.find("\n}\n", begin) - begin));
  Lines lines;
  for (std::string line; std::getline(body >> std::ws, line);) {
    if (line.find_first_of("./{}") != 0) lines.push_back(line);
  }
  return lines;
}

std::size_t count_with(const Lines& lines, const char* text) {
  return std::count_if(lines.begin(), lines.end(),
                       [&](const std::string& line) { return contains(line, text); });
}

/// What each of the marcher's buffers got, from the output of `ptxrun --trace`.
std::map<std::string, dvrprof::AccessTotals> executed_loads(const std::string& trace,
                                                            const std::string& output) {
  std::map<std::uint64_t, std::string> buffers;
  std::istringstream listing(output);
  for (std::string line; std::getline(listing, line);) {
    const std::size_t equals = line.find('=');
    if (line.rfind("buffer: ", 0) != 0) continue;
    buffers[std::stoull(line.substr(equals + 1), nullptr, 16)] = line.substr(8, equals - 8);
  }
  std::map<std::string, dvrprof::AccessTotals> loads;
  std::ifstream file(trace);
  for (std::string line; std::getline(file, line);) {
    if (line.rfind("launch", 0) == 0) loads.clear();  // the march comes last
    if (line.rfind("ld ", 0) != 0) continue;
    std::istringstream fields(line);
    std::string skipped;
    for (int i = 0; i < 11; ++i) fields >> skipped;
    const std::vector<std::uint64_t> addresses(
        std::istream_iterator<std::uint64_t>(fields >> std::hex), {});
    std::set<std::uint64_t> sectors;
    for (const std::uint64_t address : addresses) sectors.insert(address / 32);
    const auto after = buffers.upper_bound(addresses.at(0));
    dvrprof::AccessTotals& totals = loads[after == buffers.begin() ? "" : std::prev(after)->second];
    ++totals.requests;
    totals.active_lanes += addresses.size();
    totals.sectors += sectors.size();
  }
  return loads;
}

}  // namespace

TEST_SUITE("ptx") {
  TEST_CASE("a struct splits into as many loads as the compiler makes"){
#define CHECK_SPLIT(name, ...)                                                \
  CHECK_MESSAGE(count_with(instructions_of("structs", #name), "ld.global") == \
                    (dvrprof::detail::Split<__VA_ARGS__>::parts),             \
                #name);
      TEST_STRUCTS(CHECK_SPLIT)}

  TEST_CASE("DVRPROF_DISABLE gives the PTX of unwrapped source") {
    const Lines unwrapped = instructions_of("unwrapped", "sum_corners");
    CHECK(count_with(unwrapped, "ld.global") == 4);
    CHECK(instructions_of("disabled", "sum_corners") == unwrapped);
  }
}

TEST_SUITE("executed loads") {
  TEST_CASE("the hooks record what the marcher without hooks executes, buffer by buffer") {
    if (!contains(launcher(), "ptxrun")) {
      std::puts("SKIPPED: only ptxrun, as the launcher, can list a program's loads");
      return;
    }
    Shell shell;
    shell.expect_success("olbvh_raymarcher --out ." + small_frame, launcher());
    shell.expect_success("olbvh_raymarcher --out . --no-profile --list-buffers" + small_frame,
                         launcher() + " --trace loads");
    auto executed = executed_loads(shell.folder / "loads", shell.output);
    CHECK(executed.size() == 12);
    for (const dvrprof::AllocationReport& buffer : shell.report().allocations) {
      CAPTURE(buffer.name);
      const dvrprof::Totals& loads = buffer.totals;
      const dvrprof::AccessTotals& bare = executed[buffer.name];
      // The compiler may load the root's box once, not once for each sample.
      const double tolerance = buffer.name == "node aabbs" ? 0.02 : 1e-12;
      CHECK(loads.requests == doctest::Approx(bare.requests).epsilon(tolerance));
      CHECK(loads.active_lanes == doctest::Approx(bare.active_lanes).epsilon(tolerance));
      CHECK(loads.sectors == doctest::Approx(bare.sectors).epsilon(tolerance));
    }
  }
}
