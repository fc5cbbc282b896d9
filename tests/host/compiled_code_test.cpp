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

/// The register that an instruction writes.
std::string result_of(const std::string& line) {
  return line.substr(line.find('%'), line.find(',') - line.find('%'));
}

/// The line of the label that a branch goes to.
std::string label_of(const std::string& branch) {
  return branch.substr(branch.find('$'), branch.size() - branch.find('$') - 1) + ':';
}

void drop_unread_moves(Lines& lines) {
  for (std::size_t i = lines.size(); i-- != 0;) {
    const bool is_move = lines[i].rfind("mov", 0) == 0 || lines[i].rfind("cvta", 0) == 0;
    if (!is_move || lines[i].find('%') > lines[i].find(',')) continue;  // inline PTX has no %
    const std::string result = result_of(lines[i]);
    std::size_t uses = 0;
    for (const char after : {',', ';', ']', '+'})
      uses += count_with(lines, (result + after).c_str());
    if (uses == 1) lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

/// What each of the marcher's buffers got, from the output of `dvrprof emulate --trace`.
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

  TEST_CASE("a dormant hook runs only a branch, on a flag that all loads test once") {
    // Follows the kernel as it runs outside a frame, with one turn of its loop. A flag is a
    // constant that is compared with 0, and each branch on one is taken.
    const Lines hooked = instructions_of("hooked", "sum_corners");
    Lines dormant, tests_of_constants, tests_of_flags, on_flags;
    for (auto line = hooked.begin(); *line != "ret;"; ++line) {
      dormant.push_back(*line);
      const auto has = [&](const std::string& text) { return contains(*line, text); };
      if (has("ld.const")) tests_of_constants.push_back(", " + result_of(*line) + ", 0;");
      if (has("setp.eq") &&
          std::any_of(tests_of_constants.begin(), tests_of_constants.end(), has)) {
        tests_of_flags.push_back(*line);
        on_flags.push_back('@' + result_of(*line) + ' ');
      }
      if (line->rfind("bra", 0) == 0 || std::any_of(on_flags.begin(), on_flags.end(), has))
        line = std::find(hooked.begin(), hooked.end(), label_of(*line)) - 1;
    }
    drop_unread_moves(dormant);  // they feed the markers for `dvrprof run`, and ptxas drops them
    CHECK(count_with(dormant, "call") == 0);
    // The hooks of the pixel and of the store each test a flag of 32 bits, which timing sets too.
    // All other hooks share one test of a pointer.
    CHECK(count_with(tests_of_flags, ".s32") == 2);
    CHECK(count_with(tests_of_flags, ".s64") == 1);
    const auto loop_of = [](const Lines& lines) {
      const auto back = std::find_if(lines.rbegin(), lines.rend(), [&](const std::string& line) {
        if (!contains(line, "bra")) return false;
        const auto label = std::find(lines.begin(), lines.end(), label_of(line));
        return label != lines.end() && &*label < &line;
      });
      REQUIRE(back != lines.rend());
      const Lines loop(std::find(lines.begin(), lines.end(), label_of(*back)), back.base());
      CHECK(count_with(loop, "ld.const") == 0);
      return loop.size() - count_with(loop, ":");
    };
    // The loop has four hooks: two loads, and the two ends of a scope.
    CHECK(loop_of(dormant) <=
          loop_of(instructions_of("unwrapped", "sum_corners")) + std::size_t{2} * 4);
  }
}

TEST_SUITE("executed loads") {
  TEST_CASE("the hooks record what the marcher without hooks executes, buffer by buffer") {
    Shell shell;
    shell.expect_success("olbvh_raymarcher --out ." + small_frame, emulator());
    shell.expect_success("olbvh_raymarcher --out . --no-profile --list-buffers" + small_frame,
                         emulator("--trace loads"));
    auto executed = executed_loads(shell.folder / "loads", shell.output);
    CHECK(executed.size() == 12);
    for (const dvrprof::AllocationReport& buffer : shell.report().allocations) {
      CAPTURE(buffer.name);
      const dvrprof::Totals& loads = buffer.totals;
      CHECK(spell(dvrprof::AccessTotals{loads.requests, loads.active_lanes, loads.sectors}) ==
            spell(executed[buffer.name]));
    }
  }
}
