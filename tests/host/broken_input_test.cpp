// What all readers owe their users: a sound result, or a quick error that names the file.
#include <dvrprof/model/gpu_json.hpp>
#include <random>

#include "fuzz/targets.hpp"
#include "harness/shell.hpp"
#include "host/sample_files.hpp"
#include "io/input_file.hpp"
#include "tools/readers/ncu_csv.hpp"
#include "tools/reports/report_file.hpp"

using namespace testing;

namespace {

/// Cuts the file short, changes a byte, drops or repeats a stretch, or swaps a number for a bad
/// one.
std::string with_damage(std::string bytes, std::mt19937& random) {
  static const std::vector<std::string> numbers = {
      "0", "-1", "nan", "1e308", "0.5", "2147483648", "4294967295", "18446744073709551615"};
  const std::size_t at = random() % bytes.size();
  const std::size_t length = 1 + random() % 30;
  const std::size_t digits = std::min(bytes.find_first_of("0123456789", at), bytes.size());
  const auto kind = random() % 6;
  if (kind == 0) return bytes.substr(0, at);
  if (kind == 1) return bytes.replace(at, 1, 1, static_cast<char>(random()));
  if (kind == 2) return bytes.erase(at, length);
  if (kind == 3) return bytes.insert(at, bytes.substr(at, length));
  return bytes.replace(digits, bytes.find_first_not_of("0123456789", digits) - digits,
                       numbers[random() % numbers.size()]);
}

/// `start`, and then that many MiB of `filler`, as gzip streams joined end to end.
std::string endless(const std::string& start, const std::string& filler, int mebibytes) {
  std::string block = filler;
  while (block.size() < std::size_t{1} << 20) block += block;
  const std::string packed = gzipped(block);
  std::string bytes = gzipped(start);
  for (int i = 0; i < mebibytes; ++i) bytes += packed;
  return bytes;
}

}  // namespace

TEST_SUITE("broken input") {
  TEST_CASE("random damage gives each reader's sound result, or its error") {
    for (const FuzzTarget& target : fuzz_targets()) {
      const std::string name = target.name;
      CAPTURE(name);
      for (const std::string& seed : target.seeds) CHECK_MESSAGE(target.accepts(seed), seed);
      std::mt19937 random(8);
      constexpr int trials = 600;
      int accepted = 0;
      for (int trial = 0; trial < trials; ++trial) {
        const std::string bytes = with_damage(target.seeds[trial % target.seeds.size()], random);
        CAPTURE(bytes);
        accepted += target.accepts(bytes) ? 1 : 0;
      }
      CHECK(accepted > 0);
      CHECK(accepted < trials * 3 / 4);
    }
  }

  TEST_CASE("text that inflates without end is refused after one stretch") {
    const ScratchFolder folder;
    io::InputFile file(folder.write("log.gz", endless("", "\n", 1000)));
    CHECK_FAILS_WITH("inflates more than 400 times", while (!file.read(1 << 16).empty()){});
    CHECK(file.offset() <= 128 << 20);
  }

  TEST_CASE("a report that inflates, nests or is from a later version") {
    const ScratchFolder folder;
    const auto load = [&](const std::string& bytes) {
      tools::load_folded_report(folder.write("r", bytes));
    };
    const std::string start =
        R"({"format": "dvrprof-report", "version": 1, "width": 3, "height": 2,)";
    CHECK_FAILS_WITH("holds no values", load(endless(start, " ", 1000)));
    CHECK_FAILS_WITH("holds no values", load(endless(start + "\"n\": 1", "1", 1000)));
    CHECK_FAILS_WITH("r: pixels.requests has more counts than the frame has pixels",
                     load(endless(start + R"("pixels": {"requests": [)", "1,", 1000)));
    CHECK_FAILS_WITH("is nested too deeply", load(start + "\"a\":" + std::string(100000, '[')));
    CHECK_FAILS_WITH("version 999, which this dvrprof cannot read; use a newer one",
                     load(replaced(start, "1", "999") + R"("pixels": {"requests": [0.5]}})"));
    CHECK_FAILS_WITH("UTF-16", load("\xff\xfe{"));
  }

  TEST_CASE("a GPU description, as people type it and broken") {
    const ScratchFolder folder;
    const auto gpu = [&](const std::string& text) {
      return dvrprof::detail::find_gpu(folder.write("ma carte é.json", text));
    };
    const std::string typed =
        "\xef\xbb\xbf\r\n{\"Compute_Capability\": \"8,6\",\r\n\r\n\"SMs\": 46, \"L2_BYTES\": "
        "4194304}";
    CHECK(gpu(typed).compute_capability == "8.6");
    CHECK(gpu(typed).sms == 46);
    CHECK_FAILS_WITH("é.json: the compute capability must", gpu(replaced(typed, "8,6", "x")));
    CHECK_FAILS_WITH("é.json: the key \"sms\" is there twice",
                     gpu(replaced(typed, "}", ",\"sms\":1}")));
    CHECK_FAILS_WITH("é.json: the JSON is nested",
                     gpu(replaced(typed, "46", std::string(50000, '['))));
    CHECK_FAILS_WITH("é.json: a GPU description has at most", gpu(typed + std::string(70000, ' ')));
    CHECK_FAILS_WITH("is a JSON object", gpu("[1]"));
    CHECK_FAILS_WITH("UTF-16", gpu("\xff\xfe{"));
    CHECK_FAILS_WITH("cannot read the file", dvrprof::detail::find_gpu(folder.path()));
  }

  TEST_CASE("one huge cell among tiny ones costs the marcher no huge tree") {
    constexpr int tiny = 40;
    std::string cells = "4 0 4 5 6\n";
    for (int i = 0; i < tiny; ++i) cells += "4 0 1 2 3\n";
    Shell shell;
    shell.folder.write(
        "stray.vtk",
        "# vtk DataFile Version 2.0\n\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 7 float\n"
        "0 0 0 1 0 0 0 1 0 0 0 1 1e6 0 0 0 1e6 0 0 0 1e6\nCELLS 41 205\n" +
            cells + "CELL_TYPES 41\n" + as_text(std::vector(tiny + 1, 10)));
    shell.expect_refusal("olbvh_raymarcher_cpu stray.vtk --size 8x8", "raise --alpha");
    shell.expect_success("olbvh_raymarcher_cpu stray.vtk --size 8x8 --alpha 8");
  }

  TEST_CASE("an export with a header of no end") {
    const ScratchFolder folder;
    CHECK_FAILS_WITH("ncu.csv:1: the header has too many columns",
                     tools::read_ncu_csv(
                         folder.write("ncu.csv", "Kernel Name" + std::string(1 << 20, ',')), {}));
  }

  TEST_CASE("a picture that claims or holds too much") {
    const ScratchFolder folder;
    const auto read = [&](std::uint32_t side, std::size_t bytes) {
      const auto chunk = [](const char* type, const std::string& body) {
        const std::vector<std::uint32_t> length = {static_cast<std::uint32_t>(body.size())};
        return as_bytes(length, true) + type + body + "crc?";  // stb_image does not check it
      };
      const std::string head = as_bytes(std::vector{side, side}, true) + '\x08' + std::string(4, 0);
      return io::read_png(folder.write("p", "\x89PNG\r\n\x1a\n" + chunk("IHDR", head) +
                                                chunk("IDAT", deflated(std::string(bytes, 0))) +
                                                chunk("IEND", "")));
    };
    CHECK(read(2, 6).pixels.size() == 4);
    CHECK_FAILS_WITH("more than 2^26 pixels", read(20000, 6));
    CHECK_FAILS_WITH("more data than its pixels take", read(2, 1 << 22));
  }
}
