// dvrprof's own trace files.
#include <dvrprof/trace/file_format.hpp>
#include <random>

#include "dvrprof/session/analyse.hpp"
#include "harness/shell.hpp"
#include "harness/trace_bytes.hpp"
#include "tools/readers/open_trace.hpp"

using namespace testing;

namespace {

const std::string version_1_trace = TEST_FIXTURES "/trace-v1.dvrtrace";

dvrprof::Report replay_bytes(const std::string& bytes) {
  const ScratchFolder folder;
  tools::CapturedFrame frame;
  tools::open_trace(folder.write("frame.dvrtrace", bytes), {}, frame);
  return analyse(frame);
}

void check_replay(const std::string& marcher, const std::string& before) {
  Shell shell;
  shell.expect_success(marcher + " --out live --trace t" + small_frame, before);
  shell.expect_success("dvrprof simulate t -o report.json");
  check_same_counts(shell.report(), shell.report("live"));
  CHECK(shell.report().labels == shell.report("live").labels);
  CHECK(std::filesystem::file_size(shell.folder / "t") < 6 * shell.report().totals.sectors);

  shell.expect_success(marcher + " --out other" + small_frame + " --gpu a100 --seed 5", before);
  shell.expect_success("dvrprof simulate t -o report.json --gpu a100 --seed 5 --label run=2");
  check_same_counts(shell.report(), shell.report("other"));
  CHECK(shell.report().totals.l2_hits != shell.report("live").totals.l2_hits);
  CHECK(shell.report().labels.at("run") == "2");
}

}  // namespace

TEST_SUITE("saved traces") {
  TEST_CASE("a trace of format version 1 opens whole") {
    // One block of the first example's kernel: 8 warps, each reading a column and writing a row.
    const dvrprof::Report report = replay_bytes(read_file(version_1_trace));
    CHECK(report.complete);
    CHECK(report.width == 32);
    CHECK(report.gpu.name == "t4");
    CHECK(report.labels.at("fixture") == "1");
    CHECK(spell(report.allocation("in").totals) ==
          "requests 8, lanes 256, sectors 256, L1 224, L2 0, DRAM 32");
    CHECK(spell(report.allocation("out").stores) == "requests 8, lanes 256, sectors 32");
    CHECK(report.scopes.at(0).name == "turn");
    CHECK(report.sites.at(0).file == "turn.cu");
    CHECK(report.pixels.requests == dvrprof::PixelMap(256, 1));
  }

  TEST_CASE("so does one with textures, tiles, counters and passes") {
    Shell shell;
    shell.expect_success("dvrprof simulate -o report.json " +
                         quote(TEST_FIXTURES "/all-hooks-v1.dvrtrace"));
    check_same_counts(shell.report(), dvrprof::read_report(TEST_FIXTURES "/all-hooks-v1.json"));
    CHECK(shell.report().counter("calls").total == 96);
  }

  TEST_CASE("so does one with a loop") {
    Shell shell;
    shell.expect_success("dvrprof simulate -o report.json " +
                         quote(TEST_FIXTURES "/loops-v1.dvrtrace"));
    check_same_counts(shell.report(), dvrprof::read_report(TEST_FIXTURES "/loops-v1.json"));
    CHECK(shell.report().loop("sample").iterations == 26);
  }

  TEST_CASE("so does one of version 2, from dvrprof run") {
    Shell shell;
    shell.expect_success("dvrprof simulate -o report.json " +
                         quote(TEST_FIXTURES "/run-v2.dvrtrace"));
    const dvrprof::Report report = shell.report();
    dvrprof::Report saved = dvrprof::read_report(TEST_FIXTURES "/run-v1.json");
    REQUIRE((report.local_memory && report.code && saved.cost));
    saved.cost.reset();  // the model of time may get better
    check_same_counts(report, saved);
  }

  TEST_CASE("the checksum is CRC-32") {
    CHECK(dvrprof::detail::crc32("123456789", 0) == 0xcbf43926);
  }

  TEST_CASE("one capture replays as the live frame did, on any GPU") {
    check_replay("olbvh_raymarcher_cpu", "");
  }

  TEST_CASE("any cut, and any changed byte, is an error that gives the place") {
    const std::string good = read_file(version_1_trace);
    for (std::size_t at = 8; at < good.size(); at += 3) {
      CHECK_FAILS_WITH("at byte " + std::to_string(at) + ": the trace is truncated",
                       replay_bytes(good.substr(0, at)));
      std::string damaged = good;
      damaged[at] ^= 0x10;
      CHECK_FAILS_WITH("frame.dvrtrace: at byte ", replay_bytes(damaged));
    }
    CHECK_FAILS_WITH("text mode", replay_bytes(replaced(good, "\r\n", "\n")));
    CHECK_FAILS_WITH("use a newer one", replay_bytes(replaced(good, "\r\n\x01", "\r\n\x63")));
    CHECK_FAILS_WITH("something other than a trace follows", replay_bytes(good + good));
  }

  TEST_CASE("damage behind good checksums gives a report that adds up, or an error") {
    const std::string good = read_file(version_1_trace);
    REQUIRE(with_good_checksums(good) == good);
    std::mt19937 random(2);
    for (int trial = 0; trial < 1000; ++trial) {
      std::string bytes = good;
      char& victim = bytes[20 + random() % (bytes.size() - 20)];
      victim = static_cast<char>(victim ^ 1 << random() % 8);
      try {
        const dvrprof::Totals loads = replay_bytes(with_good_checksums(bytes)).totals;
        CHECK(loads.l1_hits + loads.l2_hits + loads.dram_sectors == loads.sectors);
      } catch (const std::runtime_error& error) {
        CHECK(contains(error.what(), "frame.dvrtrace: at byte "));
      }
    }
  }

  TEST_CASE("mistakes on the command line cost no file") {
    Shell shell;
    shell.folder.write("t", read_file(version_1_trace));
    shell.expect_refusal("dvrprof simulate t -o ./t", "would replace");
    shell.expect_refusal("dvrprof simulate t -o r --size 4x4", "names its own pixels");
    shell.expect_refusal("dvrprof simulate t -o r --tag volume=12", "must be like");
    shell.expect_refusal("dvrprof simulate t -o r --gpu voodoo", "h100");
    shell.expect_refusal("olbvh_raymarcher_cpu --out . --trace no/t" + small_frame, "cannot write");
    CHECK(shell.folder.entries() == 2);
  }
}

TEST_SUITE("cuda programs") {
  TEST_CASE("a trace that lay partly in the ring is saved whole") {
    check_replay("olbvh_raymarcher", "DVRPROF_RING_BYTES=512K " + launcher());
  }
}
