// Small files in the shape that other people's programs write them.
// The expected values come from arithmetic, and for NRRD from VTK or ITK.
#include "datasets/input.hpp"
#include "dvrprof/session/analyse.hpp"
#include "harness/shell.hpp"
#include "tools/readers/ncu_csv.hpp"
#include "tools/readers/open_trace.hpp"

using namespace testing;

namespace {

std::string foreign(const std::string& name) { return TEST_FIXTURES "/foreign/" + name; }

dvrprof::Report replay_foreign(const std::string& path) {
  tools::CapturedFrame frame;
  tools::open_trace(path, {}, frame);
  frame.gpu = dvrprof::detail::find_gpu("t4");
  return analyse(frame);
}

dvrprof::Report replay_changed(const std::string& name, const std::string& from,
                               const std::string& to) {
  const ScratchFolder folder;
  return replay_foreign(folder.write("trace", replaced(read_file(foreign(name)), from, to)));
}

/// The loads' requests and sectors, and the stores' sectors.
std::string traffic_in(const dvrprof::Traffic& part) {
  return std::to_string(part.totals.requests) + ' ' + std::to_string(part.totals.sectors) + ' ' +
         std::to_string(part.stores.sectors);
}

/// The requests and sectors of each launch.
std::vector<double> counters_in(const std::string& path) {
  const std::string requests = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
                    sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
  std::vector<double> counts;
  for (const tools::NcuLaunch& launch : tools::read_ncu_csv(path, {requests, sectors}))
    counts.insert(counts.end(), {launch.metrics.at(requests), launch.metrics.at(sectors)});
  return counts;
}

datasets::VoxelGrid text_nrrd(const std::string& header, const std::string& values) {
  const ScratchFolder folder;
  return datasets::read_volume(
      folder.write("v.nrrd", "NRRD0004\ntype: int\nencoding: text\n" + header + "\n\n" + values));
}

}  // namespace

TEST_SUITE("foreign files") {
  TEST_CASE("NVBit 1.5 announces a launch with a higher number than its accesses carry") {
    CHECK(traffic_in(replay_foreign(foreign("nvbit155_one.txt")).passes.at(0)) == "2 8 4");
    const dvrprof::Report report = replay_foreign(foreign("nvbit155_idle_first.txt"));
    CHECK(traffic_in(report.pass("march(float*)")) == "1 32 0");
    CHECK(report.passes.size() == 1);
    CHECK(contains(report.summary(), "sees no texture"));
    CHECK(replay_changed("nvbit155_idle_first.txt", "v1.5.5", "v1.7").passes.at(0).name ==
          "warm_up()");
  }

  TEST_CASE("with no version, the numbers of the launches must leave no doubt") {
    CHECK(traffic_in(replay_changed("nvbit155_one.txt", "NVBit (", "")) == "2 8 4");
    const ScratchFolder folder;
    const std::string log = replaced(read_file(foreign("nvbit155_idle_first.txt")), "NVBit (", "");
    CHECK_FAILS_WITH("names the version", replay_foreign(folder.write("log", log)));
  }

  TEST_CASE("an opcode gives its width") {
    const std::map<std::string, unsigned> widths = {{"LDG.E.ENL2.256", 32},
                                                    {"LDG.E.LTC128B", 4},
                                                    {"LDG.E.S8", 1},
                                                    {"LDG.E.U16.SYS", 2},
                                                    {"LDG.E.LTC256B.64.CONSTANT", 8},
                                                    {"LDG.E.128", 16}};
    for (const auto& [opcode, bytes] : widths) {
      CHECK(replay_changed("nvbit_256bit.txt", "LDG.E.ENL2.256", opcode).totals.used_bytes ==
            32 * bytes);
    }
    CHECK(replay_changed("accelsim_v6.traceg", "LDG.E 1 R2 4 1 0x7f4400000000 4",
                         "LDG.E.ENL2.256 1 R2 32 1 0x7f4400000000 32")
              .totals.used_bytes == 1024 + 128);
  }

  TEST_CASE("each layout of Accel-Sim gives the same counts") {
    for (const char* name : {"accelsim_v6.trace", "accelsim_v6.traceg"})
      CHECK(traffic_in(replay_foreign(foreign(name))) == "2 8 8");
    CHECK(traffic_in(replay_foreign(foreign("accelsim_ctx"))) == "2 8 8");
    const ScratchFolder folder;
    folder.write("kernel-1.traceg", read_file(foreign("accelsim_v6.traceg")));
    folder.write("kernelslist_ctx_0x1", "kernel-1.trace\n");
    folder.write("kernelslist_ctx_0x1.g", "kernel-1.traceg\n");
    CHECK(traffic_in(replay_foreign(folder.path())) == "2 8 8");
    folder.write("kernel-2.tracez", "packed");
    const std::string other = folder.write("kernelslist_ctx_0x2", "kernel-2.tracez\n");
    CHECK_FAILS_WITH("several contexts", replay_foreign(folder.path()));
    CHECK_FAILS_WITH("kernel-2.tracez: Accel-Sim's .tracez", replay_foreign(other));
  }

  TEST_CASE("no line of an Accel-Sim list is passed over silently") {
    const ScratchFolder folder;
    const std::string trace = read_file(foreign("accelsim_v6.traceg"));
    folder.write("kernel-1.traceg", trace);
    folder.write("kernelslist.g", "kernel-1.traceg\n  kernel-1.traceg\n./kernel-1.traceg\n" +
                                      folder.write("march.traceg", trace) +
                                      "\n#kernel-1.traceg\nMemcpyDtoH,0x100,4\nncclAllReduce,8\n");
    const dvrprof::Report report = replay_foreign(folder.path());
    CHECK(traffic_in(report) == "8 32 32");
    const auto warnings_with = [&](const char* text) {
      return std::count_if(report.warnings.begin(), report.warnings.end(),
                           [&](const std::string& warning) { return contains(warning, text); });
    };
    CHECK(warnings_with("the list's command") == 1);
    CHECK(warnings_with("ncclAllReduce") == 1);
  }

  TEST_CASE("accesses that cannot be replayed make a report incomplete") {
    const dvrprof::Report lost = replay_foreign(foreign("accelsim_null_addresses.traceg"));
    CHECK(lost.totals.requests == 0);
    CHECK_FALSE(lost.complete);
    CHECK(contains(lost.summary(), "lost the addresses"));
    const dvrprof::Report bulk = replay_changed("accelsim_v6.traceg", "LDG.E", "UTMALDG.2D");
    CHECK_FALSE(bulk.complete);
    CHECK(contains(bulk.summary(), "\"UTMALDG\" are left out"));
  }

  TEST_CASE("an unknown version, column or width is named") {
    const std::array<const char*, 4> cases[] = {
        {"nvbit_256bit.txt", "v1.7.6", "v2.0", "version \"2.0\" is unknown"},
        {"nvbit_256bit.txt", ".256", ".512", "unknown width \"512\""},
        {"nvbit_256bit.txt", "- warp", "- SM 3 - warp", "unknown column \"SM\""},
        {"nvbit_256bit.txt", "- LDG", "- pc 0x10 - LDG", "unknown column \"pc\""},
        {"accelsim_v6.trace", "version = 6", "version = 7", "version \"7\" is unknown"},
        {"accelsim_v6.trace", "0 0010", "0 0 0010", "unknown columns: 8"},
        {"accelsim_v6.traceg", "LDG.E 1 R2 4", "LDG.E 1 R2 12", "unknown width of 12"},
        {"accelsim_v6.traceg", "cluster rank", "cluster size", "\"cluster size = 0\""}};
    for (const auto& one : cases) CHECK_FAILS_WITH(one[3], replay_changed(one[0], one[1], one[2]));
  }

  TEST_CASE("Nsight Compute's counters are found among other tables") {
    for (const char* name : {"ncu_numa_table.csv", "ncu_summary.csv", "ncu_program_table.csv"})
      CHECK(counters_in(foreign(name)) == std::vector<double>{256, 1024});
    CHECK_FAILS_WITH("not UTF-8", counters_in(foreign("ncu_cp1251.csv")));
    const ScratchFolder folder;
    const std::string twice =
        replaced(read_file(foreign("ncu_summary.csv")), R"("8.6","1")", R"("8.6","2")");
    CHECK(counters_in(folder.write("ncu.csv", twice)) == std::vector<double>{256, 1024, 256, 1024});
    // A spreadsheet gives each row the header's 21 cells, those of the inner table too.
    std::string padded = read_file(foreign("ncu_numa_table.csv"));
    padded = replaced(padded, "Affinity\"\n", "Affinity\",,,,,,,,,,,,,,,,\n");
    for (int row = 0; row < 2; ++row)
      padded = replaced(padded, "0-7\",\"0\"\n", "0-7\",\"0\",,,,,,,,,,,,,,,,\n");
    CHECK(counters_in(folder.write("ncu.csv", padded)) == std::vector<double>{256, 1024});
  }

  TEST_CASE("any axis of an NRRD can hold the components") {
    const datasets::VoxelGrid last = datasets::read_volume(foreign("list_last_small.nrrd"));
    CHECK(last.dims == datasets::Dimensions{4, 5, 6});
    CHECK(last.spacing == datasets::Point{1, 1, 2});
    CHECK(last.values == std::vector<float>(120, 5));
    for (const char* says :
         {"kinds: space 2-vector space space", "space directions: (1,0,0) none (0,1,0) (0,0,1)",
          "space directions: (1,0,0) (nan,nan,nan) (0,1,0) (0,0,1)", "spacings: 1 NaN 1 1",
          "kinds: space ??? ??? ???\nspacings: nan nan 1 1"}) {
      CHECK(text_nrrd(std::string("dimension: 4\nsizes: 2 2 1 2\n") + says, "3 5 4 12 8 7 15 24")
                .values == std::vector<float>{5, 13, 17, 25});
    }
    CHECK_FAILS_WITH(
        "a 2D image",
        text_nrrd("dimension: 3\nsizes: 3 1 1\nkinds: RGB-color domain domain", "1 2 3"));
    CHECK_FAILS_WITH("domian",
                     text_nrrd("dimension: 3\nsizes: 1 1 1\nkinds: domain domain domian", "1"));
    CHECK_FAILS_WITH(
        "a series",
        text_nrrd("dimension: 4\nsizes: 1 1 1 2\nkinds: space space space time", "1 2"));
  }

  TEST_CASE("an unknown spacing is 1, and an unknown origin is 0") {
    CHECK(text_nrrd("dimension: 3\nsizes: 1 1 1\nspace origin: (nan,nan,nan)", "1").origin ==
          datasets::Point{0, 0, 0});
    CHECK(datasets::read_volume(foreign("spacing_unknown_z.nrrd")).spacing ==
          datasets::Point{0.5, 0.5, 1});
  }
}
