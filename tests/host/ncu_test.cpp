// dvrprof compare --ncu. The exports are written here, in the layout of Nsight Compute's.
#include "harness/shell.hpp"
#include "tools/readers/ncu_csv.hpp"
#include "tools/views/text/ncu_compare.hpp"

using namespace testing;

namespace {

const std::string loads = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld";

const std::string raw_page =
    "==PROF== Connected to process 1 (march)\ntime: 1,5 ms\n"
    R"("ID","Kernel Name","launch__registers_per_thread",")" +
    loads + R"(.sum",")" + loads +
    R"-(_lookup_hit.sum","lts__t_sectors_srcunit_tex_op_read.sum","lts__t_sectors_srcunit_tex_op_read_lookup_miss.sum"
"","","register/thread","sector","sector","sector","sector"
"0","clear(float *, int)","16","0","0","0","0"
"1","march(Job, ""a"")","40","8","4","4","2"
)-";

std::string compare(const std::string& csv, const std::string& kernel = "march") {
  const ScratchFolder folder;
  std::string text = tools::compare_with_ncu(
      {TEST_FIXTURES "/report-v1.json", folder.write("ncu.csv", csv), kernel});
  text.erase(
      std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
      text.end());
  return text;
}

double value_of(const std::string& unit, const std::string& text) {
  const ScratchFolder folder;
  const std::string csv =
      "\xef\xbb\xbfID;Kernel Name;Metric Name;Metric Unit;Metric Value\r\n\r\n0;k;m;" + unit +
      ";\"" + text + "\"\r\n";
  return tools::read_ncu_csv(folder.write("ncu.csv", csv), {"m"}).at(0).metrics.at("m");
}

}  // namespace

TEST_SUITE("ncu") {
  TEST_CASE("counters stand beside the report, with what keeps them apart") {
    const std::string text = compare(raw_page);
    CHECK(contains(text, "against march(Job, \"a\")\n"));
    CHECK(contains(text, "load sectors 8 10 +25.0%\n"));
    CHECK(contains(text, "L1 hit rate 50.0% 60.0% +10.0 points\n"));
    CHECK(contains(text, "L2 hit rate 50.0% 25.0% -25.0 points\n"));
    CHECK(contains(text, "load requests - 4 -\n"));
    CHECK(contains(text, "the kernel has 40 registers"));
    CHECK(contains(compare(raw_page, ""), "the counters 2; choose with --kernel"));
  }

  TEST_CASE("L2's hit rate is that of its hits, since an H100 can miss more than it reads") {
    const auto row = [](const char* metric, const char* value) {
      return std::string("0;march;lts__t_sectors_srcunit_tex_op_read") + metric + ".sum;sector;" +
             value + '\n';
    };
    // Measured, for `probe gather 4096`.
    const std::string misses = "ID;Kernel Name;Metric Name;Metric Unit;Metric Value\n" +
                               row("", "16743890") + row("_lookup_miss", "25374274");
    CHECK(contains(compare(misses + row("_lookup_hit", "4056489")), "L2 hit rate 24.2% "));
    CHECK(contains(compare(misses), "L2 hit rate - "));
  }

  TEST_CASE("numbers in any locale and unit") {
    for (const char* text :
         {"1234567", "1,234,567", "1.234.567", "1 234 567", "1234567,00", "1,234,567.00"}) {
      CHECK(value_of("sector", text) == 1234567);
    }
    CHECK(value_of("Kbyte", "32,77") == doctest::Approx(32770));
    CHECK_FAILS_WITH("ncu.csv:3: m is \"1.2E+9\"", value_of("sector", "1.2E+9"));
  }

  TEST_CASE("a launch's ID may be spelt as any number") {
    const ScratchFolder folder;
    const std::string csv = "ID;Kernel Name;m\n999;k;1\n1,000;k;2\n1.001;k;3\n1002.0;k;4\n";
    std::vector<double> values;
    for (const tools::NcuLaunch& launch : tools::read_ncu_csv(folder.write("ncu.csv", csv), {"m"}))
      values.push_back(launch.metrics.at("m"));
    CHECK(values == std::vector<double>{1, 2, 3, 4});
  }

  TEST_CASE("an export that cannot be used says why") {
    CHECK_FAILS_WITH("ncu.csv:5: the row has no kernel name",
                     compare(replaced(raw_page, "clear(float *, int)", "")));
    CHECK_FAILS_WITH("refused the counters",
                     compare("==ERROR== ERR_NVGPUCTRPERM - no permission\n"));
    CHECK_FAILS_WITH("ncu --csv --page raw", compare("a,b\n1,2\n"));
    CHECK_FAILS_WITH("ncu.csv:6: the row is cut short",
                     compare(raw_page.substr(0, raw_page.size() - 6)));
    CHECK_FAILS_WITH("it has \"clear(float *, int)\"", compare(raw_page, "shade"));
    CHECK_FAILS_WITH("--metrics l1tex__",
                     compare("ID,Kernel Name,gpu__time_duration.sum\n0,march,5\n"));
  }

  TEST_CASE("the command lists the metrics and the presets") {
    Shell shell;
    shell.expect_success("dvrprof metrics");
    CHECK(contains(shell.output, loads + ".sum,"));
    shell.expect_success("dvrprof gpus");
    for (const auto& preset : dvrprof::detail::gpu_presets()) {
      CHECK(contains(shell.output, '\n' + preset.gpu.name + ' '));
    }
  }
}
