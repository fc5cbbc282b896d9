// Traces of Accel-Sim and NVBit.
#include <zlib.h>

#include <iomanip>
#include <random>

#include "dvrprof/session/analyse.hpp"
#include "harness/shell.hpp"
#include "tools/readers/open_trace.hpp"

using namespace testing;

namespace {

const std::string header = R"(-kernel name = _Z5marchPKfi
-kernel id = 1
-grid dim = (2,1,1)
-block dim = (64,1,1)
-shmem = 512
-nregs = 40
-shmem base_addr = 0x00007f0000000000
-local mem base_addr = 0x00007f0100000000
-accelsim tracer version = 5
-enable lineinfo = 0

#traces format = PC mask dest_num [reg_dests] opcode src_num [reg_srcs] mem_width [mem_addresses]

)";

/// Warp 1 of block 0 runs these instructions, and block 1 only computes.
std::string grouped_trace(const std::vector<std::string>& instructions) {
  std::string text = header + "#BEGIN_TB\n\nthread block = 0,0,0\n\nwarp = 1\ninsts = " +
                     std::to_string(instructions.size()) + '\n';
  for (const std::string& instruction : instructions) text += instruction + " 0 \n";
  return text +
         "\n#END_TB\n#BEGIN_TB\nthread block = 1,0,0\nwarp = 0\ninsts = 1\n"
         "0000 ffffffff 1 R2 IMAD 2 R0 R1 0 0\n#END_TB\n";
}

const std::string dense_load = "0010 ffffffff 1 R4 LDG.E 1 R2 4 1 0x7f1200c00000 4";

dvrprof::Report import_file(const std::string& path, const tools::ImportSettings& settings = {}) {
  tools::CapturedFrame frame;
  tools::open_trace(path, settings, frame);
  frame.gpu = dvrprof::detail::find_gpu("gtx1660super");
  return analyse(frame);
}

dvrprof::Report import_text(const std::string& text, const tools::ImportSettings& settings = {}) {
  const ScratchFolder folder;
  return import_file(folder.write("trace", text), settings);
}

std::string loads_of(const std::vector<std::string>& instructions) {
  return spell(import_text(grouped_trace(instructions)).totals);
}

std::string nvbit_launch(int number, const std::string& name) {
  return "MEMTRACE: CTX 0x000055aa00001000 - LAUNCH - Kernel pc 0x00007f1200a00000 - Kernel name " +
         name + " - grid launch id " + std::to_string(number) +
         " - grid size 1,1,1 - block size 8,8,1 - nregs 24 - shmem 0 - cuda stream id 0\n";
}

/// The first `lanes` lanes use consecutive words from `first` on.
std::string nvbit_access(int launch, int slot, const char* opcode, std::uint64_t first, int lanes) {
  std::ostringstream line;
  line << "MEMTRACE: CTX 0x000055aa00001000 - grid_launch_id " << launch << " - CTA 0,0,0 - warp "
       << slot << " - " << opcode << " - " << std::hex << std::setfill('0');
  for (int lane = 0; lane < 32; ++lane) {
    line << "0x" << std::setw(16) << (lane < lanes ? first + std::uint64_t{4} * lane : 0) << ' ';
  }
  return line.str() + '\n';
}

const std::string nvbit_log = "the program says hello\n" +
                              nvbit_access(0, 9, "LDG.E", 0x7f1200c00000, 32) +
                              nvbit_launch(0, "march<a - b>(float const*, int)") +
                              "no line end: " + nvbit_access(0, 4, "LDG.E", 0x7f1200c00000, 8) +
                              nvbit_access(0, 4, "LDS", 0x10, 32) + nvbit_launch(1, "blend()") +
                              nvbit_access(1, 0, "STG.E", 0x7f1200d00000, 16);

}  // namespace

TEST_SUITE("import") {
  TEST_CASE("each address mode of Accel-Sim") {
    CHECK(loads_of({dense_load}) == "requests 1, lanes 32, sectors 4, L1 0, L2 0, DRAM 4");
    CHECK(loads_of({"0010 0000000f 1 R4 LDG.E 1 R2 4 1 0x7f1200c00040 -32"}) ==
          "requests 1, lanes 4, sectors 4, L1 0, L2 0, DRAM 4");
    CHECK(
        loads_of({"0010 80000005 1 R4 LDG.E 1 R2 4 0 0x7f1200c00000 0x7f1200c00100 0x7f1200c00004",
                  "0020 00000007 1 R4 LDG.E 1 R2 4 2 0x7f1200c00100 8589934592 -8589934848"}) ==
        "requests 2, lanes 6, sectors 5, L1 2, L2 0, DRAM 3");
    CHECK(loads_of({"0010 00000000 1 R4 LDG.E 1 R2 4 1 0x0 0", dense_load}) ==
          loads_of({dense_load}));
  }

  TEST_CASE("opcodes choose the cache, and generic addresses their window") {
    const auto with = [](const char* opcode, const char* address = "0x7f1200c00000") {
      return replaced(replaced(dense_load, "LDG.E", opcode), "0x7f1200c00000", address);
    };
    CHECK(loads_of({dense_load, with("LDG.E.STRONG.GPU"), with("LDG.E.CONSTANT"), with("LD.E")}) ==
          "requests 4, lanes 128, sectors 16, L1 8, L2 4, DRAM 4");
    const dvrprof::Report report = import_text(grouped_trace(
        {with("LDS"), with("LDC"), with("LD.E", "0x7f0000000000"), with("STG.E"), with("RED.E.ADD"),
         with("TEX.B"), "0030 ffffffff 1 R4 LDL.64 1 R2 8 1 0xfffc00 0"}));
    CHECK(report.totals.requests == 0);
    CHECK(spell(report.stores) == "requests 1, lanes 32, sectors 4");
    CHECK(spell(report.atomics) == "requests 1, lanes 32, sectors 4");
    CHECK(spell(report.local) == "requests 1, lanes 32, sectors 8");
    CHECK(contains(report.warnings.at(0), "texture"));
  }

  TEST_CASE("the header gives the launch, and options the pixels and names") {
    const std::string text = grouped_trace({replaced(dense_load, "ffffffff", "00000002")});
    const auto lit_pixel = [&](const tools::ImportSettings& settings) {
      const dvrprof::Report report = import_text(text, settings);
      const std::vector<std::uint64_t> map(report.pixels.requests.begin(),
                                           report.pixels.requests.end());
      const auto at = std::find(map.begin(), map.end(), 1) - map.begin();
      return std::to_string(at % report.width) + ',' + std::to_string(at / report.width) + " of " +
             std::to_string(report.width) + 'x' + std::to_string(report.height);
    };
    // It is thread 33 of 128.
    CHECK(lit_pixel({}) == "1,2 of 16x8");
    CHECK(lit_pixel({{tools::PixelRule::linear, {{10, 20}}, {}}, "", {}}) == "3,3 of 10x20");
    CHECK(lit_pixel({{tools::PixelRule::xy, {}, {}}, "", {}}) == "33,0 of 128x1");
    CHECK(lit_pixel({{tools::PixelRule::automatic, {}, {{8, 8}}}, "", {}}) == "1,4 of 16x8");

    tools::ImportSettings settings;
    settings.tags = {{"volume", 0x7f1200c00000, 4096}};
    const dvrprof::Report report = import_text(text, settings);
    CHECK(report.backend == "import");
    CHECK(report.allocation("volume").totals.sectors == 1);
    CHECK(report.launches.at(0).name == "march(float const*, int)");
    CHECK(report.launches.at(0).registers_per_thread == 40);
    CHECK(report.launches.at(0).shared_bytes == 512);
    CHECK(report.sites.at(0).file == "march+0x10 LDG.E");
  }

  TEST_CASE("older, ungrouped and compressed traces give the same counts") {
    const std::string expected = loads_of({dense_load});
    const std::string text = grouped_trace({dense_load});
    CHECK(spell(import_text(header + "0 0 0 1 " + dense_load + '\n').totals) == expected);
    CHECK(spell(import_text(header + "0 0 0 1 7 12 " + dense_load + '\n').totals) == expected);
    const std::string old =
        replaced(replaced(text, "0010", "0 0 0 1 0010"), "0000 f", "1 0 0 0 0000 f");
    CHECK(spell(import_text(replaced(old, "version = 5", "version = 2")).totals) == expected);
    const std::string lines = replaced(replaced(text, "0010", "77 0010"), "0000 f", "76 0000 f");
    CHECK(import_text(replaced(lines, "lineinfo = 0", "lineinfo = 1")).sites.at(0).line == 77);

    const ScratchFolder folder;
    gzFile file = gzopen((folder / "kernel-1.traceg.gz").c_str(), "wb");
    gzputs(file, text.c_str());
    gzclose(file);
    folder.write("kernelslist.g",
                 "MemcpyHtoD,0x00007f1200c00000,4096\nkernel-1.traceg\r\nkernel-1.traceg");
    const dvrprof::Report twice = import_file(folder.path());
    CHECK(spell(twice.allocation("upload at 0x7f1200c00000").totals) ==
          "requests 2, lanes 64, sectors 8, L1 0, L2 4, DRAM 4");
    std::filesystem::resize_file(folder / "kernel-1.traceg.gz", 200);
    CHECK_FAILS_WITH("truncated", import_file(folder.path()));
  }

  TEST_CASE("a log of mem_trace, among the program's own output") {
    const dvrprof::Report report = import_text(nvbit_log);
    CHECK(spell(report.totals) == "requests 2, lanes 40, sectors 5, L1 1, L2 0, DRAM 4");
    CHECK(spell(report.stores) == "requests 1, lanes 16, sectors 2");
    CHECK(report.launches.at(0).name == "march<a - b>(float const*, int)");
    // Slot 4 ranks before slot 9, so its eight lanes are the top row.
    CHECK(report.pixels.active_lanes[0] == 8);
    CHECK(report.pixels.active_lanes[8] == 0);
    CHECK(report.pixels.active_lanes[32] == 32);
    CHECK(contains(report.warnings.at(0), "no masks"));

    tools::ImportSettings settings;
    settings.kernel = "blend";
    CHECK(import_text(nvbit_log, settings).totals.requests == 0);
    settings.kernel = "shade";
    CHECK_FAILS_WITH("it has blend, march<a - b>", import_text(nvbit_log, settings));
  }

  TEST_CASE("a broken or foreign file is refused, with the place and the cause") {
    const std::string text = grouped_trace({dense_load});
    CHECK_FAILS_WITH("trace:20: expected an address", import_text(replaced(text, "0x7f12", "zx")));
    CHECK_FAILS_WITH("trace:20: there is no address mode 7",
                     import_text(replaced(text, "4 1 0x", "4 7 0x")));
    CHECK_FAILS_WITH("lacks 2 of the instructions",
                     import_text(replaced(text, "insts = 1", "insts = 3")));
    CHECK_FAILS_WITH("trace:18: the block has no warp 2",
                     import_text(replaced(text, "warp = 1", "warp = 2")));
    CHECK_FAILS_WITH("outside the grid", import_text(replaced(text, "= 1,0,0", "= 2,0,0")));
    CHECK_FAILS_WITH("1 to 1024 threads",
                     import_text(replaced(text, "(64,1,1)", "(65536,65536,1)")));
    CHECK_FAILS_WITH("too many", import_text(replaced(text, "(2,1,1)", "(2000000000,1,1)")));
    CHECK_FAILS_WITH("no LAUNCH line has the number 3",
                     import_text(nvbit_access(3, 0, "LDG", 64, 1)));
    CHECK_FAILS_WITH("the file is empty", import_text(""));
    CHECK_FAILS_WITH("not a trace", import_text("\x7f"
                                                "ELF"));
    CHECK_FAILS_WITH("this is a report", import_file(TEST_FIXTURES "/report-v1.json"));
  }

  TEST_CASE("wherever a trace is cut, that is an error or an incomplete report") {
    const std::string text = grouped_trace({dense_load});
    for (std::size_t size = 0; size + 1 < text.size(); ++size) {
      CAPTURE(size);
      try {
        const bool complete = import_text(text.substr(0, size)).complete;
        CHECK_FALSE(complete);
      } catch (const std::runtime_error& error) {
        CHECK(contains(error.what(), "/trace"));
      }
    }
    CHECK_FAILS_WITH("trace:7: ", import_text(nvbit_log.substr(0, nvbit_log.size() - 5)));
  }

  TEST_CASE("random damage gives a report that adds up, or an error that names the file") {
    std::mt19937 random(1);
    for (int trial = 0; trial < 600; ++trial) {
      std::string text = trial % 2 == 0 ? grouped_trace({dense_load, dense_load}) : nvbit_log;
      for (int i = 0; i < 3; ++i) text[random() % text.size()] = "0123456789f-, \n#"[random() % 16];
      CAPTURE(text);
      try {
        const dvrprof::Totals loads = import_text(text).totals;
        CHECK(loads.l1_hits + loads.l2_hits + loads.dram_sectors == loads.sectors);
      } catch (const std::runtime_error& error) {
        CHECK(contains(error.what(), "/trace"));
      }
    }
  }
}

TEST_SUITE("real traces") {
  TEST_CASE("traces from GPUs have the totals that were computed from them independently") {
    if (!has_outside_data("traces")) return;
    const auto totals = [](const char* name) {
      Shell shell;
      shell.expect_success("dvrprof simulate -o report.json " +
                           quote(outside_data("traces/") + name));
      const dvrprof::Report report = shell.report();
      CHECK(report.complete);
      return spell(report.totals).substr(0, spell(report.totals).find(", L1")) + "; DRAM " +
             std::to_string(report.totals.dram_sectors) + "; " + spell(report.stores);
    };
    CHECK(totals("vectoradd-v5") ==
          "requests 3126, lanes 100000, sectors 12500; DRAM 12500; requests 1563, lanes 50000, "
          "sectors 6250");
    CHECK(totals("matmul-v4/kernelslist.g") ==
          "requests 64, lanes 2048, sectors 256; DRAM 256; requests 32, lanes 1024, sectors 128");
    const std::string bfs = totals("bfs-v3");
    CHECK(contains(bfs, "requests 1888, lanes 6110, sectors 2139;"));
    CHECK(contains(bfs, "requests 677, lanes 768, sectors 757"));
  }
}
